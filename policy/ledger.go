package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// These are shares of the room, which is the part of the budget that pinned text does not
// take.
const (
	// A large newest unit could use up all that a compaction may fill, and nothing older would
	// stay in view. So older units always get olderShare of the room, or olderLeftShare of the
	// room that remains beside the newest unit, whichever is less.
	olderShare     = 0.3
	olderLeftShare = 0.6
	// The person's request stays whole if workingRoom tokens then remain for the newest
	// results. Otherwise the request is shortened to the share cutRequest.
	cutRequest  = 0.7
	workingRoom = 200
	// The person's earlier messages get room in addition to what the setting "fill" allows.
	// The opening request gets up to openingShare, later messages get up to laterShare, and
	// both together get up to spokenShare.
	openingShare = 0.4
	laterShare   = 0.3
	spokenShare  = 0.5
)

// A target says how many tokens a compaction may use, in total and for each part of the
// view.
type target struct {
	total int
	// request is the room for the person's latest request. It is 0 if that request is in the
	// newest unit.
	request int
	// headSlack applies while the latest request is still the one in the head. The ledger may
	// underestimate what that request needs, so it may take this many more tokens to stay
	// whole.
	headSlack int
	// newest is the room for the newest unit.
	newest int
	// spoken is the room for the person's earlier messages.
	spoken int
	// opening means that the room for earlier messages covers the whole head.
	opening bool
	// limit is the budget minus the tokens that are reserved for recalled text.
	limit int
	// scale is the size from which the shares for older text are calculated. It is the budget,
	// but in automatic mode at most the system prompt plus twice Terms.Keep.
	scale int
}

// A ledger reads a history unit by unit, and maintains an upper bound on the tokens that
// every plan must keep. A compaction's target is calculated from the ledger.
type ledger struct {
	policy *Policy
	h      *history.History
	terms  plan.Terms
	// units is how many units the ledger has read.
	units int
	listener
	outline *outline

	// system counts the system prompt and the request's fixed tokens, such as the tools'
	// definitions.
	system int
	// pinned counts what every view holds: the system tokens, winnow's offer of recall, and
	// the smallest form of the head and of each unit with a pinned message.
	pinned int
	// opening counts the tokens that the whole head adds to its smallest form.
	opening int
	asked   bool
	// request counts the latest unit with a person's message. It is 0 if that unit is the
	// newest unit.
	request int
	// spoken counts the person's messages between the head and that unit.
	spoken    int
	protected int
	// The ledger counts each stub's first line as maxNoticeTokens, and not at its real size.
	// So the pinned count may be too high by up to slack tokens, of which headSlack are in the
	// head.
	slack, headSlack int

	// newest is the size of the last unit that was read. latest is the size of the unit that
	// the field "request" counts.
	newest, latest unitSize
}

// A unitSize holds a unit's tokens in each form that a ledger needs.
type unitSize struct {
	whole, smallest, slack int
	// words is how many tokens the person's whole messages add to the unit's smallest form.
	words             int
	protectable       int
	hasPin, hasPerson bool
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

// follow points the ledger at a longer version of the history that it has been reading.
func (l *ledger) follow(h *history.History, terms plan.Terms) {
	l.h, l.terms = h, terms
}

// smallestOf returns an upper bound on a message's tokens in a bare unit, and by how much
// that bound may be too high.
func smallestOf(m *history.Message) (tokens, slack int) {
	if !editable(m) {
		return m.Tokens, 0
	}
	return min(m.Tokens, framing(m)+maxNoticeTokens), maxNoticeTokens
}

// advance reads the next unit. The time that it takes does not grow with the history.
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
			// The excess is within the ledger's error, so the request and the newest unit may both
			// fit whole.
			t.total = t.limit
			return t
		}
		if t.request+min(t.newest, l.newest.smallest+workingRoom) > room {
			t.request, t.headSlack = min(t.request, share(cutRequest, room)), 0
		}
		if t.request+t.newest > room {
			t.newest = max(l.newest.smallest, share(min(l.policy.fill, 1-olderShare), room-t.request))
		}
	}
	// The room for older text is calculated from t.scale, which may be less than the budget.
	room = max(min(room, t.scale-reserve-l.pinned)-t.request, 0)
	protected := max(min(l.protected, l.policy.protection.limit(t.scale), room-t.newest), 0)
	room -= protected

	t.opening = l.asked && l.opening <= min(share(openingShare, room), share(olderLeftShare, room-t.newest))
	t.spoken = min(l.spoken, share(laterShare, room))
	if t.opening {
		t.spoken += l.opening
	}
	t.spoken = max(min(t.spoken, share(spokenShare, room), share(olderLeftShare, room-t.newest)), 0)
	// A request such as "try again" needs the text that the person pasted into the previous
	// request. So recent requests get their room if they fit.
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
