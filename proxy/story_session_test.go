package proxy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

// A session is a history in the making, for tests of what a view still tells.
type session struct {
	Prompt
	steps int
}

func newSession(task string) *session {
	return &session{Prompt: Prompt{Tools: []string{"read", "bash"}, Messages: []Message{Head()[0], {Role: "user", Text: task}}}}
}

func (s *session) add(role, text string) *session {
	s.Messages = append(s.Messages, Message{Role: role, Text: text})
	return s
}

// turn ends the model's turn with an answer, and adds what the user says next.
func (s *session) turn(answer, next string) *session {
	return s.add("assistant", answer).add("user", next)
}

type args = map[string]any

// call adds a remark, a call and its result.
func (s *session) call(remark, tool string, arguments args, result string) *session {
	s.steps++
	encoded, _ := json.Marshal(arguments) // strings always encode
	call := Call{ID: fmt.Sprint("call_", s.steps), Name: tool, Arguments: string(encoded)}
	s.Messages = append(s.Messages, Message{Role: "assistant", Text: remark, Calls: []Call{call}}, Message{Role: "tool", CallID: call.ID, Text: result})
	return s
}

// work adds ordinary reads and commands, of about 450 tokens each.
func (s *session) work(steps int) *session {
	for range steps {
		if n := s.steps + 1; n%2 == 0 {
			s.call("", "read", args{"path": fmt.Sprintf("lib/part_%d.go", n)}, Output(n, 30))
		} else {
			s.call("Let me look further.", "bash", args{"command": fmt.Sprintf("./probe --case %d", n)}, Output(n, 30))
		}
	}
	return s
}

// textWork is work for an agent without tool calls, whose harness wraps each output.
func (s *session) textWork(steps int, wrapper string) *session {
	s.Tools = nil
	for range steps {
		s.steps++
		s.turn(fmt.Sprintf("THOUGHT: I look further.\n\n```bash\n./probe --case %d\n```", s.steps), fmt.Sprintf(wrapper, Output(s.steps, 30)))
	}
	return s
}

// A stage is a winnow with a budget of 16,000 and no other setting.
type stage struct {
	*Winnow
	upstream *Upstream
}

func newStage(t *testing.T) stage {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	return stage{Start(t, upstream, Budget(16_000)), upstream}
}

// view returns what the upstream gets, which must have been cut to the budget.
func (st stage) view(t *testing.T, s *session, header ...string) *Request {
	t.Helper()
	answer := st.Ask(Chat{}, s.Prompt, header...)
	if answer.Number("X-Winnow-Tokens-In") <= 16_000 || answer.Number("X-Winnow-Tokens-Sent") > 16_000 {
		t.Fatalf("%d tokens became %d", answer.Number("X-Winnow-Tokens-In"), answer.Number("X-Winnow-Tokens-Sent"))
	}
	return st.upstream.Last()
}

// textOf returns the text of a view's messages in one role.
func textOf(view *Request, role string) string {
	return Prompt{Messages: slices.DeleteFunc(slices.Clone(view.Messages), func(m Message) bool { return m.Role != role })}.Text()
}

// wantInOrder fails unless text holds the parts, one after another.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of place in:\n%.6000s", part, text)
		}
		rest = after
	}
}

func wantAbsent(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in view:\n%s", part, text[max(at-300, 0):min(at+300, len(text))])
		}
	}
}
