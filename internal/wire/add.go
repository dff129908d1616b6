package wire

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/turn"
)

// Add returns r with a workspace's rules and facts added and counted. The messages
// keep their indexes. If there is nothing to add, it returns r itself.
func (p Parser) Add(r *Request, additions turn.Additions) (*Request, error) {
	if additions.Rules == "" && len(additions.Attachments) == 0 {
		return r, nil
	}
	h, memo := r.History, p.Memo.open(p.Tenant, r.Format)
	added, messages := *r, slices.Clone(h.Messages)
	attachments := additions.Attachments
	if additions.Rules != "" {
		instructed := r.Format.Instruct(r.Envelope.Value, apart(additions.Rules))
		first := slices.IndexFunc(messages[:h.Head], func(m *history.Message) bool { return m.Role == history.Operator && !m.Frozen })
		count := memo.counter(h.Encoding)
		switch {
		case instructed != nil:
			known, err := memo.envelope(instructed, p.Given.Model)
			if err != nil {
				return nil, err
			}
			added.Envelope, added.Fixed = known.envelope, known.options.Fixed
		case first >= 0:
			attachments = append(slices.Clip(attachments), turn.Attachment{Message: first, Text: additions.Rules})
		default:
			rules := rawjson.String(additions.Rules)
			added.Preface, added.Fixed = r.Format.Say(history.Operator, rules), r.Fixed+MessageFraming+count(rules)
		}
	}
	for _, attachment := range attachments {
		original := messages[attachment.Message]
		known, err := memo.read(r.Format.Append(original.Raw, apart(attachment.Text)), h.Encoding)
		if err != nil {
			return nil, err
		}
		if parts := known.element.Parts; len(parts) == 1 {
			amended := *parts[0]
			amended.Element, amended.Part = original.Element, original.Part
			// The field "Content" keeps the text without the added fact or rules. Stubs, excerpts
			// and recalls are made from Content, and are then stored. If they held a fact or a
			// rule, deleting the fact or rule from the workspace would not delete those copies.
			amended.Content = original.Content
			messages[attachment.Message] = &amended
		}
	}
	added.History = history.New(messages, added.Fixed, h.Encoding)
	return &added, nil
}

func apart(text string) rawjson.Value { return rawjson.String("\n\n" + text) }
