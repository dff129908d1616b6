package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
)

const (
	// Text that a compaction would remove costs money at every step. A compaction is due once
	// that cost adds up to a multiple of the compaction's own price. The multiple is
	// firstPayback for the first compaction, and laterPayback afterwards. The first compaction
	// waits longer, because many runs end before it would pay off. A run that has already had
	// a compaction is likely to go on.
	firstPayback = 1.5
	laterPayback = 0.5
	// When the person has just made a new request, firstPayback or laterPayback is multiplied
	// by paybackAtRequest, so the compaction comes sooner. That is a good moment to compact:
	// the finished task shrinks to very little, and the new task is likely to take many steps.
	paybackAtRequest = 0.5
	// Every compaction hides something from the model. So even a compaction that costs nothing
	// must remove at least this share of the setting "keep". If the hard limit on a view
	// (Terms.Budget) is less than "keep", the share is taken of that limit.
	leastRemoved = 0.25
)

// weigh reports whether a compaction is due in automatic mode, and puts the reason in
// t.verdict. It also adds to t.spent the amount that a compaction would have saved at this
// step.
func (t *Trigger) weigh(h *history.History, terms plan.Terms, last, cut plan.Cut) (due bool) {
	auto, newest := terms.Auto, h.Units[cut.Units-1].Tokens
	view, unchanged := t.ledger.expected(last.Units)
	reread := expectedReread(t.size - view)
	target := view + cut.Reserve + reread
	cached := max(h.Fixed+h.TotalsAt(0).Tokens, unchanged)
	if cut.First && terms.Offer == plan.ByTool && !auto.LateTools {
		// Adding the recall tools changes the very start of the prompt, so nothing stays cached.
		cached = 0
	}
	// A compaction's price has three parts: writing the new view to the cache, the text that
	// the model reads again, and the extra step in which the model reads it.
	compacted := cost(auto.Prices, target, target-newest)
	price := cost(auto.Prices, target, min(cached, view-newest)) - compacted + extraSteps(reread)*cost(auto.Prices, view, view)
	t.spent += max(cost(auto.Prices, t.size, t.size-newest)-compacted, 0)

	worthwhile := float64(t.size-target) >= leastRemoved*float64(min(terms.Keep, terms.Budget))
	t.afterExpiry = 0
	if worthwhile {
		t.afterExpiry = target
	}
	price *= payback(h, cut)
	open := cut.Units > auto.Settled
	t.verdict = plan.Verdict{Cause: plan.NotYetPaying}
	switch {
	case !worthwhile:
		t.verdict.Cause = plan.LittleToRemove
		return false
	case cut.Units == len(h.Units) && auto.CacheTTL > 0 && auto.Pause > auto.CacheTTL:
		t.verdict.Cause = plan.CacheExpired
	case t.spent == 0: // the model is free
		return false
	case open && (auto.Uncached || price <= 0):
		t.verdict.Cause = plan.NoCache
	case open && t.spent >= price:
		t.verdict.Cause = plan.Pays
	case open && auto.Model.ClientLimit > 0 && float64(t.size)*auto.Ratio > float64(auto.Model.ClientLimit):
		t.verdict.Cause = plan.ClientLimit
	default:
		t.verdict.Progress = min(math.Floor(100*t.spent/max(price, 0))/100, 1)
		return false
	}
	return true
}

func payback(h *history.History, cut plan.Cut) float64 {
	times := laterPayback
	if cut.First {
		times = firstPayback
	}
	if h.HasCalls && h.Person(h.End(cut.Units)-1) {
		times *= paybackAtRequest
	}
	return times
}

// cost returns the price of a prompt, given its size and how many of its leading tokens are
// cached.
func cost(prices plan.Prices, tokens, cached int) float64 {
	return prices.Model.Cost(models.Cached(float64(tokens)*prices.Ratio, float64(cached)*prices.Ratio).Lasting(prices.CacheTTL))
}
