package convert

import (
	"fmt"
	"strings"

	"winnow/internal/testkit/provider"
)

// Messages turns a run into a request of Anthropic's, with signed thinking.
func Messages(body []byte) ([]byte, error) {
	run, err := read(body)
	if err != nil {
		return nil, err
	}
	run, err = provider.Messages{}.Signed(WithThinking(run))
	return provider.Messages{}.Encode(run), err
}

// WithThinking opens each of the model's turns with a line of thinking, since
// recorded runs have none, and mends what only Anthropic refuses: blank text, and
// a call id that comes twice.
func WithThinking(run provider.Prompt) provider.Prompt {
	run = run.Alternating()
	uses := map[string]int{}
	unique := func(id string) string {
		if uses[id] > 1 {
			return fmt.Sprint(id, "_", uses[id])
		}
		return id
	}
	for i := range run.Messages {
		m := &run.Messages[i]
		if m.Role != "tool" && strings.TrimSpace(m.Text) == "" {
			m.Text = ""
			if len(m.Calls) == 0 && m.Image == "" {
				m.Text = "(empty)"
			}
		}
		if m.Role == "assistant" && m.Reasoning == "" {
			m.Reasoning = fmt.Sprintf("I have read %d messages. What is the next step?", i)
		}
		calls := m.Calls
		m.Calls, m.CallID = nil, unique(m.CallID)
		for _, call := range calls {
			uses[call.ID]++
			m.Calls = append(m.Calls, provider.Call{ID: unique(call.ID), Name: call.Name, Arguments: call.Arguments})
		}
	}
	return run
}
