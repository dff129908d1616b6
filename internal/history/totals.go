package history

import "hash/maphash"

// RunningTotals describe the messages from the start of a history up to some point.
type RunningTotals struct {
	Tokens   int
	Media    int // images and files
	Thoughts int // messages with signed thinking
	Thinking int // the tokens of that thinking
	// Digest differs if any of the messages has another meaning or size. It is
	// keyed anew in each process, so nobody can forge it, and it must not be stored.
	Digest uint64
}

var digestKey = maphash.MakeSeed()

func (t *RunningTotals) add(m *Message) {
	t.Tokens += m.Tokens
	t.Media += len(m.Media)
	if m.Signed() {
		t.Thoughts++
		t.Thinking += m.thinking.tokens
	}
	t.Digest = maphash.Comparable(digestKey, struct {
		before uint64
		sum    Sum
		tokens int
	}{t.Digest, m.Sum, m.Tokens})
}

func (h *History) addUp() {
	h.totals = make([]RunningTotals, len(h.Units)+1)
	var running RunningTotals
	next := 0
	for units := range h.totals {
		for ; next < h.End(units); next++ {
			running.add(h.Messages[next])
		}
		h.totals[units] = running
	}
}

// TotalsAt returns the totals of the head and the first units.
func (h *History) TotalsAt(units int) RunningTotals { return h.totals[units] }

// Totals returns the totals of all the messages.
func (h *History) Totals() RunningTotals { return h.totals[len(h.Units)] }
