package history

import "crypto/sha256"

// An Element is one entry of a request's history, as the client sent it and as
// the archive keeps it. Most hold one message; one of Anthropic's may hold
// several results and a person's words.
type Element struct {
	Raw   []byte
	Parts []*Message
	Role  Role // of its first part

	Sum    Sum // of its meaning
	RawSum Sum // of Raw
}

// NewElement makes sealed messages the parts of one element.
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

// Elements returns the elements whose parts the messages are.
func (h *History) Elements() []*Element {
	elements := make([]*Element, 0, len(h.Messages))
	for _, m := range h.Messages {
		if m.Part == 0 {
			elements = append(elements, m.Element)
		}
	}
	return elements
}
