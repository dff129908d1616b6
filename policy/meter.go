package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
)

const (
	// A compaction is due once the text that it would remove has cost this many times the
	// compaction's price. The first waits longer, because many runs end soon after it. A
	// run that has already had a compaction is likely to go on.
	firstPayback = 1.5
	laterPayback = 0.5
	// When the person has just spoken, this share of that is enough: a finished
	// request takes little room, and a new one is likely to take many steps.
	paybackAtRequest = 0.5
	// Each compaction puts something out of view, so even a free one must remove
	// this share of what it keeps.
	leastRemoved = 0.25
)

// weigh reports whether a compaction is due in automatic mode, and notes why. It adds
// to t.spent what this step costs more than it would after a compaction.
func (t *Trigger) weigh(h *history.History, terms plan.Terms, last, cut plan.Cut) (due bool) {
	auto, newest := terms.Auto, h.Units[cut.Units-1].Tokens
	view, unchanged := t.ledger.expected(last.Units)
	reread := expectedReread(t.size - view)
	target := view + cut.Reserve + reread
	cached := max(h.Fixed+h.TotalsAt(0).Tokens, unchanged)
	if cut.First && terms.Offer == plan.ByTool && !auto.LateTools {
		cached = 0 // the recall tools come before everything
	}
	// A compaction pays for the rewrite, for what the model reads again, and for the
	// step that it takes to do so.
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

// cost prices a prompt of which the first tokens are in the cache.
func cost(prices plan.Prices, tokens, cached int) float64 {
	return prices.Model.Cost(models.Cached(float64(tokens)*prices.Ratio, float64(cached)*prices.Ratio).Lasting(prices.CacheTTL))
}
