package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A Trigger decides when a conversation compacts. It takes in one unit at a time,
// and goes by sizes alone: it assumes that each compaction left exactly its
// target. So it runs no policy, and any replica can work out the same
// compactions from the same history.
//
// The zero Trigger has taken in nothing. A Trigger is not safe for concurrent use.
type Trigger struct {
	basis  basis // what the fields below were worked out from
	ledger *ledger
	units  int // taken in so far

	size, media int     // of the view after the last of them
	spent       float64 // since the last compaction, on text that a compaction would remove
	verdict     plan.Verdict

	afterExpiry int // see [Trigger.AfterExpiry]; 0 if a compaction would not follow

	seen lastSeen // up to the latest cut
}

// A basis is all that a trigger's state depends on.
type basis struct {
	policy   *Policy
	digest   uint64 // of the units taken in
	fixed    int
	hasCalls bool
	extras   int // the tokens of the hidden rounds among those units

	budget, keep, maxMedia int
	offer                  plan.Offer
	cut                    plan.Cut
	prices                 plan.Prices
}

func (p *Policy) basisOf(h *history.History, units int, terms plan.Terms) basis {
	b := basis{
		policy: p, digest: h.TotalsAt(units).Digest, fixed: h.Fixed, hasCalls: h.HasCalls,
		budget: terms.Budget, keep: terms.Keep, maxMedia: terms.MaxMedia, offer: terms.Offer, cut: terms.From,
	}
	for _, extra := range terms.Extras {
		if extra.After < units {
			b.extras += extra.Tokens
		}
	}
	if terms.Auto != nil {
		b.prices = terms.Auto.Prices
	}
	return b
}

// Decide returns the latest compaction, or the zero Cut if there has been none, and
// the verdict on the newest request. The view is that cut's plan followed by
// every later unit, whole.
//
// If the history goes on from the one that the trigger saw last, only the new
// units are read. Otherwise the trigger starts again from the first unit.
func (p *Policy) Decide(t *Trigger, h *history.History, terms plan.Terms) (plan.Cut, plan.Verdict) {
	if !p.Evicts() {
		return plan.Cut{}, plan.Verdict{}
	}
	resting, smallEnough := plan.Verdict{Cause: plan.WithinBudget}, Fits(h, terms)
	if terms.Auto != nil {
		resting.Cause, smallEnough = plan.LittleToRemove, smallEnough && h.Tokens() <= terms.Keep
	}
	if smallEnough {
		return plan.Cut{}, resting
	}

	cut := terms.From
	if t.ledger != nil && t.units < len(h.Units) && t.basis == p.basisOf(h, t.units, terms) {
		t.ledger.follow(h, terms)
	} else {
		cut = plan.Cut{}
		*t = Trigger{ledger: p.newLedger(h, terms), size: h.Prefix(0).Tokens(), media: h.TotalsAt(0).Media, verdict: resting}
	}
	for t.units < len(h.Units) {
		cut = p.step(t, h, terms, cut)
	}
	terms.From = cut
	t.basis = p.basisOf(h, t.units, terms)
	t.ledger.h = nil // a waiting conversation must not keep its text in memory
	if cut.Units > 0 && cut.Units == len(h.Units) {
		return cut, plan.Verdict{Cause: cut.Cause}
	}
	return cut, t.verdict
}

// step takes in the next unit, and returns the latest compaction after it.
func (p *Policy) step(t *Trigger, h *history.History, terms plan.Terms, last plan.Cut) plan.Cut {
	t.ledger.advance()
	next := plan.Cut{Units: t.units + 1, First: last.Units == 0}
	next.Reserve = unreadAt(terms, next)
	for _, extra := range terms.Extras {
		if extra.After == t.units {
			t.size += extra.Tokens
		}
	}
	newMedia := h.TotalsAt(t.units+1).Media - h.TotalsAt(t.units).Media
	t.size += h.Units[t.units].Tokens
	t.media += newMedia
	t.units++

	switch {
	case next.Units < terms.From.Units:
		return last
	case next.Units == terms.From.Units:
		next = terms.From
	case t.size > terms.Budget && !terms.Measured, terms.MaxMedia > 0 && t.media > terms.MaxMedia:
		next.Cause = plan.OverBudget
	case p.everyTurn && !next.First:
		next.Cause = plan.EveryTurn
	case terms.Auto == nil || !t.weigh(h, terms, last, next):
		return last
	default:
		next.Cause = t.verdict.Cause
	}
	left := t.ledger.target(next.Reserve).total
	if terms.Auto != nil {
		left, _ = t.ledger.expected(last.Units)
	}
	if next != terms.From {
		next.Removed = max(t.size-left, 0)
	}
	t.afterExpiry = 0
	t.size, t.spent = left+unreadAt(terms, next), 0
	t.media = min(t.media, max(mediaKept(terms.MaxMedia), newMedia))
	return next
}

// AfterExpiry returns the tokens that the next request would write to the cache if
// that had expired, where a compaction would make them fewer. Otherwise it is infinite.
func (t *Trigger) AfterExpiry() float64 {
	if t.afterExpiry == 0 {
		return math.Inf(1)
	}
	return float64(t.afterExpiry)
}

// unreadAt returns the tokens of the hidden rounds that the model has not yet read at
// a cut. It recalled and called the client's tools in one reply, so the recalled text
// comes with those results, in the last unit before the cut.
func unreadAt(terms plan.Terms, cut plan.Cut) (tokens int) {
	for _, extra := range terms.Extras {
		if extra.Mixed && extra.After == cut.Units-1 {
			tokens += extra.Tokens
		}
	}
	return tokens
}

// Evicts reports whether the policy ever leaves anything out.
func (p *Policy) Evicts() bool { return p.selectUnits != nil }

// Fits reports whether a history meets the terms as it is.
func Fits(h *history.History, terms plan.Terms) bool {
	return h.Tokens() <= terms.Budget && (terms.MaxMedia == 0 || h.Totals().Media <= terms.MaxMedia)
}
