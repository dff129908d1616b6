package history

import "slices"

// AbsentResultTokens is the most tokens of the placeholder that a view shows when it
// keeps a call but drops the call's late result.
const AbsentResultTokens = 32

func (h *History) findUnits() {
	var open openCalls
	inTurn := false
	calls := callIndex{}
	h.Units = make([]Unit, 0, len(h.Messages)/2)
	for i, m := range h.Messages {
		continues := m.Follows || m.Fragment && len(h.Units) > 0 && (len(open) > 0 || inTurn)
		inTurn = m.Role == Model && (inTurn || !m.Follows)
		begins := m.Role == Model && !continues
		if begins {
			h.Head = min(h.Head, i)
			h.Units = append(h.Units, Unit{Start: i})
		}
		if begins || m.Role == User {
			open = open[:0]
		}
		if program := m.Rare().Program; program != "" {
			h.joinFrom(calls.find(h.Messages[:i], program))
		}
		if m.Role == Tool && open.take(m) == nil && m.Tool == "" {
			h.noteLate(i, calls.find(h.Messages[:i], m.Answers))
		}
		if !m.Async {
			open.add(m)
		}
		if len(h.Units) > 0 {
			unit := &h.Units[len(h.Units)-1]
			unit.End = i + 1
			unit.Tokens += h.Messages[i].Tokens
		}
	}
}

// openCalls are the calls that wait for their results, in the order they were made.
type openCalls []*Call

// maxOutOfOrder is how many open calls are searched for the one that a result answers.
// The limit keeps a request with very many calls from taking quadratic time.
const maxOutOfOrder = 1024

func (o *openCalls) add(m *Message) {
	for c := range m.Calls {
		*o = append(*o, &m.Calls[c])
	}
}

// take removes and returns the first call that a result answers, or nil. Where
// the call or the result has no id, the tool's name pairs them.
func (o *openCalls) take(result *Message) *Call {
	open := *o
	at := slices.IndexFunc(open[:min(len(open), maxOutOfOrder)], func(call *Call) bool {
		if result.Tool != "" && (result.Answers == "" || call.ID == "") {
			return call.Name == result.Tool
		}
		return call.ID == result.Answers
	})
	if at < 0 {
		return nil
	}
	call := open[at]
	if len(open) == 1 {
		*o = open[:0] // the next turn uses the same memory
		return call
	}
	copy(open[1:], open[:at])
	*o = open[1:]
	return call
}

// joinFrom merges the unit that holds message i with all later units. It does nothing
// if i is negative.
func (h *History) joinFrom(i int) {
	for last := len(h.Units) - 1; i >= 0 && last > 0 && h.Units[last].Start > i; last-- {
		h.Units[last-1].Tokens += h.Units[last].Tokens
		h.Units = h.Units[:last]
	}
}

// noteLate pairs a result with its call in an earlier unit. It adds the call's tokens
// to the result's, because a view that drops the call's unit must show the call again.
func (h *History) noteLate(result, call int) {
	if call < 0 || len(h.Units) == 0 || call >= h.Units[len(h.Units)-1].Start {
		return
	}
	if h.lateCalls == nil {
		h.lateCalls, h.Messages = map[int]int{}, slices.Clone(h.Messages)
	}
	h.lateCalls[result] = call
	if charged := *h.Messages[result]; !charged.late {
		charged.late, charged.Tokens = true, charged.Tokens+h.Messages[call].Tokens
		h.Messages[result] = &charged
	}
}

// LateCall returns the message with the call that message i answers, if that is
// in an earlier unit.
func (h *History) LateCall(i int) (call int, late bool) {
	call, late = h.lateCalls[i]
	return call, late
}

// A callIndex finds calls by their ids, in formats where each call is a message of its
// own. Few histories need it, so it is filled on demand.
type callIndex struct {
	latest  map[string]int
	covered int
}

// find returns the index of the last message that makes the call with this id, or -1.
func (c *callIndex) find(messages []*Message, id string) int {
	if c.latest == nil {
		c.latest = map[string]int{}
	}
	for ; c.covered < len(messages); c.covered++ {
		if m := messages[c.covered]; m.Fragment && len(m.Calls) == 1 {
			c.latest[m.Calls[0].ID] = c.covered
		}
	}
	if i, found := c.latest[id]; found {
		return i
	}
	return -1
}
