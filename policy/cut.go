package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Cut returns the latest compaction, or the zero Cut if the history fits. It
// walks the points where earlier requests ended and assumes that each
// compaction left exactly its target, so it runs no policy and needs no store.
//
// The view is the cut's plan followed by every later unit, whole.
func (p *Policy) Cut(h *history.History, terms plan.Terms) plan.Cut {
	if p.selectUnits == nil || h.Tokens() <= terms.Budget {
		return plan.Cut{}
	}
	var cut plan.Cut
	ledger := p.newLedger(h, terms)
	size := h.Prefix(0).Tokens()
	extras := terms.Extras
	for u, unit := range h.Units {
		ledger.advance()
		unread := 0
		for ; len(extras) > 0 && extras[0].After <= u; extras = extras[1:] {
			if size += extras[0].Tokens; extras[0].Mixed && extras[0].After == u {
				unread += extras[0].Tokens
			}
		}
		size += unit.Tokens
		switch point := u + 1; {
		case point < terms.From.Units:
			continue
		case point == terms.From.Units:
			cut = terms.From
		case size > terms.Budget || p.everyTurn && cut.Units > 0:
			cut = plan.Cut{Units: point, Reserve: unread}
		default:
			continue
		}
		size = ledger.target(cut.Reserve).total + unread
	}
	return cut
}

// A newest unit that takes more than the fill would leave nothing else in view.
// So beside it there is room for this share of all the room, or of what it
// leaves, whichever is less.
const (
	besideShare     = 0.3
	besideLeftShare = 0.6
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
	units  int // taken in so far

	pinned    int // fixed costs, the head, the operator's messages, units that the format pins
	person    int // the unit with the person's latest words, unless it is the newest
	protected int
	// Notices are not counted but bounded, so those figures may be this much too high.
	pinnedDoubt, personDoubt int

	// The newest unit.
	whole, least, doubt, protectable int
	hasPin, hasPerson                bool
}

func (p *Policy) newLedger(h *history.History, terms plan.Terms) *ledger {
	return &ledger{policy: p, h: h, budget: terms.Budget, pinned: h.Prefix(0).Tokens() + offerTokens(h, terms.Offer)}
}

func (l *ledger) advance() {
	l.protected += l.protectable
	if l.hasPin {
		l.pinned, l.pinnedDoubt = l.pinned+l.least, l.pinnedDoubt+l.doubt
	} else if l.hasPerson {
		l.person, l.personDoubt = l.least, l.doubt
	}
	l.whole, l.least, l.doubt, l.hasPin, l.hasPerson = 0, 0, 0, false, false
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
			l.least += min(m.Tokens, framing(m)+maxNoticeTokens)
			l.doubt += maxNoticeTokens
		} else {
			l.least += m.Tokens
		}
	}
	if l.hasPerson {
		l.person, l.personDoubt = 0, 0
	}
	l.protectable = 0
	for _, i := range l.policy.protection.results(l.h, l.units) {
		l.protectable += l.h.Messages[i].Tokens
	}
	if l.protectable > 0 {
		l.protectable += l.least
	}
	l.units++
}

func (l *ledger) target(reserve int) target {
	limit := l.budget - reserve
	pins := l.pinned + l.person
	room := max(limit-pins, 0)
	newest := l.whole
	if newest > room {
		if newest <= room+l.pinnedDoubt+l.personDoubt {
			return target{total: limit, newest: room, limit: limit} // it may fit whole after all
		}
		newest = max(l.least, share(min(l.policy.fill, 1-besideShare), room))
	}
	protected := max(min(l.protected, l.policy.protection.limit(l.budget), room-newest), 0)
	room -= protected
	beside := max(min(share(besideShare, room), share(besideLeftShare, room-newest)), 0)
	total := pins + protected + max(share(l.policy.fill, room), newest+beside)
	return target{total: min(total, limit), newest: newest, limit: limit}
}

func share(fraction float64, of int) int { return int(fraction * float64(of)) }
