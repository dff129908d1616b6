package policy

import (
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Cut returns the latest compaction, or the zero Cut if there has been none.
func (p *Policy) Cut(h *history.History, terms plan.Terms) plan.Cut {
	cut, _ := p.Decide(h, terms)
	return cut
}

// Decide is [Policy.Cut] with the verdict on the newest request. It walks the
// points where earlier requests ended and assumes that each compaction left
// exactly its target, so it runs no policy and needs no store.
//
// The view is the cut's plan followed by every later unit, whole.
func (p *Policy) Decide(h *history.History, terms plan.Terms) (plan.Cut, plan.Verdict) {
	var cut plan.Cut
	verdict, limit := plan.Verdict{Cause: plan.WithinBudget}, terms.Budget
	if terms.Auto != nil {
		verdict.Cause, limit = plan.LittleToRemove, min(limit, terms.Keep)
	}
	if p.selectUnits == nil {
		return cut, plan.Verdict{}
	}
	if h.Tokens() <= limit && Fits(h, terms) {
		return cut, verdict
	}
	ledger := p.newLedger(h, terms)
	meter := newMeter(h, terms)
	size, media := h.Prefix(0).Tokens(), mediaIn(h.Messages[:h.Head])
	extras := terms.Extras
	for u, unit := range h.Units {
		ledger.advance()
		unread := 0
		for ; len(extras) > 0 && extras[0].After <= u; extras = extras[1:] {
			size += extras[0].Tokens
			if extras[0].Mixed && extras[0].After == u {
				unread += extras[0].Tokens
			}
		}
		added := mediaIn(h.Messages[unit.Start:unit.End])
		size, media = size+unit.Tokens, media+added
		next := plan.Cut{Units: u + 1, Reserve: unread, First: cut.Units == 0}
		switch {
		case next.Units < terms.From.Units:
			continue
		case next.Units == terms.From.Units:
			next = terms.From
		case size > terms.Budget+terms.Leeway, terms.MaxMedia > 0 && media > terms.MaxMedia:
			next.Cause = plan.OverBudget
		case p.everyTurn && !next.First:
			next.Cause = plan.EveryTurn
		case terms.Auto == nil:
			continue
		default:
			var due bool
			verdict, due = meter.weigh(next, size, ledger.target(unread).total+unread)
			if !due {
				continue
			}
			next.Cause = verdict.Cause
		}
		if next != terms.From {
			terms.Leeway = 0
		}
		cut, meter.spent = next, 0
		size = ledger.target(cut.Reserve).total + unread
		media = min(media, max(mediaKept(terms.MaxMedia), added))
	}
	if cut.Units > 0 && cut.Units == len(h.Units) {
		verdict = plan.Verdict{Cause: cut.Cause}
	}
	return cut, verdict
}

// Fits reports whether a history meets the terms as it is.
func Fits(h *history.History, terms plan.Terms) bool {
	return h.Tokens() <= terms.Budget && (terms.MaxMedia == 0 || mediaIn(h.Messages) <= terms.MaxMedia)
}

func mediaIn(messages []*history.Message) (count int) {
	for _, m := range messages {
		count += len(m.Media)
	}
	return count
}
