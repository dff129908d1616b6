package plan

import (
	"time"

	"winnow/internal/models"
)

// Prices say what a conversation's tokens cost.
type Prices struct {
	Model     models.Model
	Ratio     float64       // the upstream's tokens for each of winnow's
	CacheTTL  time.Duration // 0 if it is not known
	LateTools bool          // the recall tools follow the head, so adding them leaves it cached
}

// Auto is what automatic mode weighs beside the sizes of a history.
type Auto struct {
	Prices
	Uncached bool // the upstream's replies show that nothing is cached

	// Settled is the number of units in the latest request that is known to have been
	// served. Between Terms.From and that request there was no compaction, even if the
	// present prices would call for one.
	Settled int
	Pause   time.Duration // since the request before this one; 0 if that is not known
}

// A Cause is why a request compacted, or why it did not. Its values are stored,
// and shown to operators.
type Cause string

// Why a request compacted.
const (
	OverBudget   Cause = "budget"
	OverWindow   Cause = "window"
	Pays         Cause = "pays"
	CacheExpired Cause = "cache_expired"
	NoCache      Cause = "no_cache"
	ClientLimit  Cause = "client_limit"
	EveryTurn    Cause = "every_turn"
	ForRecall    Cause = "recall"
	Refused      Cause = "refused"
)

// Why a request did not compact.
const (
	WithinBudget   Cause = "within_budget"
	LittleToRemove Cause = "little_to_remove"
	NotYetPaying   Cause = "not_yet_paying"
)

// A Verdict is the trigger's decision on one request.
type Verdict struct {
	Cause Cause `json:"cause,omitempty"`
	// Progress goes with NotYetPaying. It rises from 0, and a compaction comes at 1.
	Progress float64 `json:"progress,omitempty"`
}
