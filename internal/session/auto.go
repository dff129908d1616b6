package session

import (
	"cmp"
	"time"

	"winnow/internal/history/plan"
	"winnow/internal/turn"
)

// maxMisses is how many replies in a row must miss the cache before winnow concludes
// that the upstream has none. One miss proves little, since providers lose a prompt
// now and then.
const maxMisses = 3

// auto returns the prices and the state of the provider's cache, from which the trigger
// works out whether a compaction saves money. It returns nil if only the budget decides
// when to compact.
func (v *View) auto() *plan.Auto {
	if v.settings.Keep == 0 {
		return nil
	}
	auto := &plan.Auto{
		Prices: plan.Prices{
			Model: v.settings.Model, Ratio: cmp.Or(v.settings.Ratio, max(v.entry.Seen, 1)),
			CacheTTL: v.cacheTTL(), LateTools: v.request.LateTools,
		},
		Uncached: v.Uncached(), Settled: v.entry.Cache.Units,
	}
	if AsksForSummary(v.h) {
		// The summary replaces this history, so no later step would earn back the cost of
		// a compaction. A compaction would also make the summary worse.
		auto.Settled = len(v.h.Units)
		return auto
	}
	auto.Pause = v.pause
	return auto
}

func (v *View) cacheTTL() time.Duration {
	return cmp.Or(v.settings.CacheTTL, max(v.request.CacheTTL, v.settings.Model.CacheTTL))
}

// measurePause works out how long the provider's cache has gone unused. It can do so
// only if the session s comes from the previous request. If s is older, another replica
// may have served a request since then, and so used the cache. The pause then stays
// unknown.
func (v *View) measurePause(s Session) {
	last, ttl := s.entry.Cache, v.cacheTTL()
	if last.Used == 0 || v.settings.Now.IsZero() || s.units < len(v.h.Units)-1 {
		return
	}
	since := func(milliseconds int64) time.Duration {
		return max(v.settings.Now.Sub(time.UnixMilli(milliseconds)), 1)
	}
	v.pause = since(max(last.Used, last.Warmed))
	if ttl > 0 && since(last.Used) > ttl {
		v.entry.Cache.Paused, v.Rescued = true, v.pause <= ttl
	}
}

// Uncached reports whether the upstream's replies have shown that it caches nothing.
func (v *View) Uncached() bool { return v.entry.Cache.Misses >= maxMisses }

// noteRequest saves this request's time and number of units in the entry's CacheState.
func (v *View) noteRequest() {
	cache := &v.entry.Cache
	cache.Units, cache.Used, cache.Warmed = 0, 0, 0
	if !v.settings.Now.IsZero() {
		cache.Used = v.settings.Now.UnixMilli()
	}
	if v.settings.Keep == 0 || v.h.Totals().Tokens < v.settings.Keep/2 || len(v.h.Units) == 0 {
		// Either prices play no part, or the history is too short for the next request to
		// save money by compacting. Cache.Units stays 0, because any other value would force
		// the journal to store the entry: see [Entry.reproducible].
		return
	}
	const surelyCached = 5 * time.Minute
	v.expectHit = v.pause > 0 && v.pause < min(cmp.Or(v.cacheTTL(), surelyCached), surelyCached)
	cache.Units = len(v.h.Units)
}

// LearnCache counts the replies that should have had a cache hit and did not. The
// argument "sent" is the size of the prompt, by winnow's count.
func (v *View) LearnCache(usage turn.Usage, sent int) {
	expected := v.expectHit && !v.Compacted
	// Only a request's first round can count as a miss.
	v.expectHit = false
	if !usage.Reported || usage.Input == 0 || v.entry.Cache.Units == 0 {
		return
	}
	repeated := float64(usage.Input) * (1 - float64(v.h.Units[len(v.h.Units)-1].Tokens)/float64(max(sent, 1)))
	switch {
	case usage.CacheRead > 0 && float64(usage.CacheRead) > repeated/2:
		v.entry.Cache.Misses = 0
	case expected:
		v.entry.Cache.Misses = min(v.entry.Cache.Misses+1, maxMisses)
	}
}

// Verdict returns why the request compacted, or why it did not.
func (v *View) Verdict() plan.Verdict {
	switch cause := v.entry.Cut.Cause; {
	case !v.Compacted && v.entry.Cut.Units > 0 && v.entry.Cut.Units == len(v.h.Units):
		return plan.Verdict{Cause: plan.LittleToRemove} // a plan was made, but it evicted nothing
	case !v.Compacted:
		return v.verdict
	case cause == plan.OverBudget && v.settings.Keep > 0 && v.settings.Model.Window > 0:
		return plan.Verdict{Cause: plan.OverWindow}
	default:
		return plan.Verdict{Cause: cmp.Or(cause, plan.OverBudget)}
	}
}
