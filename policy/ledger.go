package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// The shares below are shares of "the room", which is the part of the budget that is still
// free. The room starts as the budget minus the pinned text. [ledger.target] then serves
// the parts of the view one after another, and the room shrinks each time. The order is:
// the person's latest request, the protected results, the person's earlier messages, and
// the older units. In automatic mode the budget can be far larger than a compacted view.
// So for the last three parts, the calculation starts from target.scale in place of the
// budget.
const (
	// A large newest unit could take all the tokens that a compaction leaves in the view, and
	// nothing older would stay in view. So older units always get olderShare of the room, or
	// olderLeftShare of the room that remains beside the newest unit, whichever is less.
	olderShare     = 0.3
	olderLeftShare = 0.6
	// The person's request stays whole if workingRoom tokens then remain for the newest
	// results. Otherwise the request is shortened, and may take at most cutRequest of the
	// room.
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
	// requestRoom is the most tokens for the person's latest request. It is 0 if that request
	// is in the newest unit. If the request is in the head, requestRoom covers the head's full
	// size minus the size of one stub for each of the head's messages. Every view holds at
	// least those stubs, so ledger.pinnedTokens already counts them.
	requestRoom int
	// headSlack is how many tokens the request may use beyond requestRoom. It is 0 unless the
	// person's latest request is in the head. The ledger may overestimate the head's stubs,
	// which makes requestRoom too small. headSlack makes up for that error.
	headSlack int
	// newestRoom is the most tokens for the newest unit.
	newestRoom int
	// spokenRoom is the most tokens for the person's earlier messages.
	spokenRoom int
	// keepsHead is true if spokenRoom includes enough tokens to keep the head whole.
	keepsHead bool
	// limit is the budget minus the tokens that are reserved for recalled text.
	limit int
	// scale is the size from which the shares for older text are calculated. Usually scale
	// equals the budget. In automatic mode, the budget comes from the model's window (or is a
	// guess), and can be far larger than a compacted view. So in that mode, scale is at most
	// the size of the system prompt and the tools, plus twice Terms.Keep.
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

	// systemTokens counts the system prompt and the request's fixed tokens, such as the tools'
	// definitions.
	systemTokens int
	// pinnedTokens counts the tokens that every view holds: systemTokens, winnow's offer of
	// recall, the smallest form of the head, and the smallest form of each unit that has a
	// pinned message.
	pinnedTokens int
	// headExtra is the head's full size minus its size with its messages replaced by stubs.
	headExtra int
	// askedAfterHead is true once the ledger has read a unit with a message from the person.
	askedAfterHead bool

	// newestUnit holds the sizes of the last unit that the ledger read.
	newestUnit unitSize
	// requestUnit holds the sizes of the unit with the person's latest request. It is zero if
	// that request is in the head or in the newest unit.
	requestUnit unitSize
	// requestTokens is how many tokens a view needs for requestUnit, if the person's messages
	// stay whole and the unit's results become stubs.
	requestTokens int
	// spokenTokens is how many tokens the person's messages need beyond their stubs. It covers
	// the messages after the head and before the latest request.
	spokenTokens int
	// protectedTokens is how many tokens a view needs for the protected results before the
	// newest unit.
	protectedTokens int

	// The ledger counts each stub's first line as maxNoticeTokens, and not at its real size.
	// So pinnedTokens may be too high. The field "slack" is the largest possible error, and
	// headSlack is the part of that error which comes from the head.
	slack, headSlack int
}

// A unitSize holds a unit's tokens in each form that a ledger needs.
type unitSize struct {
	whole, smallest, slack int
	// The field "words" is the full size of the person's messages minus the size of their stubs.
	words             int
	protectable       int
	hasPin, hasPerson bool
}

func (p *Policy) newLedger(h *history.History, terms plan.Terms) *ledger {
	l := &ledger{policy: p, h: h, terms: terms, systemTokens: h.Fixed}
	l.hear(h, h.Head)
	for i, m := range h.Messages[:h.Head] {
		if l.voices[i] == fixedVoice {
			l.systemTokens += m.Tokens
			continue
		}
		smallest, slack := smallestOf(m)
		l.pinnedTokens, l.headExtra, l.slack = l.pinnedTokens+smallest, l.headExtra+m.Tokens-smallest, l.slack+slack
	}
	l.pinnedTokens += l.systemTokens + toolTokens(h, terms.Offer) + legendTokens(h, terms.Offer) + gapTokens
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
	before := l.newestUnit
	l.protectedTokens += before.protectable
	if before.hasPerson {
		l.requestUnit, l.requestTokens = before, before.smallest+before.words+gapTokens
	}
	if before.hasPin {
		l.pinnedTokens, l.slack = l.pinnedTokens+before.smallest+gapTokens, l.slack+before.slack+gapTokens
	}
	l.newestUnit = l.measure(l.units)
	if l.newestUnit.hasPerson {
		l.spokenTokens += l.requestUnit.words
		l.requestUnit, l.requestTokens, l.askedAfterHead = unitSize{}, 0, true
	}
	l.units++
}

func (l *ledger) measure(unit int) unitSize {
	var size unitSize
	for i := l.h.Units[unit].Start; i < l.h.Units[unit].End; i++ {
		m := l.h.Messages[i]
		if standsAlone(m) {
			l.pinnedTokens += m.Tokens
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
	t := target{limit: l.terms.Budget - reserve, scale: l.terms.Budget, requestRoom: l.requestTokens, newestRoom: l.newestUnit.whole}
	if l.terms.Keep > 0 {
		t.scale = min(t.scale, l.systemTokens+2*l.terms.Keep)
	}
	if !l.askedAfterHead {
		t.requestRoom, t.headSlack = l.headExtra, l.headSlack
	}
	room := max(t.limit-l.pinnedTokens, 0)
	if excess := t.requestRoom + t.newestRoom - room; excess > 0 {
		if excess <= l.slack+l.requestUnit.slack {
			// The excess is within the ledger's error, so the request and the newest unit may both
			// fit whole.
			t.total = t.limit
			return t
		}
		if t.requestRoom+min(t.newestRoom, l.newestUnit.smallest+workingRoom) > room {
			t.requestRoom, t.headSlack = min(t.requestRoom, share(cutRequest, room)), 0
		}
		if t.requestRoom+t.newestRoom > room {
			t.newestRoom = max(l.newestUnit.smallest, share(min(l.policy.fill, 1-olderShare), room-t.requestRoom))
		}
	}
	// The room for older text is calculated from t.scale, which may be less than the budget.
	room = max(min(room, t.scale-reserve-l.pinnedTokens)-t.requestRoom, 0)
	protected := max(min(l.protectedTokens, l.policy.protection.limit(t.scale), room-t.newestRoom), 0)
	room -= protected

	t.keepsHead = l.askedAfterHead && l.headExtra <= min(share(openingShare, room), share(olderLeftShare, room-t.newestRoom))
	t.spokenRoom = min(l.spokenTokens, share(laterShare, room))
	if t.keepsHead {
		t.spokenRoom += l.headExtra
	}
	t.spokenRoom = max(min(t.spokenRoom, share(spokenShare, room), share(olderLeftShare, room-t.newestRoom)), 0)
	// A request such as "try again" needs the text that the person pasted into the previous
	// request. So recent requests get their room if they fit.
	if lately := l.outline.recentWords(); lately <= room-t.newestRoom {
		t.spokenRoom = max(t.spokenRoom, lately)
	}
	room -= t.spokenRoom

	older := max(min(share(olderShare, room), share(olderLeftShare, t.limit-l.pinnedTokens-t.requestRoom-protected-t.spokenRoom-t.newestRoom)), 0)
	sure := l.pinnedTokens + t.requestRoom + protected + t.spokenRoom
	filled := sure + share(l.policy.fill, t.limit-sure)
	if l.terms.Keep > 0 {
		filled = min(filled, l.systemTokens+l.terms.Keep)
	}
	t.total = min(max(sure+t.newestRoom+older, filled), t.limit)
	return t
}

func share(fraction float64, of int) int { return int(fraction * float64(of)) }
