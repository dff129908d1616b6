package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	. "winnow/internal/proxytest"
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
	for _, dialect := range Dialects {
		for _, m := range []mode{{dialect, true, true}, {dialect, true, false}, {dialect, false, true}, {dialect, false, false}} {
			t.Run(fmt.Sprintf("%s,tools=%t,stream=%t", m.Name(), m.tools, m.stream), func(t *testing.T) {
				t.Parallel()
				test(t, m)
			})
		}
	}
}

func TestEveryEvictedStepCanBeFoundAndRecalled(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for step := 1; step <= 15; step++ {
			upstream.SetModel(Seeker(fmt.Sprintf("step %d line 17", step)))
			answer := w.Ask(m, m.run(30, 30))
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
