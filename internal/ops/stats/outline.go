package stats

import (
	"encoding/binary"

	"winnow/internal/history"
)

// outlineLength bounds an outline. A client that compacts changes its history
// near the start.
const outlineLength = 128

// An outline is what is remembered of a history, to notice when the client
// compacts it. The operator's messages are no part of it.
type outline struct {
	setup     int // the tokens of the tools and the operator's messages
	tokens    int // those of all other messages
	units     int
	head      int      // how many of first precede the first unit
	first     []uint32 // short sums of the first messages
	lastReply uint32   // the short sum of the model's newest message
	toReply   int      // the tokens before that message
}

func shortSum(m *history.Message) uint32 { return binary.LittleEndian.Uint32(m.Sum[:]) }

func outlineOf(h *history.History) outline {
	o := outline{setup: h.Fixed, units: len(h.Units), first: make([]uint32, 0, min(len(h.Messages), outlineLength))}
	for i, m := range h.Messages {
		if m.Role == history.Operator {
			o.setup += m.Tokens
			continue
		}
		if m.Role == history.Model {
			o.lastReply, o.toReply = shortSum(m), o.tokens
		}
		if i < h.Head {
			o.head++
		}
		if len(o.first) < outlineLength {
			o.first = append(o.first, shortSum(m))
		}
		o.tokens += m.Tokens
	}
	return o
}

// follow moves the outline on to the conversation's next request. If the client
// compacted in between, it returns a name for that event, which other replicas
// arrive at too though they saw other turns.
func (o *outline) follow(h *history.History, next outline) (event uint64, compacted bool) {
	// A subagent or a request for a title has its own tools and instructions.
	if max(o.setup, next.setup)*10 > min(o.setup, next.setup)*11 {
		if next.tokens > o.tokens {
			*o = next
		}
		return 0, false
	}
	before := *o
	*o = next

	same, both := 0, min(len(before.first), len(next.first))
	for same < both && before.first[same] == next.first[same] {
		same++
	}
	if same == both || before.units < 2 { // it went on, was retried or was rewound
		return 0, false
	}
	// An edit also shortens a history, but it keeps the beginning and loses the end.
	replaced := same <= before.head && next.tokens*5 < before.tokens*4
	if !replaced && !before.shrankUpToReply(h) {
		return 0, false
	}
	return uint64(before.first[same])<<32 | uint64(next.first[same]), true
}

// shrankUpToReply reports whether h still has the outline's last reply, after
// at least a fifth less text.
func (o *outline) shrankUpToReply(h *history.History) bool {
	tokens, toReply := 0, -1
	for _, m := range h.Spoken() {
		if m.Role == history.Model && shortSum(m) == o.lastReply {
			toReply = tokens
		}
		tokens += m.Tokens
	}
	return toReply >= 0 && toReply*5 < o.toReply*4
}
