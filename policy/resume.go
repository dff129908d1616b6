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

// Resuming returns the policy for a caller that plans one run's compactions in order, as
// replay does. It makes the same plans, but each compaction reads only the units since
// the one before. It keeps the last history in memory.
func (p *Policy) Resuming() *Policy {
	resuming := *p
	resuming.last = new(atomic.Pointer[bookmark])
	return &resuming
}

// resume returns the last compaction's ledger if that has read a beginning of h, and
// otherwise a new one.
func (p *Policy) resume(h *history.History, terms plan.Terms) *ledger {
	if p.last != nil {
		if b := p.last.Swap(nil); b != nil && b.ledger.units <= len(h.Units) && b.basis == b.ledger.basisIn(h, terms) {
			b.ledger.follow(h, terms)
			return b.ledger
		}
	}
	return p.newLedger(h, terms)
}

// remember leaves a ledger for the next compaction.
func (p *Policy) remember(l *ledger) {
	if p.last != nil {
		p.last.Store(&bookmark{l, l.basisIn(l.h, l.terms)})
	}
}

func (l *ledger) basisIn(h *history.History, terms plan.Terms) basis {
	return l.policy.basisOf(h, l.units, plan.Terms{Budget: terms.Budget, Keep: terms.Keep, Offer: terms.Offer})
}

// forDraft returns a copy that a draft may squeeze, while the ledger keeps the original.
func (o *outline) forDraft() *outline {
	copied := *o
	copied.chapters, copied.held = slices.Clone(o.chapters), slices.Clone(o.held)
	return &copied
}
