package history

import (
	"slices"
	"strings"
)

// Abridged returns h with its texts shortened to at most total bytes in all, and at
// most each bytes in any one message. The newest messages get their room first. A text
// is cut at the end of a line, so what remains is its exact beginning. Ids, units and
// token counts stay those of h.
func (h *History) Abridged(total, each int) *History {
	abridged := h
	for i, m := range slices.Backward(h.Messages) {
		room := min(total, each)
		if textSizes.Of(m) > room {
			if abridged == h {
				abridged = new(*h)
				abridged.Messages = slices.Clone(h.Messages)
			}
			m = m.cutTo(room)
			abridged.Messages[i] = m
		}
		total -= textSizes.Of(m)
	}
	return abridged
}

func (m *Message) textBytes() int {
	size := len(m.Text())
	for _, call := range m.Calls {
		size += len(call.Values())
	}
	return size
}

var textSizes = NewDerived((*Message).textBytes)

func (m *Message) cutTo(room int) *Message {
	cut := func(text string) string {
		if len(text) > room {
			text = text[:strings.LastIndexByte(text[:room], '\n')+1]
		}
		room -= len(text)
		return text
	}
	short := *m
	short.Content, short.Calls = Plain(cut(m.Text())), slices.Clone(m.Calls)
	for i := range short.Calls {
		short.Calls[i].shortened = new(cut(short.Calls[i].Values()))
	}
	return &short
}
