package proxy_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

// A mode is one of the ways in which an agent can meet recall.
type mode struct {
	Dialect
	tools, stream bool
}

func (m mode) run(steps, lines int) Prompt {
	prompt := TextRun(steps, lines)
	if m.tools {
		prompt = ToolRun(steps, lines)
	}
	prompt.Stream = m.stream
	return prompt
}

func eachMode(t *testing.T, test func(*testing.T, mode)) {
	t.Helper()
	eachModeOf(t, []bool{true, false}, test)
}

func eachModeOf(t *testing.T, tools []bool, test func(*testing.T, mode)) {
	t.Helper()
	for _, dialect := range Dialects {
		for _, withTools := range tools {
			for _, m := range []mode{{dialect, withTools, true}, {dialect, withTools, false}} {
				t.Run(fmt.Sprintf("%s,tools=%t,stream=%t", m.Name(), m.tools, m.stream), func(t *testing.T) { test(t, m) })
			}
		}
	}
}

func TestEvictedStepsCanBeFoundAndRecalled(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for step := 1; step <= 16; step += 5 {
			upstream.SetModel(Seeker(fmt.Sprintf("step %d line 17", step)))
			answer := w.Ask(m.Dialect, m.run(30, 30))
			if answer.Text != Output(step, 30) || len(answer.Calls) > 0 || strings.Contains(string(answer.Body), "_recall") {
				t.Fatalf("step %d: the client got\n%s", step, answer.Body)
			}
			for _, r := range upstream.Take() {
				if r.Tokens() > 3000 {
					t.Errorf("step %d: a round has %d tokens", step, r.Tokens())
				}
			}
		}
	})
}

// evictedID returns the id of a step's output, as a model would find it.
func evictedID(t *testing.T, w *Winnow, upstream *Upstream, m mode, prompt Prompt, step int) string {
	t.Helper()
	upstream.SetModel(Seeker(fmt.Sprintf("step %d line 1 holds", step)))
	w.Ask(m.Dialect, prompt, "X-Winnow-Conversation", "scout")
	rounds := upstream.Take()
	return rounds[1].Found()[0].ID
}

// asking returns a model that makes one request and then gives a reply.
func asking(ask func(*Request) Reply, then Reply) Model {
	asked := false
	return func(r *Request) Reply {
		if asked = !asked; asked {
			return ask(r)
		}
		return then
	}
}

func TestHiddenRoundsStayUntilTheNextCompaction(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(8000))
		prompt := m.run(18, 30)
		id := evictedID(t, w, upstream, m, prompt, 2)
		next := m.run(19, 3).Messages[38:]
		upstream.SetModel(asking(func(r *Request) Reply {
			ask := Recall(r, id, 1)
			ask.Reasoning = "signed thought"
			return ask
		}, Reply{Text: next[0].Text, Calls: next[0].Calls}))
		answer := w.Ask(m.Dialect, prompt)
		next[0].Signature = answer.Signature
		last := upstream.Last()
		if hidden := last.Messages[len(last.Messages)-2]; hidden.Reasoning != "signed thought" {
			t.Errorf("the hidden turn went back as %+v", hidden)
		}
		first := upstream.Take()[0]
		want := Report{Rounds: 1, PromptTokens: first.Tokens(), CompletionTokens: 7}
		if answer.PromptTokens != last.Tokens() || answer.Report != want {
			t.Errorf("usage %d and report %+v, want %d and %+v", answer.PromptTokens, answer.Report, last.Tokens(), want)
		}

		upstream.SetModel(nil)
		replica := StartOn(t, w.Store, upstream, Budget(8000))
		w.Stop()
		replica.Ask(m.Dialect, prompt.With(next...))
		if later := upstream.Last(); !reflect.DeepEqual(later.Elements[:len(last.Elements)], last.Elements) {
			t.Errorf("the next turn does not begin with the last round:\n%s\n%s", later.Body, last.Body)
		}
		branch := []Message{{Role: "assistant", Text: "something else"}, {Role: "user", Text: "go on"}}
		if replica.Ask(m.Dialect, prompt.With(branch...)); strings.Contains(string(upstream.Last().Body), "signed thought") {
			t.Error("a branch with another reply got the hidden round")
		}
		if replica.Ask(m.Dialect, prompt.With(next...).With(m.run(40, 30).Messages[40:]...)); strings.Contains(string(upstream.Last().Body), "signed thought") {
			t.Error("the hidden round outlived a compaction")
		}
	})
}

func TestMixedReplyGivesTheClientOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	eachToolMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(4000))
		prompt := m.run(20, 30)
		id := evictedID(t, w, upstream, m, prompt, 2)
		own := Call{ID: "own", Name: "read", Arguments: `{"path":"x"}`}
		hidden := Call{ID: "hidden", Name: "_recall", Arguments: `{"id":"` + id + `"}`}
		want := own
		if m.Name() == "chat" {
			hidden.Signature, want.Signature = "sig", "sig"
		}
		upstream.SetModel(Script(Reply{Reasoning: "why", Calls: []Call{hidden, own}}))
		answer := w.Ask(m.Dialect, prompt)
		if len(upstream.Take()) != 1 || !slices.Equal(answer.Calls, []Call{want}) || answer.Reasoning != "why" {
			t.Fatalf("the client got %+v", answer.Message)
		}

		// Whether or not the result forces a compaction, the model gets both.
		for _, lines := range []int{1, 150, 2000} {
			upstream.SetModel(nil)
			w.Ask(m.Dialect, prompt.With(answer.Message, Message{Role: "tool", CallID: "own", Text: Output(99, lines)}))
			sent := upstream.Last()
			tail := sent.Messages[len(sent.Messages)-3:]
			if !slices.Equal(tail[0].Calls, []Call{hidden, own}) || !strings.HasSuffix(tail[1].Text, Output(2, 30)) || sent.Tokens() > 4000 {
				t.Errorf("%d lines: %d tokens, ending %.300v", lines, sent.Tokens(), tail)
			}
		}
	})
}

func eachToolMode(t *testing.T, test func(*testing.T, mode)) {
	t.Helper()
	eachModeOf(t, []bool{true}, test)
}

func TestTextBeforeARecallReachesTheClientOnce(t *testing.T) {
	eachToolMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, asking(func(r *Request) Reply {
			ask := Search(r, "step 2")
			ask.Text = "Let me look. "
			return ask
		}, Reply{Text: "Found.", Calls: []Call{{ID: "a", Name: "_recall_notes", Arguments: "{}"}}}))
		answer := Start(t, upstream, Budget(3000)).Ask(m.Dialect, m.run(20, 30))
		if answer.Text != "Let me look. Found." || len(answer.Calls) != 1 || answer.Calls[0].Name != "_recall_notes" {
			t.Errorf("the client got %+v", answer.Message)
		}
	})
}

func TestEndlessRecallIsCapped(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, func(r *Request) Reply {
			if m.tools && !slices.Contains(r.Tools, "_recall") || strings.Contains(strings.ToLower(r.Extra), `"none"`) || strings.Contains(r.Last().Text, "no more recalls") {
				return Reply{Text: "I give up."}
			}
			return Recall(r, "§deadbeef", 1)
		})
		w := Start(t, upstream, Budget(3000))
		prompt := m.run(20, 30)
		if m.tools {
			prompt.Extra = `"tool_choice":"required"`
		}
		if answer := w.Ask(m.Dialect, prompt); answer.Text != "I give up." || answer.Report.Rounds != 8 {
			t.Errorf("got %q after %d rounds", answer.Text, answer.Report.Rounds)
		}
		if told := upstream.Last().Text(); strings.Count(told, "does not exist; do not retry") != 8 || !strings.Contains(told, "Nearest: §") {
			t.Errorf("the failed tries are not all in view:\n%s", told)
		}

		stubborn := Recall(upstream.Take()[0], "§deadbeef", 1)
		upstream.SetModel(func(r *Request) Reply {
			if r.OffersRecall() {
				return Recall(r, "§deadbeef", 1)
			}
			return stubborn
		})
		reply := w.Post(m.Dialect, prompt)
		if !strings.Contains(string(reply.Body), "recall_limit") || strings.Contains(string(reply.Body), "deadbeef") || len(upstream.Take()) != 9 {
			t.Errorf("status %d: %s", reply.Status, reply.Body)
		}
	})
}

func TestHugeResultIsCutAndComesBackInChunks(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, m mode) {
		huge := "first line\n" + strings.Repeat("日本語🙂 and text without end ", 900) + "\nlast line"
		prompt := m.run(2, 5)
		prompt.Messages[5].Text = huge
		upstream := NewUpstream(t, reader(huge))
		answer := Start(t, upstream, func(c *config.Config) { c.Budget, c.RecallRounds = 4000, 20 }).Ask(m.Dialect, prompt)
		rounds := upstream.Take()
		if cut := rounds[0].Last().Text; !strings.HasPrefix(cut, "[§") || !strings.Contains(cut, "first line") || !strings.Contains(cut, "last line") {
			t.Errorf("the result was cut to %q", cut)
		}
		if answer.Text != huge || len(rounds) < 5 {
			t.Errorf("%d rounds gave %d of %d bytes", len(rounds), len(answer.Text), len(huge))
		}
		for _, r := range rounds {
			if r.Tokens() > 4000 {
				t.Errorf("a round has %d tokens", r.Tokens())
			}
		}
	})
}

func TestManyRecallsAtOnceStayInBudget(t *testing.T) {
	t.Parallel()
	eachToolMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		id := evictedID(t, w, upstream, m, m.run(20, 60), 2)
		var calls []Call
		for n := range 6 {
			calls = append(calls, Call{ID: fmt.Sprint("r", n), Name: "_recall", Arguments: `{"id":"` + id + `"}`})
		}
		calls[5].Arguments = `{"id":"§` // broken off
		upstream.SetModel(Script(Reply{Calls: calls}, Reply{Text: "ok"}))
		w.Ask(m.Dialect, m.run(20, 60))
		if sent := upstream.Last(); sent.Tokens() > 3000 || !strings.Contains(sent.Text(), Output(2, 60)) || !strings.Contains(sent.Text(), "no room") {
			t.Errorf("%d tokens:\n%s", sent.Tokens(), sent.Text())
		}
	})
}

func TestRecalledScreenshotComesBack(t *testing.T) {
	eachToolMode(t, func(t *testing.T, m mode) {
		prompt := m.run(1, 2).With(Message{Role: "user", Text: "login page", Image: "https://example.com/a.png"}).With(m.run(30, 30).Messages[4:]...)
		upstream := NewUpstream(t, reader("login page"))
		Start(t, upstream, func(c *config.Config) { c.Budget, c.Policy = 4000, "recent" }).Ask(m.Dialect, prompt)
		if last := upstream.Last().Last(); last.Role != "user" || last.Image != "https://example.com/a.png" {
			t.Errorf("the last message is %+v", last)
		}
	})
}

func TestRecallIsOfferedOnlyInAFormThatCanWork(t *testing.T) {
	many := func(n int) []string {
		names := []string{"read"}
		for i := 1; i < n; i++ {
			names = append(names, fmt.Sprint("t", i))
		}
		return names
	}
	tests := []struct {
		name, extra string
		tools       []string
		want        string
	}{
		{"126 tools", "", many(126), "tool"},
		{"127 tools", "", many(127), "line"},
		{"a tool of that name", "", []string{"read", "_recall"}, "line"},
		{"no tools, but calls", "", nil, "line"},
		{"tool_choice none", `"tool_choice":"none"`, many(1), "line"},
		{"required", `"tool_choice":"required"`, many(1), "tool"},
		{"required, and no room", `"tool_choice":"required"`, many(128), "none"},
		{"forced", `"tool_choice":{"type":"function","function":{"name":"read"}}`, many(1), "none"},
		{"several choices", `"n":2`, many(1), "none"},
		{"a schema", `"response_format":{"type":"json_schema","json_schema":{"name":"x"}}`, many(1), "tool"},
		{"a schema, and no tools", `"response_format":{"type":"json_schema","json_schema":{"name":"x"}}`, nil, "none"},
		{"a grammar", `"grammar":"root ::= x"`, many(1), "none"},
	}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(6000))
	for _, tt := range tests {
		prompt := ToolRun(30, 30)
		prompt.Tools, prompt.Extra = tt.tools, tt.extra
		upstream.SetModel(nil)
		w.Ask(Chat{}, prompt)
		sent, got := upstream.Last(), "none"
		switch added := len(sent.Tools) - len(tt.tools); {
		case added == 2 && !strings.Contains(sent.Text(), "reply with only"):
			got = "tool"
		case added == 0 && strings.Contains(sent.Text(), "reply with only: _recall"):
			got = "line"
		case added != 0 || strings.Contains(sent.Text(), "_recall"):
			got = "a false promise"
		}
		if got != tt.want || !strings.Contains(string(sent.Body), tt.extra) || sent.Tokens() > 6000 {
			t.Errorf("%s: %s in %d tokens, want %s", tt.name, got, sent.Tokens(), tt.want)
		}
		if tt.want == "none" {
			continue
		}
		upstream.SetModel(Seeker("step 3 line 17"))
		if answer := w.Ask(Chat{}, prompt); answer.Text != Output(3, 30) {
			t.Errorf("%s: recalled %q", tt.name, answer.Text)
		}
		for _, m := range upstream.Last().Messages {
			if m.Role != "tool" && strings.Contains(m.Text, "holds the value") {
				t.Errorf("%s: a tool's text is in a message of the %s", tt.name, m.Role)
			}
		}
	}
}

func TestClientsOwnRecallToolReachesIt(t *testing.T) {
	eachToolMode(t, func(t *testing.T, m mode) {
		call := Call{ID: "a", Name: "_recall", Arguments: "{}"}
		prompt := m.run(20, 30)
		prompt.Tools = append(prompt.Tools, "_recall")
		if answer := Start(t, NewUpstream(t, Script(Reply{Calls: []Call{call}})), Budget(3000)).Ask(m.Dialect, prompt); !slices.Equal(answer.Calls, []Call{call}) {
			t.Errorf("the client got %+v", answer.Message)
		}
	})
}

func TestReplyThatOnlyMentionsRecallPasses(t *testing.T) {
	t.Parallel()
	eachModeOf(t, []bool{false}, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for _, text := range []string{"_recall is a tool", "_rec", "I could say _recall §deadbeef", "_recall §deadbeef\nand then more", "_recall_meta x\nis what I would say", " \n"} {
			upstream.SetModel(Script(Reply{Text: text}))
			if answer := w.Ask(m.Dialect, m.run(20, 30)); answer.Text != text || len(upstream.Take()) != 1 {
				t.Errorf("%q came as %q", text, answer.Text)
			}
		}
	})
}

func TestRecallCanBeTurnedOff(t *testing.T) {
	upstream := NewUpstream(t, nil)
	Start(t, upstream, func(c *config.Config) { c.Budget, c.Recall = 3000, false }).Ask(Chat{}, ToolRun(20, 30))
	if sent := upstream.Last(); strings.Contains(string(sent.Body), "_recall") || sent.Tokens() > 3000 {
		t.Errorf("the upstream got %s", sent.Body)
	}
}
