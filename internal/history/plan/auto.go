package plan

import (
	"time"

	"winnow/internal/models"
)

// Prices say what a conversation's tokens cost.
type Prices struct {
	Model models.Model
	// Ratio is how many tokens the upstream counts for each token that winnow counts.
	Ratio float64
	// CacheTTL is how long the upstream caches a prompt, or 0 if that is not known.
	CacheTTL time.Duration
	// LateTools means that the recall tools are declared after the history's head, so the head
	// stays cached when they are added.
	LateTools bool
}

// Auto holds what automatic mode needs to know, apart from the sizes in a history.
type Auto struct {
	Prices
	Uncached bool // the upstream's replies show that nothing is cached

	// Settled is the number of units in the latest request that winnow is known to have
	// served. There was no compaction between Terms.From and that request, even if today's
	// prices would call for one.
	Settled int
	// Pause is the time since the previous request, or 0 if that is not known.
	Pause time.Duration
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
	// Progress is set if Cause is NotYetPaying. It rises from 0, and a compaction is due at 1.
	Progress float64 `json:"progress,omitempty"`
}
