package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A form is how much of a unit a view holds. A draft may raise a unit to a fuller form, and
// never lowers it.
type form uint8

const (
	dropped form = iota
	// In a bare unit, the model's messages are whole. Every other message is replaced by one
	// line with its id and size.
	bare
	// A stubbed unit is like a bare unit, but its messages of up to inlineBytes are whole, and
	// its longer messages also keep their head and tail.
	stubbed
	whole
)

// A draft is a plan in the making. It starts as the smallest valid view, and a
// selector adds to it while there is room.
type draft struct {
	policy *Policy
	// h is the history up to the compaction.
	h      *history.History
	terms  plan.Terms
	target target

	voices  []voice
	outline *outline
	// The field "request" is the index of the unit that ends with the person's latest request,
	// or -1 for the head.
	request int
	// The map "outdated" marks the messages that a later message repeats. It covers only the
	// client's notices and the person's long messages.
	outdated map[int]bool
	// The field "repeated" marks the outdated notices that are dropped even if their unit is
	// kept.
	repeated []bool
	// pointers lists the results that only refer to an earlier result: see pointer.go.
	pointers []int
	// oldMedia marks the messages that lose their images and files.
	oldMedia map[int]bool

	fates []plan.Fate
	forms []form
	stubs map[stubKey]plan.Fate
	// The map "granted" holds the fates that [draft.grant] has promised to single messages.
	// The view shows at least that much of such a message, whatever the form of the message's
	// unit. If the unit is dropped, the message is carried: see carry.go.
	granted map[int]plan.Fate
	// The field "carrying" lists, in order, the dropped units that have a carried message.
	carrying []int

	used     int // tokens of the view so far
	reserved int // tokens set aside for notes
	// The field "gaps" counts the series of consecutive dropped units. The note on each series
	// needs gapTokens.
	gaps int
	// The field "stable" is copied to [plan.Plan.Stable].
	stable int

	// keepsShort means that short messages stay whole even in a bare unit.
	keepsShort bool
	// The field "record" is nil for a policy that marks its gaps but does not say what
	// happened in them.
	record *record
}

func newDraft(p *Policy, h *history.History, l *ledger, target target) *draft {
	d := &draft{
		policy: p, h: h, terms: l.terms, target: target, voices: l.voices, outline: l.outline.forDraft(), request: l.outline.current.asked,
		fates: make([]plan.Fate, len(h.Messages)), forms: make([]form, len(h.Units)), gaps: min(len(h.Units), 1),
		stubs: map[stubKey]plan.Fate{}, granted: map[int]plan.Fate{},
		used: h.Fixed + toolTokens(h, l.terms.Offer), reserved: legendTokens(h, l.terms.Offer),
	}
	d.findRepeats()
	d.findOldMedia()
	d.findPointers()
	for i, m := range h.Messages {
		d.fates[i].Action = plan.Drop
		switch {
		case m.Role == history.Operator && i < h.Head, standsAlone(m):
			d.set(i, plan.Fate{Tokens: m.Tokens})
		case i < h.Head:
			d.set(i, d.fate(i, bare))
		}
	}
	for i := h.Head; i < len(h.Messages); i++ {
		// Roles must keep their order, so the unit of a pinned message is kept too.
		if h.Messages[i].Pinned && d.fates[i].Action == plan.Drop {
			d.apply(h.UnitOf(i), bare)
		}
	}
	d.keepExchange()
	return d
}

// standsAlone reports whether a message stays in view even if its unit is dropped. Such a
// message stays because the format needs it, or because the model would have no way to
// recall it once it was dropped.
func standsAlone(m *history.Message) bool { return m.Role == history.Operator && !editable(m) }

func (d *draft) newest() int { return len(d.h.Units) - 1 }

// kept reports whether the view holds a unit. The view always holds the head, which has the
// index -1.
func (d *draft) kept(unit int) bool { return unit < 0 || d.forms[unit] > dropped }

// span returns the messages of a unit, or of the head.
func (d *draft) span(unit int) (start, end int) {
	if unit < 0 {
		return 0, d.h.Head
	}
	return d.h.Units[unit].Start, d.h.Units[unit].End
}

// scored returns an abridged history for the scorers to read. Scoring a text takes about
// twenty times the text's size in memory. So the scorers get at most 8 MiB, which is about
// twice what the largest context window holds.
func (d *draft) scored() *history.History { return d.h.Abridged(8<<20, 1<<20) }

// left returns the tokens that a selector may still spend.
func (d *draft) left() int { return d.target.total - d.used - d.reserved - d.gaps*gapTokens }

func (d *draft) set(i int, fate plan.Fate) {
	d.used += fate.Tokens - d.fates[i].Tokens
	d.fates[i] = fate
}

// fate returns what becomes of message i when its unit is raised to a form.
func (d *draft) fate(i int, to form) plan.Fate {
	granted, isGranted := d.granted[i]
	switch {
	case d.fates[i].Action == plan.Keep, !editable(d.h.Messages[i]):
		return plan.Fate{Tokens: d.h.Messages[i].Tokens}
	case d.repeated[i]:
		return plan.Fate{Action: plan.Drop}
	case to == whole:
		return d.inFull(i)
	case isGranted:
		return granted
	case d.keepsShort && d.h.Messages[i].Tokens <= shortMessage:
		return d.inFull(i)
	}
	return d.stub(i, to)
}

// cost returns the tokens that raising a unit to a form would add.
func (d *draft) cost(unit int, to form) int {
	if to <= d.forms[unit] {
		return 0
	}
	cost := 0
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
		cost += d.fate(i, to).Tokens - d.fates[i].Tokens
	}
	if d.kept(unit) {
		return cost
	}
	if closer := d.closer(unit); closer >= 0 {
		cost += d.cost(closer, bare) + gapTokens
	}
	return cost + d.newGaps(unit)*gapTokens - d.carriedTokens(unit)
}

// newGaps returns by how much the number of gaps changes if a dropped unit is kept.
func (d *draft) newGaps(unit int) int {
	gaps := -1
	if !d.kept(unit - 1) {
		gaps++
	}
	if unit < d.newest() && !d.kept(unit+1) {
		gaps++
	}
	return gaps
}

func (d *draft) apply(unit int, to form) {
	if to <= d.forms[unit] {
		return
	}
	if !d.kept(unit) {
		if closer := d.closer(unit); closer >= 0 {
			d.apply(closer, bare)
		}
		d.gaps, d.reserved = d.gaps+d.newGaps(unit), d.reserved-d.carriedTokens(unit)
		if at, carries := slices.BinarySearch(d.carrying, unit); carries {
			d.carrying = slices.Delete(d.carrying, at, at+1)
		}
	}
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
		d.set(i, d.fate(i, to))
	}
	d.forms[unit] = to
}

// raise gives a unit at least the given form, and reports whether it could. The argument
// "spare" is how many tokens must be left afterwards.
func (d *draft) raise(unit int, to form, spare int) bool {
	if d.forms[unit] < to && d.cost(unit, to) > d.left()-spare {
		return false
	}
	d.apply(unit, to)
	return true
}

// keepWindow keeps the units of the recent window, newest first, and spends at most the
// given number of tokens. A unit that does not fit whole gets the form in the second
// argument. keepWindow stops at the first unit that fits in neither form.
func (d *draft) keepWindow(tokens int, lesser form) {
	spare := max(d.left()-tokens, 0)
	for unit := d.newest() - 1; unit >= 0 && unit > d.newest()-d.policy.recent; unit-- {
		if !d.raise(unit, whole, spare) && !d.raise(unit, lesser, spare) {
			break
		}
	}
}

// keepAll keeps every unit whole if they all fit, and reports whether it did. They may all
// fit if dropping repeated notices or old media has freed enough room.
func (d *draft) keepAll() bool {
	size := d.h.Fixed + toolTokens(d.h, d.terms.Offer) + legendTokens(d.h, d.terms.Offer)
	for i, m := range d.h.Messages {
		if size += m.Tokens; len(m.Media) > 0 || d.repeated[i] {
			size += d.fate(i, whole).Tokens - m.Tokens
		}
	}
	if size > d.target.total || size >= d.h.Tokens() && len(d.oldMedia) == 0 {
		return false
	}
	for i := range d.h.Head {
		d.set(i, d.fate(i, whole))
	}
	for unit := range d.h.Units {
		d.apply(unit, whole)
	}
	return true
}
