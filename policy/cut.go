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
