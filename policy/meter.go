package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
)

const (
	// A compaction is due once the text that it would remove has cost this many
	// times its price. Nobody knows how long a run will go on, but one that has
	// lasted is likely to last.
	payback = 2.0
	// Each compaction puts something out of view, so even a free one must remove
	// this share of what it keeps.
	leastRemoved = 0.5
)

// A meter follows what it costs not to compact.
type meter struct {
	h       *history.History
	terms   plan.Terms
	opening int     // the tokens that no plan changes
	spent   float64 // since the last compaction, on text that one would remove
}

func newMeter(h *history.History, terms plan.Terms) *meter {
	return &meter{h: h, terms: terms, opening: h.Prefix(0).Tokens()}
}

// weigh takes in the request that ends at a possible cut, which would shrink the
// view from size to target. It reports whether that cut is due.
func (m *meter) weigh(cut plan.Cut, size, target int) (plan.Verdict, bool) {
	auto, newest := m.terms.Auto, m.h.Units[cut.Units-1].Tokens
	cached := m.opening
	if cut.First && m.terms.Offer == plan.ByTool && !auto.LateTools {
		cached = 0 // the recall tools come before everything
	}
	compacted := m.cost(target, target-newest)
	price := m.cost(target, min(cached, target-newest)) - compacted
	m.spent += max(m.cost(size, size-newest)-compacted, 0)

	open := cut.Units > auto.Settled
	switch {
	case float64(size-target) < leastRemoved*float64(min(m.terms.Keep, m.terms.Budget)):
		return plan.Verdict{Cause: plan.LittleToRemove}, false
	case cut.Units == len(m.h.Units) && auto.CacheTTL > 0 && auto.Pause > auto.CacheTTL:
		return plan.Verdict{Cause: plan.CacheExpired}, true
	case m.spent == 0: // the model is free
		return plan.Verdict{Cause: plan.NotYetPaying}, false
	case open && (auto.Uncached || price <= 0):
		return plan.Verdict{Cause: plan.NoCache}, true
	case open && m.spent >= payback*price:
		return plan.Verdict{Cause: plan.Pays}, true
	case open && auto.Model.ClientLimit > 0 && float64(size)*auto.Ratio > float64(auto.Model.ClientLimit):
		return plan.Verdict{Cause: plan.ClientLimit}, true
	case m.spent >= payback*price:
		return plan.Verdict{Cause: plan.NotYetPaying, Progress: 1}, false
	default:
		return plan.Verdict{Cause: plan.NotYetPaying, Progress: math.Floor(100*m.spent/(payback*price)) / 100}, false
	}
}

// cost prices a prompt of which the first tokens are in the cache.
func (m *meter) cost(tokens, cached int) float64 {
	auto := m.terms.Auto
	return auto.Model.Cost(models.Cached(float64(tokens)*auto.Ratio, float64(cached)*auto.Ratio).Lasting(auto.CacheTTL))
}
