package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A newest unit that takes more than the fill would leave nothing else in view.
// So older units get this share of all the room, or of what it
// leaves, whichever is less.
const (
	olderShare     = 0.3
	olderLeftShare = 0.6
)

// A target is what a compaction may fill.
type target struct {
	total  int
	newest int // for the newest unit, less its operator's messages
	limit  int // the budget less the reserve
}

// A ledger follows, unit by unit, the most that any plan would have to keep.
type ledger struct {
	policy *Policy
	h      *history.History
	budget int
	keep   int
	units  int // taken in so far

	pinned    int // fixed costs, the head, the operator's messages, units that the format pins
	person    int // the unit with the person's latest words, unless it is the newest
	protected int
	// Notices are not counted but bounded, so those figures may be this much too high.
	pinnedSlack, personSlack int

	// The newest unit.
	whole, smallest, slack, protectable int
	hasPin, hasPerson                   bool
}

func (p *Policy) newLedger(h *history.History, terms plan.Terms) *ledger {
	return &ledger{policy: p, h: h, budget: terms.Budget, keep: terms.Keep, pinned: h.Prefix(0).Tokens() + offerTokens(h, terms.Offer)}
}

func (l *ledger) advance() {
	l.protected += l.protectable
	if l.hasPin {
		l.pinned, l.pinnedSlack = l.pinned+l.smallest, l.pinnedSlack+l.slack
	} else if l.hasPerson {
		l.person, l.personSlack = l.smallest, l.slack
	}
	l.whole, l.smallest, l.slack, l.hasPin, l.hasPerson = 0, 0, 0, false, false
	unit := l.h.Units[l.units]
	for i := unit.Start; i < unit.End; i++ {
		m := l.h.Messages[i]
		if m.Role == history.Operator {
			l.pinned += m.Tokens
			continue
		}
		l.whole += m.Tokens
		l.hasPin = l.hasPin || m.Pinned
		l.hasPerson = l.hasPerson || l.h.Person(i)
		if stubbable(l.h, i) {
			l.smallest += min(m.Tokens, framing(m)+maxNoticeTokens)
			l.slack += maxNoticeTokens
		} else {
			l.smallest += m.Tokens
		}
	}
	if l.hasPerson {
		l.person, l.personSlack = 0, 0
	}
	l.protectable = 0
	for _, i := range l.policy.protection.results(l.h, l.units) {
		l.protectable += l.h.Messages[i].Tokens
	}
	if l.protectable > 0 {
		l.protectable += l.smallest
	}
	l.units++
}

func (l *ledger) target(reserve int) target {
	limit := l.budget - reserve
	pins := l.pinned + l.person
	room := max(limit-pins, 0)
	newest := l.whole
	if newest > room {
		if newest <= room+l.pinnedSlack+l.personSlack {
			return target{total: limit, newest: room, limit: limit} // it may fit whole after all
		}
		newest = max(l.smallest, share(min(l.policy.fill, 1-olderShare), room))
	}
	protected := max(min(l.protected, l.policy.protection.limit(l.budget), room-newest), 0)
	room -= protected
	older := max(min(share(olderShare, room), share(olderLeftShare, room-newest)), 0)
	filled := share(l.policy.fill, room)
	if l.keep > 0 {
		filled, older = min(filled, l.keep-l.person), min(older, share(olderShare, l.keep))
	}
	total := pins + protected + max(filled, newest+older)
	return target{total: min(total, limit), newest: newest, limit: limit}
}

func share(fraction float64, of int) int { return int(fraction * float64(of)) }
