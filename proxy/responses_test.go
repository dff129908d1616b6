package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

const responsesPath = "/v1/responses"

func TestHistoryAtTheProviderPassesUntouched(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(1000))
	for _, extra := range []string{`"previous_response_id":"r"`, `"conversation":{"id":"c"}`, `"background":true`} {
		prompt := ToolRun(10, 30)
		prompt.Extra = extra
		if w.Ask(Responses{}, prompt); !bytes.Equal(upstream.Last().Body, Responses{}.Encode(prompt)) {
			t.Errorf("a request with %s was changed", extra)
		}
	}
	prompt := ToolRun(10, 30)
	prompt.Extra = `"previous_response_id":null,"background":false,"instructions":"Be brief."`
	if w.Ask(Responses{}, prompt); upstream.Last().Tokens() > 1000 || upstream.Last().Messages[0].Text != "Be brief." {
		t.Errorf("sent %s", upstream.Last().Body)
	}
	const lone = `{"input":"hello there","instructions":"Be brief."}`
	if reply := w.Do(http.MethodPost, responsesPath, []byte(lone)); reply.Number("X-Winnow-Tokens-In") != 16 || string(upstream.Last().Body) != lone {
		t.Errorf("a string as input: %v", reply.Header)
	}
	if w.Stop(); strings.Count(w.Log(), `"unmanaged":"history_at_provider"`) != 3 {
		t.Errorf("the log says:\n%s", w.Log())
	}
}

func TestItemsStayWithTheirUnitAndAreNeverEdited(t *testing.T) {
	const compaction = `{"type":"compaction","encrypted_content":"sealed"}`
	items, groups := []string{`{"role":"user","content":"task"}`}, [][]string{}
	for step := range 12 {
		group := []string{
			fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[],"encrypted_content":"e\u0041%[1]d"}`, step),
			fmt.Sprintf(`{"type":"hologram","n":%d.50}`, step),
			fmt.Sprintf(`{"type":"oracle_call","call_id":"s%d","action":{"commands":["ls"]}}`, step),
			fmt.Sprintf(`{"type":"custom_tool_call","call_id":"c%d","name":"patch","input":"*** x"}`, step),
			fmt.Sprintf(`{"type":"oracle_call_output","call_id":"s%d","output":[{"said":%q}]}`, step, Output(step, 8)),
			fmt.Sprintf(`{"type":"custom_tool_call_output","call_id":"c%d","output":"`, step),
		}
		groups = append(groups, group)
		items = append(items, strings.Join(group, ",")+strings.Repeat("applied ", 150)+`"}`)
		if step == 1 {
			items = append(items, compaction)
		}
	}
	body := []byte(`{"tools":[{"type":"shell"}],"input":[` + strings.Join(items, ",") + `]}`)
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, nil)
	for budget := 700; budget < 3800; budget += 150 {
		reply := w.Do(http.MethodPost, responsesPath, body, "X-Winnow-Budget", fmt.Sprint(budget), UncheckedHeader, "1")
		sent := string(upstream.Last().Body)
		if reply.Number("X-Winnow-Tokens-Sent") > budget || !strings.Contains(sent, compaction) {
			t.Fatalf("at %d: %v\n%s", budget, reply.Header, sent)
		}
		for step, group := range groups {
			for _, item := range group {
				if strings.Contains(sent, item) != strings.Contains(sent, strings.Join(group, ",")) {
					t.Fatalf("at %d, step %d is torn:\n%s", budget, step, sent)
				}
			}
		}
	}
}

func TestClientCanChainFromAReplyWithHiddenRounds(t *testing.T) {
	own := Call{ID: "own", Name: "read", Arguments: "{}"}
	for _, m := range []mode{{Responses{}, true, true}, {Responses{}, true, false}} {
		talks := func(r *Request) Reply {
			ask := Search(r, "step 2 line 3")
			ask.Text = "Looking. "
			return ask
		}
		mixed := Reply{Calls: []Call{{ID: "hidden", Name: "_recall_meta", Arguments: `{"page":1}`}, own}}
		upstream := NewUpstream(t, asking(talks, mixed))
		w := Start(t, upstream, Budget(3000))
		answer := w.Ask(m.Dialect, m.run(20, 30))
		w.Stop()

		upstream.SetModel(nil)
		replica := StartOn(t, w.Store, upstream, Budget(3000))
		chained := Prompt{Messages: []Message{{Role: "tool", CallID: "own", Text: "x"}}, Extra: fmt.Sprintf(`"previous_response_id":%q`, answer.ID)}
		replica.Ask(m.Dialect, chained)
		if sent := upstream.Last(); sent.Previous != "reply-2" || len(sent.Messages) != 2 || sent.Messages[0].CallID != "hidden" || !strings.HasPrefix(sent.Messages[0].Text, "[page 1/") {
			t.Errorf("stream %t: the upstream got %.600s", m.stream, sent.Body)
		}
		if replica.Ask(m.Dialect, chained, "Authorization", "Bearer other"); !bytes.Equal(upstream.Last().Body, m.Encode(chained)) {
			t.Errorf("another tenant's request became %s", upstream.Last().Body)
		}
	}
}

func TestItemThatTheClientSendsBackIsNotSentTwice(t *testing.T) {
	upstream := NewUpstream(t, asking(func(r *Request) Reply {
		ask := Search(r, "step 2 line 3")
		ask.Text = "Looking."
		return ask
	}, Reply{Text: "Found."}))
	w := Start(t, upstream, Budget(8000))
	w.Ask(Responses{}, ToolRun(18, 30))
	upstream.SetModel(nil)
	const echo = `,{"type":"item_reference","id":"reply-1_0"},{"type":"item_reference","id":"reply-2_0"},{"role":"user","content":"More."}],"tools"`
	w.Do(http.MethodPost, responsesPath, bytes.Replace(Responses{}.Encode(ToolRun(18, 30)), []byte(`],"tools"`), []byte(echo), 1))
	if sent := string(upstream.Last().Body); strings.Count(sent, `"reply-1_0"`) != 1 || !strings.Contains(sent, "best first") || !strings.Contains(sent, "reply-2_0") {
		t.Errorf("the upstream got %s", sent[len(sent)-2500:])
	}
}

func TestReasoningThatCannotGoBackIsLeftOut(t *testing.T) {
	const recalls = `{"id":"r","output":[{"type":"reasoning","id":"rs_1","summary":[]},` +
		`{"type":"function_call","id":"fc_1","call_id":"a","name":"_recall_meta","arguments":"{}"}]}`
	for extra, goesBack := range map[string]bool{`"store":false`: false, `"store":true`: true} {
		upstream := NewUpstream(t, Script(Raw(200, "application/json", recalls), Reply{Text: "ok"}))
		prompt := ToolRun(20, 30)
		prompt.Extra = extra
		Start(t, upstream, Budget(3000)).Ask(Responses{}, prompt)
		if sent := string(upstream.Last().Body); strings.Contains(sent, "rs_1") != goesBack || strings.Contains(sent, "fc_1") != goesBack {
			t.Errorf("with %s the upstream got %s", extra, sent[len(sent)-2500:])
		}
	}
}
