package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

const (
	taskItem     = `{"role":"user","content":"Fix the build."}`
	declaresTool = `{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"functions","tools":[{"type":"function","name":"read"}]}]}`
)

// readSteps returns the items of steps from to to, each of about 450 tokens.
func readSteps(from, to int) (items []string) {
	for step := from; step <= to; step++ {
		items = append(items,
			fmt.Sprintf(`{"type":"function_call","call_id":"c%d","name":"read","arguments":"{}"}`, step),
			fmt.Sprintf(`{"type":"function_call_output","call_id":"c%d","output":%q}`, step, Output(step, 30)))
	}
	return items
}

// An itemsProxy takes Responses items as they are written, at a budget of 4000.
type itemsProxy struct {
	*Winnow
	t        *testing.T
	upstream *Upstream
}

func startItems(t *testing.T, model Model) itemsProxy {
	upstream := NewUpstream(t, model)
	return itemsProxy{Start(t, upstream, Budget(4000)), t, upstream}
}

func itemsBody(extra string, items []string) []byte {
	return []byte(`{"model":"gpt-4o",` + extra + `"input":[` + strings.Join(items, ",") + `]}`)
}

// send returns the items that the upstream got.
func (p itemsProxy) send(items []string, header ...string) (sent []string) {
	p.t.Helper()
	reply := p.Do(http.MethodPost, responsesPath, itemsBody("", items), append(header, UncheckedHeader, "1")...)
	if reply.Status != 200 || reply.Header.Get("X-Winnow-Over-Budget") != "" {
		p.t.Fatalf("%d, %v: %s", reply.Status, reply.Header, reply.Body)
	}
	for _, item := range p.upstream.Last().Elements {
		sent = append(sent, string(item))
	}
	return sent
}

func having(items []string, text string) (at []int) {
	for i, item := range items {
		if strings.Contains(item, text) {
			at = append(at, i)
		}
	}
	return at
}

func TestRecallIsOfferedBesideToolsThatAnItemDeclares(t *testing.T) {
	p := startItems(t, Script(Reply{Calls: []Call{{ID: "r", Name: "_recall_meta", Arguments: `{"query":"step 2 line 3"}`}}}, Reply{Text: "ok"}))
	sent := p.send(slices.Concat([]string{declaresTool, taskItem}, readSteps(1, 30)))
	if sent[0] != declaresTool || sent[1] != taskItem || !strings.HasPrefix(sent[2], `{"type":"additional_tools"`) || !strings.Contains(sent[2], `"name":"_recall"`) {
		t.Errorf("the input begins %.300q", sent[:3])
	}
	if last := p.upstream.Last(); bytes.Count(last.Body, []byte(`"name":"_recall",`)) != 1 || !strings.Contains(last.Last().Text, "step 2 line 3") {
		t.Errorf("the tools are %s, and the recall gave %q", last.RawTools, last.Last().Text)
	}
}

func TestRecallToolsJoinTheAllowedTools(t *testing.T) {
	for dialect, choice := range map[Dialect]string{
		Responses{}: `{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"read"}]}`,
		Chat{}:      `{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"type":"function","function":{"name":"read"}}]}}`,
	} {
		upstream := NewUpstream(t, nil)
		prompt := ToolRun(30, 30)
		prompt.Extra = `"tool_choice":` + choice
		Start(t, upstream, Budget(4000)).Ask(dialect, prompt)
		var sent struct {
			Choice json.RawMessage `json:"tool_choice"`
		}
		err := json.Unmarshal(upstream.Last().Body, &sent)
		if err != nil || !slices.Contains(upstream.Last().Tools, "_recall") || !regexp.MustCompile(`"auto".*"read".*"_recall".*"_recall_meta"`).Match(sent.Choice) {
			t.Errorf("%s: the tools are %v and the choice is %s", dialect.Name(), upstream.Last().Tools, sent.Choice)
		}
	}
}

func TestLineOfRecallNeverReachesTheClient(t *testing.T) {
	t.Parallel()
	const line = "_recall_meta step 2 line 3"
	read := []Call{{ID: "own", Name: "read", Arguments: "{}"}}
	tests := []struct {
		first  Reply
		want   string
		rounds int
	}{
		{Reply{Text: line}, "Done.", 2},
		{Reply{Text: "Let me look.\n\n" + line + "\n"}, "Let me look.\n\nDone.", 2},
		{Reply{Text: "Both:\n`" + line + "`\n_recall §deadbeef"}, "Both:\nDone.", 2},
		{Reply{Text: "Reading.\n" + line, Calls: read}, "Reading.\n", 1},
		{Reply{Text: "I could say\n" + line + "\nbut I will not.\n_re"}, "I could say\n" + line + "\nbut I will not.\n_re", 1},
	}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(4000))
	for _, dialect := range []Dialect{Chat{}, Responses{}} {
		for _, prompt := range []Prompt{TextRun(30, 30), ToolRun(30, 30), streamed(TextRun(30, 30)), streamed(ToolRun(30, 30))} {
			for _, tt := range tests {
				upstream.SetModel(Script(tt.first, Reply{Text: "Done."}))
				answer := w.Ask(dialect, prompt)
				rounds := upstream.Take()
				if answer.Text != tt.want || len(rounds) != tt.rounds || tt.rounds == 2 && !strings.Contains(rounds[1].Text(), "step 2 line 3 holds") {
					t.Errorf("%s, stream %t, %q: got %q after %d rounds", dialect.Name(), prompt.Stream, tt.first.Text, answer.Text, len(rounds))
				}
			}
		}
	}
}

func TestLineOfRecallAfterCommentaryIsHidden(t *testing.T) {
	var items, events []string
	for i, text := range []string{"I will look that up.", "_recall_meta step 2 line 3"} {
		at := fmt.Sprintf(`"output_index":%d,"item_id":"m%[1]d","content_index":0`, i)
		message, part := fmt.Sprintf(`{"type":"message","id":"m%d","role":"assistant","content":[%%s]}`, i), fmt.Sprintf(`{"type":"output_text","text":%q}`, text)
		items = append(items, fmt.Sprintf(message, part))
		events = append(events,
			`"response.output_item.added",`+at+`,"item":`+fmt.Sprintf(message, ""),
			`"response.content_part.added",`+at+`,"part":{"type":"output_text","text":""}`,
			`"response.output_text.delta",`+at+fmt.Sprintf(`,"delta":%q`, text[:4]),
			`"response.output_text.delta",`+at+fmt.Sprintf(`,"delta":%q`, text[4:]),
			`"response.output_text.done",`+at+fmt.Sprintf(`,"text":%q`, text),
			`"response.content_part.done",`+at+`,"part":`+part,
			`"response.output_item.done",`+at+`,"item":`+items[i])
	}
	whole := `{"id":"r","status":"completed","output":[` + strings.Join(items, ",") + `]}`
	events = slices.Concat([]string{`"response.created","response":{"id":"r","output":[]}`}, events, []string{`"response.completed","response":` + whole})
	stream := `data: {"type":` + strings.Join(events, "}\n\ndata: {\"type\":") + "}\n\n"
	for _, prompt := range []Prompt{TextRun(30, 30), streamed(TextRun(30, 30)), streamed(ToolRun(30, 30))} {
		first := Raw(200, "application/json", whole)
		if prompt.Stream {
			first = Raw(200, "text/event-stream", stream)
		}
		reply := Start(t, NewUpstream(t, Script(first, Reply{Text: " Done."})), Budget(4000)).Post(Responses{}, prompt)
		answer, err := Responses{}.Assemble(reply.Body, prompt.Stream)
		if err != nil || answer.Text != "I will look that up. Done." || strings.Contains(string(reply.Body), "_rec") {
			t.Errorf("stream %t: %v\n%s", prompt.Stream, err, reply.Body)
		}
	}
}

func TestTaskOfASubagentAndTheLatestSettingsStay(t *testing.T) {
	const next = `{"type":"agent_message","author":"/root","recipient":"/root/a","content":[{"type":"input_text","text":"NEW_TASK"},{"type":"encrypted_content","encrypted_content":"gAAAA"}]}`
	update := func(setting string) []string { return []string{`{"type":"configuration_update",` + setting + `}`} }
	items := slices.Concat([]string{declaresTool, taskItem}, readSteps(1, 3), update(`"reasoning":{"effort":"low"},"text":{"verbosity":"low"}`),
		readSteps(4, 9), update(`"reasoning":{"effort":"high"}`), readSteps(10, 15), []string{`{"role":"assistant","content":"Done."}`, next}, readSteps(16, 60))
	p := startItems(t, nil)
	for _, policy := range evicting {
		sent := p.send(items, "X-Winnow-Policy", policy)
		updates := having(sent, "configuration_update")
		if !slices.Contains(sent, next) || len(updates) == 0 || !strings.Contains(sent[updates[len(updates)-1]], "high") || len(having(sent, "verbosity")) != 1 {
			t.Errorf("%s sent %.150q", policy, sent)
		}
		if len(updates) == 2 && updates[1] == updates[0]+1 {
			t.Errorf("%s left two updates side by side", policy)
		}
	}
}

func TestCodexNamesItsConversations(t *testing.T) {
	p := startItems(t, nil)
	for want, header := range map[string][]string{
		"s":   {"Session-Id", "s", "Thread-Id", "s"},
		"s.t": {"Session-Id", "s", "Thread-Id", "t"},
		"old": {"Session_id", "old"},
		"own": {"Session-Id", "s", "X-Winnow-Conversation", "own"},
	} {
		if got := p.Do(http.MethodPost, responsesPath, itemsBody("", []string{taskItem}), header...).Header.Get("X-Winnow-Conversation"); got != want {
			t.Errorf("%v names the conversation %q, want %q", header, got, want)
		}
	}
}

func TestOutputsOfShellsAndPatchesAreStubbedAndRecalled(t *testing.T) {
	big := fmt.Sprintf("%q", Output(1, 600))
	for kind, tt := range map[string]struct{ output, shape string }{
		"shell_call": {
			`[{"stdout":"","stderr":"","outcome":{"type":"exit","exit_code":0}},{"stdout":"","stderr":` + big + `,"outcome":{"type":"exit","exit_code":2}}]`,
			`"output":\[\{"stdout":"\[§.*,"stderr":"","outcome":\{"type":"exit","exit_code":2\}\}\]`,
		},
		"apply_patch_call": {big, `"output":"\[§`},
		"local_shell_call": {big, `"output":"\[§`},
	} {
		p := startItems(t, func(r *Request) Reply {
			if r.Last().CallID == "r" {
				return Reply{Text: "ok"}
			}
			return Reply{Calls: []Call{{ID: "r", Name: "_recall", Arguments: fmt.Sprintf(`{"id":%q}`, regexp.MustCompile(`§\w{8,}`).Find(r.Body))}}}
		})
		sent := p.send([]string{declaresTool, taskItem, `{"type":"` + kind + `","call_id":"s"}`, `{"type":"` + kind + `_output","call_id":"s","output":` + tt.output + `}`})
		if stub := sent[having(sent, kind+"_output")[0]]; !regexp.MustCompile(tt.shape).MatchString(stub) || !strings.Contains(p.upstream.Last().Last().Text, Output(1, 20)) {
			t.Errorf("%s became %.300s, and its recall %.300q", kind, stub, p.upstream.Last().Last().Text)
		}
	}
}

func TestLateResultAndItsCallAreSentTogether(t *testing.T) {
	t.Parallel()
	const call = `{"type":"function_call","id":"fc_1","call_id":"slow","name":"read","arguments":"{}","async":true}`
	result := fmt.Sprintf(`{"type":"function_call_output","call_id":"slow","output":%q}`, Output(99, 10))
	// A person's words keep the call's unit in view, long after the result's has gone.
	for _, beside := range [][]string{nil, {`{"role":"user","content":"Carry on meanwhile."}`}} {
		items := slices.Concat([]string{declaresTool, taskItem, `{"type":"reasoning","id":"rs_1","summary":[]}`, call}, readSteps(1, 1), beside)
		p, moves := startItems(t, nil), 0
		var before []string
		for step := 2; step < 50; step++ {
			if items = append(items, readSteps(step, step)...); step == 25 {
				items = append(items, result)
			}
			sent := p.send(items)
			calls, results := having(sent, `"slow","name"`), having(sent, `"slow","output"`)
			if len(calls) > 1 || step >= 25 && len(results) != len(calls) || len(results) == 1 && results[0] < calls[0] || step == 25 && !slices.Contains(sent, result) {
				t.Fatalf("step %d: the call is at %v and its result at %v", step, calls, results)
			}
			if len(having(sent, `"fc_1"`)) != len(having(sent, `"rs_1"`)) {
				t.Fatalf("step %d: the call's id is sent without its reasoning", step)
			}
			if len(sent) < len(before) || !slices.Equal(sent[:len(before)], before) {
				moves++
			}
			before = sent
		}
		if moves > 16 {
			t.Errorf("the prefix moved %d times in 48 steps", moves)
		}
	}
}

func TestProgramStaysWithItsCallsAndItsOutput(t *testing.T) {
	items, programs := []string{declaresTool, taskItem}, [][]string{}
	for n := range 12 {
		program := []string{fmt.Sprintf(`{"type":"program","id":"pr_%d","call_id":"p%[1]d","code":"await read()","fingerprint":"f"}`, n)}
		for c := range 3 {
			ids := fmt.Sprintf(`"call_id":"p%d_%d","caller":{"type":"program","caller_id":"p%[1]d"}`, n, c)
			program = append(program, `{"type":"function_call",`+ids+`,"name":"read","arguments":"{}"}`,
				fmt.Sprintf(`{"type":"function_call_output",%s,"output":%q}`, ids, fmt.Sprintf(`{"text":%q}`, Output(n*3+c, 10))))
		}
		programs = append(programs, append(program, fmt.Sprintf(`{"type":"program_output","id":"po_%d","call_id":"p%[1]d","result":"3","status":"completed"}`, n)))
		items = slices.Concat(items, programs[n], readSteps(n, n))
	}
	p := startItems(t, nil)
	for _, policy := range evicting {
		for budget := 1500; budget < 9000; budget += 900 {
			sent := p.send(items, "X-Winnow-Policy", policy, "X-Winnow-Budget", fmt.Sprint(budget))
			for n, program := range programs {
				whole := strings.Contains(strings.Join(sent, ","), strings.Join(program, ","))
				if !whole && having(sent, fmt.Sprintf(`_id":"p%d"`, n)) != nil {
					t.Fatalf("%s at %d: program %d is torn or edited: %.120q", policy, budget, n, sent)
				}
			}
		}
	}
}
