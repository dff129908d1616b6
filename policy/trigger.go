package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A Trigger decides when a conversation compacts. It reads one unit at a time and never
// makes a plan. Under a fixed budget, it assumes that each compaction left exactly its
// target size. In automatic mode it estimates that size, and also weighs prices and the
// pause since the last request (see meter.go). So any replica can work out the same
// compactions from the same history and terms.
//
// The zero Trigger has read nothing. A Trigger is not safe for concurrent use.
type Trigger struct {
	basis  basis // what the fields below were worked out from
	ledger *ledger
	// units is how many units the trigger has read.
	units int

	// The field "size" counts the view's tokens, and the field "media" counts its images and
	// files. Both include the last unit that was read.
	size, media int
	// spent is the money spent since the last compaction on text that a compaction would
	// remove.
	spent   float64
	verdict plan.Verdict

	// afterExpiry is the size that the view would have if the provider's cache expired and the
	// next request compacted, plus the text that the model is expected to read again. It is 0
	// if such a compaction would remove too little to be made. See [Trigger.AfterExpiry].
	afterExpiry int

	// The field "seen" records where the model last saw each file, up to the latest compaction.
	seen lastSeen
}

// A basis holds all the inputs from which a trigger's state was worked out.
type basis struct {
	policy *Policy
	// digest identifies the units that were read.
	digest   uint64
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
// the verdict on the newest request. The view is that compaction's plan, followed by every
// later unit in full.
//
// If h extends the history that the trigger saw last, Decide reads only the new units.
// Otherwise it starts again from the first unit.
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

// The method "step" reads the next unit. It returns the new compaction if that unit causes
// one, and otherwise the previous compaction.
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

// AfterExpiry answers this question: if the provider's cache expired now and the next
// request therefore compacted, how many tokens would that request write to the cache? The
// result is the view's size after the compaction, plus the text that the model is expected
// to read again. It is infinite if a compaction would remove too little to be made.
func (t *Trigger) AfterExpiry() float64 {
	if t.afterExpiry == 0 {
		return math.Inf(1)
	}
	return float64(t.afterExpiry)
}

// unreadAt returns the tokens of recalled text that the model has not yet read at a
// compaction. Text is unread if the model recalled it and called the client's tools in the
// same reply. The model then gets the text with those tools' results, in the last unit
// before the compaction.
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
