package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Shares of the room that the pins leave.
const (
	// A newest unit that takes more than the fill would leave nothing else in
	// view. So older units get olderShare of all the room, or olderLeftShare of what the
	// newest unit leaves, whichever is less.
	olderShare     = 0.3
	olderLeftShare = 0.6
	// A request stays whole if that leaves workingRoom tokens for the newest
	// results. Otherwise it is cut to this share.
	cutRequest  = 0.7
	workingRoom = 200
	// The person's earlier words come on top of the fill: up to openingShare for the
	// opening, laterShare for later messages, and spokenShare for both together.
	openingShare = 0.4
	laterShare   = 0.3
	spokenShare  = 0.5
)

// A target is what a compaction may fill.
type target struct {
	total   int
	request int // for the person's latest request, unless that is in the newest unit
	// headSlack is what the head may take beyond that, to be whole.
	headSlack int
	newest    int  // for the newest unit
	spoken    int  // set aside for the person's earlier words
	opening   bool // those include all of the head
	limit     int  // the budget less the reserve
	scale     int  // what shares are taken of: the budget, in automatic mode at most the system prompt plus twice Keep
}

// A ledger reads a history unit by unit, and keeps an upper bound on the tokens that
// every plan must keep. A compaction's target is worked out from it.
type ledger struct {
	policy *Policy
	h      *history.History
	terms  plan.Terms
	units  int // taken in so far
	listener
	outline *outline

	system    int // fixed costs and the system prompt
	pinned    int // those, winnow's own notice, and the smallest form of the head and of pinned units
	opening   int // what the head adds when it is whole
	asked     bool
	request   int // the latest unit with a person's words, unless it is the newest
	spoken    int // all the person's words after the head and before that unit
	protected int
	// Each stub's notice counts as maxNoticeTokens, not as its real size, so the figures
	// may be this much too high.
	slack, headSlack int

	newest, latest unitSize // latest is the one that request counts
}

// A unitSize is a unit's tokens in each form that a ledger reckons with.
type unitSize struct {
	whole, smallest, slack int
	words                  int // what the person's messages add to smallest
	protectable            int
	hasPin, hasPerson      bool
}

func (p *Policy) newLedger(h *history.History, terms plan.Terms) *ledger {
	l := &ledger{policy: p, h: h, terms: terms, system: h.Fixed}
	l.hear(h, h.Head)
	for i, m := range h.Messages[:h.Head] {
		if l.voices[i] == fixedVoice {
			l.system += m.Tokens
			continue
		}
		smallest, slack := smallestOf(m)
		l.pinned, l.opening, l.slack = l.pinned+smallest, l.opening+m.Tokens-smallest, l.slack+slack
	}
	l.pinned += l.system + toolTokens(h, terms.Offer) + legendTokens(h, terms.Offer) + gapTokens
	l.slack, l.headSlack = l.slack+gapTokens, l.slack
	l.outline = l.newOutline()
	return l
}

// follow has the ledger go on with a longer history.
func (l *ledger) follow(h *history.History, terms plan.Terms) {
	l.h, l.terms = h, terms
}

// smallestOf bounds the tokens of a message in a unit that is bare.
func smallestOf(m *history.Message) (tokens, slack int) {
	if !editable(m) {
		return m.Tokens, 0
	}
	return min(m.Tokens, framing(m)+maxNoticeTokens), maxNoticeTokens
}

// advance takes in the next unit. Its work does not grow with the history.
func (l *ledger) advance() {
	l.hear(l.h, l.h.Units[l.units].End)
	l.outline.add(l.h, l.units, l.voices)
	before := l.newest
	l.protected += before.protectable
	if before.hasPerson {
		l.latest, l.request = before, before.smallest+before.words+gapTokens
	}
	if before.hasPin {
		l.pinned, l.slack = l.pinned+before.smallest+gapTokens, l.slack+before.slack+gapTokens
	}
	l.newest = l.measure(l.units)
	if l.newest.hasPerson {
		l.spoken += l.latest.words
		l.latest, l.request, l.asked = unitSize{}, 0, true
	}
	l.units++
}

func (l *ledger) measure(unit int) unitSize {
	var size unitSize
	for i := l.h.Units[unit].Start; i < l.h.Units[unit].End; i++ {
		m := l.h.Messages[i]
		if standsAlone(m) {
			l.pinned += m.Tokens
			continue
		}
		smallest, slack := smallestOf(m)
		size.whole, size.smallest, size.slack = size.whole+m.Tokens, size.smallest+smallest, size.slack+slack
		size.hasPin = size.hasPin || m.Pinned
		if l.voices[i] == personVoice {
			size.hasPerson, size.words = true, size.words+m.Tokens-smallest
		}
	}
	for _, i := range l.policy.protection.results(l.h, unit) {
		size.protectable += l.h.Messages[i].Tokens
	}
	if size.protectable > 0 {
		size.protectable += size.smallest
	}
	return size
}

func (l *ledger) target(reserve int) target {
	t := target{limit: l.terms.Budget - reserve, scale: l.terms.Budget, request: l.request, newest: l.newest.whole}
	if l.terms.Keep > 0 {
		t.scale = min(t.scale, l.system+2*l.terms.Keep)
	}
	if !l.asked {
		t.request, t.headSlack = l.opening, l.headSlack
	}
	room := max(t.limit-l.pinned, 0)
	if excess := t.request + t.newest - room; excess > 0 {
		if excess <= l.slack+l.latest.slack {
			t.total = t.limit // both may fit whole after all
			return t
		}
		if t.request+min(t.newest, l.newest.smallest+workingRoom) > room {
			t.request, t.headSlack = min(t.request, share(cutRequest, room)), 0
		}
		if t.request+t.newest > room {
			t.newest = max(l.newest.smallest, share(min(l.policy.fill, 1-olderShare), room-t.request))
		}
	}
	// What is left for older text is reckoned against the scale.
	room = max(min(room, t.scale-reserve-l.pinned)-t.request, 0)
	protected := max(min(l.protected, l.policy.protection.limit(t.scale), room-t.newest), 0)
	room -= protected

	t.opening = l.asked && l.opening <= min(share(openingShare, room), share(olderLeftShare, room-t.newest))
	t.spoken = min(l.spoken, share(laterShare, room))
	if t.opening {
		t.spoken += l.opening
	}
	t.spoken = max(min(t.spoken, share(spokenShare, room), share(olderLeftShare, room-t.newest)), 0)
	// A request such as "try again" works on what came with the one before it.
	if lately := l.outline.recentWords(); lately <= room-t.newest {
		t.spoken = max(t.spoken, lately)
	}
	room -= t.spoken

	older := max(min(share(olderShare, room), share(olderLeftShare, t.limit-l.pinned-t.request-protected-t.spoken-t.newest)), 0)
	sure := l.pinned + t.request + protected + t.spoken
	filled := sure + share(l.policy.fill, t.limit-sure)
	if l.terms.Keep > 0 {
		filled = min(filled, l.system+l.terms.Keep)
	}
	t.total = min(max(sure+t.newest+older, filled), t.limit)
	return t
}

func share(fraction float64, of int) int { return int(fraction * float64(of)) }
