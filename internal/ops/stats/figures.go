package stats

import "winnow/internal/turn"

// Money is counted in billionths.
const moneyScale = 1e9

// A Figure is one thing that is counted.
type Figure int

// The figures.
const (
	Requests       Figure = iota
	Steps                 // managed requests that were answered
	TrimmedSteps          // steps whose view was smaller than their history
	EstimatedSteps        // steps whose cost does not come from reported usage
	UnpricedCalls         // calls that the provider bills, and that are in no figure of money
	Overridden            // requests whose headers chose the policy or the budget
	OverBudget
	CacheHits // requests for which the upstream reported a read from its cache

	// By winnow's count.
	TokensIn
	TokensSent
	TokensHidden // the prompts of hidden rounds

	// By the upstream's count, over all rounds.
	InputTokens
	OutputTokens
	CacheReadTokens
	CacheWriteTokens
	RecallTokens // the input and output of hidden rounds
	PingTokens   // the input and output of pings

	// The same prompts, counted by each side.
	CountedByWinnow
	CountedByUpstream

	Compactions
	ClientCompactions
	Recalls
	RecallMisses
	RepeatedCalls

	OwnCalls // winnow's own model calls, for rules and facts
	OwnTokens
	Pings // that kept the provider's cache warm

	DurationMicros
	AddedMicros
	StoreFaults
	ArchiveMisses
	UpstreamFaults

	// Money, in billionths of a currency.
	Cost
	RecallCost // a part of Cost
	PingCost   // a part of Cost
	// RereadCost is the estimate for what the model fetched again after compactions.
	// It has been taken off BaselineCost, or in observe mode added to Cost.
	RereadCost
	OwnCost // no part of Cost
	BaselineCost

	// Why a request saved nothing. One that is no trimmed step has exactly one.
	UnderBudget
	NotYetPaying
	PolicyFull
	PinsTooLarge
	Failed
	OtherRoute
	Upgraded
	NotUnderstood
	HeldUpstream
	Signed

	figureCount
)

// figureNames are in stored data and in the API, so they never change.
var figureNames = [figureCount]string{
	Requests: "requests", Steps: "steps", TrimmedSteps: "trimmed_steps", EstimatedSteps: "estimated_steps", UnpricedCalls: "unpriced_calls",
	Overridden: "overridden", OverBudget: "over_budget", CacheHits: "cache_hits",
	TokensIn: "tokens_in", TokensSent: "tokens_sent", TokensHidden: "tokens_hidden",
	InputTokens: "input_tokens", OutputTokens: "output_tokens",
	CacheReadTokens: "cache_read_tokens", CacheWriteTokens: "cache_write_tokens", RecallTokens: "recall_tokens",
	CountedByWinnow: "counted_by_winnow", CountedByUpstream: "counted_by_upstream",
	Compactions: "compactions", ClientCompactions: "client_compactions",
	Recalls: "recalls", RecallMisses: "recall_misses", RepeatedCalls: "repeated_calls",
	OwnCalls: "own_calls", OwnTokens: "own_tokens", Pings: "pings", PingTokens: "ping_tokens", PingCost: "ping_cost", RereadCost: "reread_cost",
	DurationMicros: "duration_us", AddedMicros: "added_us",
	StoreFaults: "store_faults", ArchiveMisses: "archive_misses", UpstreamFaults: "upstream_faults",
	Cost: "cost", RecallCost: "recall_cost", OwnCost: "own_cost", BaselineCost: "estimated_baseline_cost",
	UnderBudget: "under_budget", NotYetPaying: "not_yet_paying", PolicyFull: "policy_full", PinsTooLarge: "pins_too_large", Failed: "failed",
	OtherRoute: turn.OtherRoute, Upgraded: turn.Upgrade, NotUnderstood: turn.NotUnderstood, HeldUpstream: turn.HeldUpstream, Signed: turn.Signed,
}

func (f Figure) String() string { return figureNames[f] }

// Figures are sums over some requests, priced in one currency. Being integers,
// they add up to the same totals in any order and on any number of replicas.
type Figures [figureCount]int64

// Value returns a figure, with money in whole units of the currency.
func (f *Figures) Value(figure Figure) float64 {
	if figure >= Cost && figure <= BaselineCost {
		return float64(f[figure]) / moneyScale
	}
	return float64(f[figure])
}

// Reason returns why one request saved nothing, or false if it was trimmed.
func (f *Figures) Reason() (Figure, bool) {
	for reason := UnderBudget; reason < figureCount; reason++ {
		if f[reason] > 0 {
			return reason, true
		}
	}
	return 0, false
}

func (f *Figures) add(other *Figures) {
	for i, value := range other {
		f[i] += value
	}
}

func (f *Figures) hasMoney() bool { return f[Cost]+f[OwnCost]+f[BaselineCost] > 0 }

func (f *Figures) saving() float64 { return float64(f[BaselineCost]-f[Cost]-f[OwnCost]) / moneyScale }
