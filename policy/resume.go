package policy

import (
	"slices"
	"sync/atomic"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A bookmark is the ledger of a policy's last compaction, and what that ledger depends on.
type bookmark struct {
	ledger *ledger
	basis  basis
}

// Resuming returns a copy of the policy for a caller that plans one run's compactions in
// order, as replay does. The copy makes the same plans, but at each compaction it reads only
// the units that are new since the previous compaction. It keeps the last history in memory.
func (p *Policy) Resuming() *Policy {
	resuming := *p
	resuming.last = new(atomic.Pointer[bookmark])
	return &resuming
}

// resume returns the last compaction's ledger if h begins with the units that the ledger has
// read. Otherwise it returns a new ledger.
func (p *Policy) resume(h *history.History, terms plan.Terms) *ledger {
	if p.last != nil {
		if b := p.last.Swap(nil); b != nil && b.ledger.units <= len(h.Units) && b.basis == b.ledger.basisIn(h, terms) {
			b.ledger.follow(h, terms)
			return b.ledger
		}
	}
	return p.newLedger(h, terms)
}

// remember saves a ledger for the next compaction.
func (p *Policy) remember(l *ledger) {
	if p.last != nil {
		p.last.Store(&bookmark{l, l.basisIn(l.h, l.terms)})
	}
}

func (l *ledger) basisIn(h *history.History, terms plan.Terms) basis {
	return l.policy.basisOf(h, l.units, plan.Terms{Budget: terms.Budget, Keep: terms.Keep, Offer: terms.Offer})
}

// forDraft returns a copy of the outline, which a draft may shorten without changing the
// ledger's outline.
func (o *outline) forDraft() *outline {
	copied := *o
	copied.tasks, copied.held = slices.Clone(o.tasks), slices.Clone(o.held)
	return &copied
}
