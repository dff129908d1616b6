package proxy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

// enrich returns a request with its workspace's rules and facts, so that they
// are counted and planned for like the rest.
func enrich(parser wire.Parser, request *wire.Request, additions turn.Additions) (*wire.Request, error) {
	h, format := request.History, request.Format
	if additions.Rules == "" && len(additions.Attachments) == 0 {
		return request, nil
	}

	apart := func(text string) rawjson.Value { return rawjson.String("\n\n" + text) }
	envelope, messages := request.Envelope, make([]rawjson.Value, len(h.Messages))
	for i, m := range h.Messages {
		messages[i] = m.Raw
	}
	for _, attachment := range additions.Attachments {
		messages[attachment.Message] = format.Append(messages[attachment.Message], apart(attachment.Text))
	}
	if additions.Rules != "" {
		first := slices.IndexFunc(h.Messages[:h.Head], func(m *history.Message) bool { return m.Role == history.Operator && !m.Frozen })
		if instructed := format.Instruct(envelope, apart(additions.Rules)); instructed != nil {
			envelope = instructed
		} else if first >= 0 {
			messages[first] = format.Append(messages[first], apart(additions.Rules))
		} else {
			messages = slices.Insert(messages, 0, format.Say(history.Operator, rawjson.String(additions.Rules)))
		}
	}
	parser.MaxMessages = 0 // the client's own were within it
	return parser.Rewrite(request, envelope, messages)
}
