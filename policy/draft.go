package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A form is how much of a unit a view holds. A draft only ever raises it.
type form uint8

const (
	dropped form = iota
	bare         // each observation is only a notice with its id
	stubbed      // each long observation is a notice, its head and its tail
	whole
)

// A draft is a plan in the making. It starts as the smallest valid view, and a
// selector adds to it while there is room.
type draft struct {
	policy *Policy
	h      *history.History // up to the cut
	terms  plan.Terms
	target target

	pins  []bool
	fates []plan.Fate
	forms []form
	stubs map[stubKey]plan.Fate

	used     int // tokens of the view so far
	reserved int // tokens set aside for the digest

	// excerpts is the part of the digest that quotes evicted text. A selector
	// that sets it reserves its tokens.
	excerpts string
}

func newDraft(p *Policy, h *history.History, terms plan.Terms, target target) *draft {
	d := &draft{
		policy: p, h: h, terms: terms, target: target, pins: h.Pins(),
		fates: make([]plan.Fate, len(h.Messages)), forms: make([]form, len(h.Units)),
		stubs: map[stubKey]plan.Fate{}, used: h.Fixed + toolTokens(h, terms.Offer),
	}
	for i, m := range h.Messages {
		d.fates[i].Action = plan.Drop
		if i < h.Head || m.Role == history.Operator {
			d.set(i, plan.Fate{Tokens: m.Tokens})
		}
	}
	for i := h.Head; i < len(h.Messages); i++ {
		// Roles must keep their order, so a pin brings its unit with it.
		if d.pins[i] && h.Messages[i].Role != history.Operator && d.fates[i].Action == plan.Drop {
			d.apply(h.UnitOf(i), bare)
		}
	}
	d.keepNewest()
	d.reserved = noteTokens(h, terms.Offer) + joinSlack
	return d
}

func (d *draft) newest() int { return len(d.h.Units) - 1 }

// scored returns what the scorers read. They take some twenty times its size in
// memory, so they get about two of the largest context windows, and no more.
func (d *draft) scored() *history.History { return d.h.Abridged(8<<20, 1<<20) }

// left returns the tokens that a selector may still spend.
func (d *draft) left() int { return d.target.total - d.used - d.reserved }

func (d *draft) set(i int, fate plan.Fate) {
	d.used += fate.Tokens - d.fates[i].Tokens
	d.fates[i] = fate
}

// fate returns what becomes of message i when its unit is raised to a form.
func (d *draft) fate(i int, to form) plan.Fate {
	if to == whole || d.fates[i].Action == plan.Keep || !stubbable(d.h, i) {
		return plan.Fate{Tokens: d.h.Messages[i].Tokens}
	}
	return d.stub(i, to)
}

// cost returns the tokens that raising a unit to a form would add.
func (d *draft) cost(unit int, to form) int {
	cost := 0
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End && to > d.forms[unit]; i++ {
		cost += d.fate(i, to).Tokens - d.fates[i].Tokens
	}
	return cost
}

func (d *draft) apply(unit int, to form) {
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End && to > d.forms[unit]; i++ {
		d.set(i, d.fate(i, to))
	}
	d.forms[unit] = max(d.forms[unit], to)
}

// raise gives a unit at least a form, if that leaves spare tokens unspent.
func (d *draft) raise(unit int, to form, spare int) bool {
	if d.forms[unit] >= to {
		return true
	}
	if d.cost(unit, to) > d.left()-spare {
		return false
	}
	d.apply(unit, to)
	return true
}

// keepWindow keeps the recent window, within some tokens. A unit that is too
// large is stubbed, and the window ends at one that still is.
func (d *draft) keepWindow(tokens int) {
	spare := d.left() - tokens
	for unit := d.newest() - 1; unit >= 0 && unit > d.newest()-d.policy.recent; unit-- {
		if !d.raise(unit, whole, spare) && !d.raise(unit, stubbed, spare) {
			break
		}
	}
}

// keepBasics keeps what the policies that do not quote have in common: a
// person's words, the recent window, and room for a page of ids.
func (d *draft) keepBasics() {
	// Without a limit on the words that come ahead of the window, a long talk
	// would leave no room for its last steps.
	const wordsShare = 0.6
	d.keepWords(share(wordsShare, d.left()))
	d.reserveIDs()
	d.keepWindow(d.left())
	d.keepWords(d.left())
}

// keepWords keeps what a person typed, newest first, within some tokens. An
// opening with no calls comes first: after a client's own compaction it holds
// the task.
func (d *draft) keepWords(tokens int) {
	spare := d.left() - tokens
	opening := true
	for _, m := range d.h.Messages[d.h.Units[0].Start:d.h.Units[0].End] {
		opening = opening && len(m.Calls) == 0
	}
	if opening {
		d.raise(0, bare, spare)
	}
	for i := len(d.h.Messages) - 1; i >= d.h.Head; i-- {
		if d.h.Person(i) {
			unit := d.h.UnitOf(i)
			d.raise(unit, bare, spare)
			i = d.h.Units[unit].Start
		}
	}
}
