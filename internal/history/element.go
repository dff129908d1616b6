package history

import "crypto/sha256"

// An Element is one entry in a request's list of messages, as the client sent it and
// as the store keeps it. Most elements hold one [Message]. In Anthropic's and Gemini's
// formats, one element may hold several tool results and a person's words.
type Element struct {
	Raw   []byte
	Parts []*Message
	Role  Role // of its first part

	Sum    Sum // of its meaning
	RawSum Sum // of Raw
}

// NewElement returns an element that consists of several messages. Each of them must
// have been sealed by [Message.Seal].
func NewElement(raw []byte, parts []*Message) *Element {
	element := &Element{Raw: raw, Parts: parts, Role: parts[0].Role, RawSum: sha256.Sum256(raw)}
	meaning := sha256.New()
	for i, part := range parts {
		part.Element, part.Part = element, i
		meaning.Write(part.Sum[:])
	}
	meaning.Sum(element.Sum[:0])
	return element
}

// Elements returns the history's elements, in order.
func (h *History) Elements() []*Element {
	elements := make([]*Element, 0, len(h.Messages))
	for _, m := range h.Messages {
		if m.Part == 0 {
			elements = append(elements, m.Element)
		}
	}
	return elements
}
