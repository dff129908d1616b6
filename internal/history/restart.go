package history

import "slices"

// AsRead returns the history as the provider reads it, which is h itself unless
// the provider has compacted it. The messages before the latest such compaction
// keep their indexes, but become empty parts of the head: they cost nothing, and
// no plan drops them or writes a note into them.
func (h *History) AsRead() *History {
	start := 0
	for i, m := range h.Messages {
		if m.Restarts {
			start = i - m.Part
		}
	}
	if start == 0 {
		return h
	}
	messages := slices.Clone(h.Messages)
	for i, m := range messages[:start] {
		messages[i] = &Message{
			Raw: m.Raw, Role: Operator, Element: m.Element, Part: m.Part, Sum: m.Sum,
			Ignored: true, Frozen: true, Pinned: true,
		}
	}
	messages[start] = new(*messages[start])
	messages[start].Follows = false // the turn that it continued is ignored
	return New(messages, h.Fixed, h.Encoding)
}
