package session_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/session"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
	"winnow/policy"
)

const budget = 3000

// toolRun returns a request of so many steps, each of about 400 tokens.
func toolRun(t *testing.T, steps int) *wire.Request {
	t.Helper()
	body := `{"model":"gpt-4o","tools":[{"function":{"name":"read"}}],"messages":[{"role":"user","content":"Go."}`
	for step := range steps {
		body += fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"read","arguments":"{}"}}]},`+
			`{"role":"tool","tool_call_id":"c%[1]d","content":"%s"}`, step, strings.Repeat(fmt.Sprintf("line of step %d. ", step), 64))
	}
	request, err := wire.Parser{}.Parse(chat.Format{}, []byte(body+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func newView(t *testing.T, request *wire.Request, from session.Session) *session.View {
	t.Helper()
	chosen, err := policy.New(config.Default().Eviction)
	if err != nil {
		t.Fatal(err)
	}
	v, err := from.Next(t.Context(), request, session.Planner{Policy: chosen, Plans: session.NewPlans(1 << 20)}, session.Settings{Budget: budget, Recall: true})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// recallFirstResult plays a hidden round, and then the reply that toolRun goes on with.
func recallFirstResult(t *testing.T, v *session.View, request *wire.Request) {
	t.Helper()
	joiner := request.Format.Join(request, v.Offer())
	round := func(id, name, arguments string) wire.Reply {
		return joiner.Whole(fmt.Appendf(nil, `{"choices":[{"message":{"tool_calls":[{"id":%q,"function":{"name":%q,"arguments":%q}}]}}]}`, id, name, arguments))
	}
	if _, err := v.Recall(round("hidden", "_recall", `{"id":"`+request.History.ID(2)+`"}`), false); err != nil {
		t.Fatal(err)
	}
	v.Conclude("", round(fmt.Sprint("c", len(request.History.Units)), "read", "{}"))
}

func TestViewOnlyGrowsBetweenCompactions(t *testing.T) {
	var before []byte
	compactions := 0
	for steps := range 30 {
		v := newView(t, toolRun(t, steps), session.Session{})
		now := rawjson.Value(v.Body().Bytes()).Get("messages")
		if v.Compacted {
			compactions++
		} else if !bytes.HasPrefix(now, bytes.TrimSuffix(before, []byte("]"))) {
			t.Fatalf("the prefix moved at step %d", steps)
		}
		if v.Tokens > budget {
			t.Fatalf("%d tokens at step %d", v.Tokens, steps)
		}
		before = now
	}
	if compactions == 0 || compactions > 10 {
		t.Errorf("%d compactions in 30 steps", compactions)
	}
}

func TestHiddenRoundReturnsOnlyInTheHistoryThatItLedTo(t *testing.T) {
	request := toolRun(t, 8)
	v := newView(t, request, session.Session{})
	recallFirstResult(t, v, request)
	if !bytes.Contains(newView(t, toolRun(t, 9), v.Session()).Body().Bytes(), []byte(`"tool_call_id":"hidden"`)) {
		t.Error("the next step lacks the round")
	}
	if bytes.Contains(newView(t, request, v.Session()).Body().Bytes(), []byte(`"hidden"`)) {
		t.Error("a retry has the round of the first try")
	}
}

func TestTightenThatSavesNothingChangesNothing(t *testing.T) {
	v := newView(t, toolRun(t, 0), session.Session{})
	if v.Tighten(session.Size{Tokens: v.Tokens / 2}) || newView(t, toolRun(t, 3), v.Session()).Edited() {
		t.Error("a limit was kept that did not help")
	}
	v = newView(t, toolRun(t, 6), session.Session{})
	if before := v.Tokens; !v.Tighten(session.Size{Tokens: v.Tokens / 2}) || v.Tokens > before/2 {
		t.Errorf("%d tokens, from %d", v.Tokens, before)
	}
}
