package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Roles must alternate, so keeping a user message usually means keeping the model's turn
// before it, which is often far longer. To drop that turn, a draft "carries" the user
// message: the draft appends the message's text to the previous user message in view, after
// a note on what was removed between the two. The text then still has the user's role, and
// is still in order.
const (
	carriedLabel = "\n[winnow: the next user message:]\n"
	// carryTokens is the most tokens for carriedLabel and the note on the gap before it.
	carryTokens = 12 + gapTokens
	// A turn of up to this many tokens is kept, since carrying would save little.
	shortTurn = 80
)

// grant makes the view show at least as much of message i as the given fate shows, and
// reports whether it could. The argument "spare" is how many tokens must be left afterwards.
//
// Usually grant keeps the message's unit. If mayCarry is set and carrying costs less, grant
// carries the message instead.
func (d *draft) grant(i int, fate plan.Fate, spare int, mayCarry bool) bool {
	m, unit := d.h.Messages[i], d.h.UnitOf(i)
	earlier, hadOne := d.granted[i]
	if d.fates[i].Action == plan.Keep || d.fates[i].Tokens >= fate.Tokens || hadOne && earlier.Tokens >= fate.Tokens {
		return true
	}
	if !editable(m) {
		return d.raise(unit, bare, spare)
	}
	if fate.Tokens-max(d.fates[i].Tokens, earlier.Tokens) > d.left()-spare {
		return false
	}
	d.granted[i] = fate
	switch {
	case d.kept(unit), m.Role == history.Operator:
		d.set(i, fate)
		return true
	case hadOne:
		d.reserved += fate.Tokens - earlier.Tokens
		return true
	}
	// Reserve the tokens for carrying the message. They are given back if its unit is kept.
	carried := fate.Tokens + carryTokens
	d.reserved += carried
	mayCarry = mayCarry && m.Role == history.User && m.TextTokens > 0 && (fate.Action == plan.Stub || len(m.Media) == 0) && d.left() >= spare
	if (!mayCarry || d.h.Units[unit].Tokens-m.Tokens <= shortTurn || !d.hasWordsHost(unit)) && d.raise(unit, bare, spare) {
		return true
	}
	if mayCarry && d.hasWordsHost(unit) {
		if at, listed := slices.BinarySearch(d.carrying, unit); !listed {
			d.carrying = slices.Insert(d.carrying, at, unit)
		}
		return true
	}
	d.reserved -= carried
	delete(d.granted, i)
	return false
}

// isCarried reports whether message i, of a dropped unit, is carried.
func (d *draft) isCarried(i int) bool {
	_, granted := d.granted[i]
	return granted && d.fates[i].Action == plan.Drop
}

func (d *draft) carriedTokens(unit int) (tokens int) {
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
		if d.isCarried(i) {
			tokens += d.granted[i].Tokens + carryTokens
		}
	}
	return tokens
}

// hasWordsHost reports whether the last kept unit before a dropped unit ends in a user
// message, to which a carried message can be appended.
func (d *draft) hasWordsHost(unit int) bool {
	for !d.kept(unit) {
		unit--
	}
	return d.wordsHost(unit) >= 0
}

// wordsHost returns the user message that ends a unit or the head, or -1.
func (d *draft) wordsHost(unit int) int {
	start, end := d.span(unit)
	for i := end - 1; i >= start; i-- {
		switch m := d.h.Messages[i]; {
		case m.Role == history.Operator, d.repeated[i]:
		case m.Role == history.User && editable(m):
			return i
		default:
			return -1
		}
	}
	return -1
}

// closer returns a later unit that must also be kept if the given dropped unit is kept, or
// -1 if there is none.
//
// A carried message can only be appended to a user message. Suppose that unit 7 has a
// carried message, and that unit 5 ends in a tool's result. If unit 5 is kept, that result
// comes directly before the carried message and cannot hold it. So unit 7 must be kept too.
func (d *draft) closer(unit int) int {
	at, _ := slices.BinarySearch(d.carrying, unit+1)
	if at == len(d.carrying) || d.wordsHost(unit) >= 0 {
		return -1
	}
	if slices.ContainsFunc(d.forms[unit:d.carrying[at]], func(f form) bool { return f > dropped }) {
		return -1
	}
	return d.carrying[at]
}
