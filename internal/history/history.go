package history

import (
	"slices"
	"sync"

	"winnow/internal/tokens"
)

// A Unit is a model's turn and all that follows it up to the next one:
// Messages[Start:End]. A plan keeps or drops a unit as a whole.
type Unit struct {
	Start, End int
	Tokens     int
}

// A History is the messages of one request. It is safe for concurrent use.
type History struct {
	Messages []*Message
	Head     int // how many messages precede the first unit
	Units    []Unit
	Encoding *tokens.Encoding

	// Fixed is what the prompt costs apart from Messages: tool definitions,
	// instructions and the framing of the reply.
	Fixed int

	// HasCalls reports whether the history has tool calls. It is false for plain chat
	// and for text agents, which write their commands in the reply's text. In those,
	// every user message after the head counts as an observation.
	HasCalls bool

	totals      []RunningTotals // totals[n] covers the head and the first n units
	observation []bool
	lateCalls   map[int]int // from a late result's index to its call's; see LateCall
	longIDs     func() map[int]int
	chain       func() []Sum
}

// New groups messages into units. It keeps the slice.
func New(messages []*Message, fixed int, encoding *tokens.Encoding) *History {
	h := &History{Messages: messages, Head: len(messages), Encoding: encoding, Fixed: fixed}
	h.HasCalls = slices.ContainsFunc(messages, (*Message).isToolUse)
	h.findUnits()
	h.addUp()
	h.findObservations()
	h.longIDs = sync.OnceValue(func() map[int]int { return findLongIDs(messages) })
	h.chain = sync.OnceValue(h.sumPoints)
	return h
}

func (h *History) findObservations() {
	h.observation = make([]bool, len(h.Messages))
	for i := h.Head; i < len(h.Messages); i++ {
		m := h.Messages[i]
		screenshot := len(m.Media) > 0 && i > 0 && h.Messages[i-1].Role == Tool
		h.observation[i] = m.Role == Tool || m.Role == User && (!h.HasCalls || screenshot)
	}
}

// Prefix returns the head and the first units of h. Each message keeps the id that it
// has in h, and is an observation only if it is one in h.
func (h *History) Prefix(units int) *History {
	prefix := *h
	prefix.Units = h.Units[:units]
	prefix.Messages = h.Messages[:h.End(units)]
	return &prefix
}

// AsSent returns the history as an earlier request with that many units had it. It
// differs from [History.Prefix] only before the first tool call, when the run still
// looked like plain chat.
func (h *History) AsSent(units int) *History {
	prefix := h.Prefix(units)
	if h.HasCalls && !slices.ContainsFunc(prefix.Messages, (*Message).isToolUse) {
		return New(prefix.Messages, h.Fixed, h.Encoding)
	}
	return prefix
}

func (m *Message) isToolUse() bool { return len(m.Calls) > 0 || m.Role == Tool }

// End returns how many messages the head and the first units hold together.
func (h *History) End(units int) int {
	if units == 0 {
		return h.Head
	}
	return h.Units[units-1].End
}

// EndsInTurn reports whether the last message is the model's.
func (h *History) EndsInTurn() bool {
	return len(h.Units) > 0 && h.Messages[len(h.Messages)-1].Role == Model
}

// Tokens returns the size of the whole prompt.
func (h *History) Tokens() int { return h.Fixed + h.Totals().Tokens }

// Observation reports whether message i came from the agent's environment.
func (h *History) Observation(i int) bool { return h.observation[i] }

// Person reports whether message i is a user message that is no observation.
func (h *History) Person(i int) bool { return h.Messages[i].Role == User && !h.observation[i] }

// UnitOf returns the unit that holds message i, or -1 for the head.
func (h *History) UnitOf(i int) int {
	if i < h.Head {
		return -1
	}
	unit, _ := slices.BinarySearchFunc(h.Units, i+1, func(u Unit, end int) int { return u.End - end })
	return unit
}

// Causes returns, for each message of a unit, the call that it answers, or
// nil. Agents reuse call ids, so the unit's own calls come first.
func (h *History) Causes(unit int) []*Call {
	messages := h.Messages[h.Units[unit].Start:h.Units[unit].End]
	var open openCalls
	causes := make([]*Call, len(messages))
	for i, m := range messages {
		open.add(m)
		if m.Role == Tool {
			causes[i] = open.take(m)
		}
		if call, late := h.LateCall(h.Units[unit].Start + i); late && causes[i] == nil {
			causes[i] = &h.Messages[call].Calls[0]
		}
	}
	return causes
}
