package proxy

import (
	"fmt"
	"slices"

	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/wire/rawjson"
)

// addFromWorkspace replaces the request by one with its workspace's rules and
// facts, so that they are counted and planned for like the rest.
func (x *exchange) addFromWorkspace(budget int) error {
	if x.record.Workspace == "" || x.record.Observed {
		return nil
	}
	h := x.request.History
	prompt := turn.Prompt{
		Caller: x.record.Caller, Workspace: x.record.Workspace, Conversation: x.record.Conversation, Budget: budget, History: h,
	}
	var additions turn.Additions
	for _, add := range x.options.Adders {
		if err := add(x.ctx, prompt, &additions); err != nil {
			return err
		}
	}
	if additions.Rules == "" && len(additions.Attachments) == 0 {
		return nil
	}

	apart := func(text string) rawjson.Value { return rawjson.String("\n\n" + text) }
	envelope, messages := x.request.Envelope, make([]rawjson.Value, len(h.Messages))
	for i, m := range h.Messages {
		messages[i] = m.Raw
	}
	for _, attachment := range additions.Attachments {
		messages[attachment.Message] = x.format.Append(messages[attachment.Message], apart(attachment.Text))
	}
	if additions.Rules != "" {
		first := slices.IndexFunc(h.Messages[:h.Head], func(m *history.Message) bool { return m.Role == history.Operator && !m.Frozen })
		if instructed := x.format.Instruct(envelope, apart(additions.Rules)); instructed != nil {
			envelope = instructed
		} else if first >= 0 {
			messages[first] = x.format.Append(messages[first], apart(additions.Rules))
		} else {
			messages = slices.Insert(messages, 0, x.format.Say(history.Operator, rawjson.String(additions.Rules)))
		}
	}
	parser := x.parser()
	parser.MaxMessages = 0 // the client's own were within it
	request, err := parser.Rewrite(x.request, envelope, messages)
	if err != nil {
		return fmt.Errorf("adding the workspace to the prompt: %w", err)
	}
	x.request = request
	return nil
}
