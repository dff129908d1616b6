package stats

import (
	"math"
	"testing"

	"winnow/internal/history/plan"
	"winnow/internal/turn"
)

// Each history is 11,000 tokens: 1,000 of opening, and 1,000 new in this step.
// Costs are in millionths: input 1, cache read 0.1, cache write 1.25, output 4.
func TestCostWithAndWithoutWinnow(t *testing.T) {
	round := func(sent, input, read, write int) turn.Round {
		return turn.Round{Sent: sent, Status: 200, Usage: turn.Usage{Reported: true, Input: input, CacheRead: read, CacheWrite: write, Output: 10}}
	}
	hidden := func(r turn.Round) turn.Round {
		r.Kind = turn.RecallRound
		return r
	}
	const compacted, noCache, observed, failed, early = 1, 2, 4, 8, 16
	for _, tt := range []struct {
		name           string
		view, how      int
		rounds         []turn.Round
		cost, baseline float64
		estimated      int64
	}{
		{"untouched saves exactly nothing", 11000, 0, []turn.Round{round(11000, 12000, 9984, 0)}, 998.4 + 2016 + 40, 998.4 + 2016 + 40, 0},
		{"a warm cache saves a tenth a token", 5000, 0, []turn.Round{round(5000, 5000, 4000, 0)}, 400 + 1000 + 40, 1000 + 1000 + 40, 0},
		{"a cache's block size is no saving", 5000, 0, []turn.Round{round(5000, 5000, 3968, 0)}, 396.8 + 1032 + 40, 996.8 + 1032 + 40, 0},
		{"writes are priced on both sides", 5000, 0, []turn.Round{round(5000, 5000, 4000, 1000)}, 400 + 1250 + 40, 1000 + 1250 + 40, 0},
		{"an expired cache is cold on both sides", 5000, 0, []turn.Round{round(5000, 5000, 896, 0)}, 89.6 + 4104 + 40, 89.6 + 10104 + 40, 0},
		{"a compaction costs more than it saves", 5000, compacted, []turn.Round{round(5000, 5000, 0, 5000)}, 6250 + 40, 1000 + 1250 + 40, 0},
		{"unless the upstream has no cache", 5000, compacted | noCache, []turn.Round{round(5000, 5000, 0, 0)}, 5000 + 40, 11000 + 40, 0},
		{"the baseline is in the upstream's tokens", 5000, noCache, []turn.Round{round(5000, 20000, 0, 0)}, 20000 + 40, 44000 + 40, 0},
		{"hidden rounds are paid for", 5600, 0, []turn.Round{hidden(round(5000, 5000, 4000, 0)), round(5600, 5600, 5000, 0)}, 1440 + 1140, 2040, 0},
		{"a refused round is free", 5000, noCache, []turn.Round{{Sent: 11000, Status: 400}, round(5000, 5000, 0, 0)}, 5040, 11040, 0},
		{"a failure after a recall is all loss", 5600, failed, []turn.Round{hidden(round(5000, 5000, 4000, 0)), {Sent: 5600, Status: 429}}, 1440, 0, 0},
		{"a client that hangs up pays either way", 11000, failed, []turn.Round{round(11000, 11000, 0, 0)}, 11040, 11040, 0},
		{"no usage: both sides have a cache", 5000, noCache, []turn.Round{{Sent: 5000, Status: 200}}, 400 + 1250 + 200, 1000 + 1250 + 200, 1},
		{"a usage of zero is no usage", 5000, 0, []turn.Round{{Sent: 5000, Status: 200, Usage: turn.Usage{Reported: true}}}, 1850, 2450, 1},
		{"no usage at a compaction", 5000, compacted, []turn.Round{{Sent: 5000, Status: 200}}, 100 + 5000 + 200, 1000 + 1250 + 200, 1},
		{"cached tokens reported apart", 5000, 0, []turn.Round{round(5000, 1000, 4000, 0)}, 1440, 2040, 0},
		{"observed", 5000, observed, []turn.Round{round(11000, 11000, 10000, 0)}, 1440, 2040, 1},
		{"observed compaction", 5000, observed | compacted, []turn.Round{round(11000, 11000, 10000, 0)}, 100 + 4000 + 40, 2040, 1},
		{"the first compaction adds tools", 5000, observed | compacted | early, []turn.Round{round(11000, 11000, 10000, 0)}, 5040, 2040, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			record := untouched("run", run(10))
			record.Rounds, record.TokensSent = tt.rounds, tt.view
			record.Compacted, record.Observed = tt.how&compacted != 0, tt.how&observed != 0
			if tt.view != record.TokensIn {
				record.Plan = &plan.Plan{Offer: plan.ByTool}
			}
			if tt.how&failed != 0 {
				record.Status = 429
			}
			if tt.how&early != 0 {
				record.FirstCut = true
			}
			got := measureAtGuess(record, tt.how&noCache == 0)
			expect(t, &got, map[Figure]int64{
				Cost: int64(math.Round(tt.cost * 1000)), BaselineCost: int64(math.Round(tt.baseline * 1000)), EstimatedSteps: tt.estimated,
			})
		})
	}
}

func TestAbsurdUsageLeavesFiguresSane(t *testing.T) {
	for _, tokens := range []int{-5, math.MaxInt, math.MinInt} {
		record := untouched("run", run(10))
		record.TokensSent, record.Plan = 5000, &plan.Plan{}
		record.Rounds = []turn.Round{{Sent: 5000, Status: 200, Usage: turn.Usage{Reported: true, Input: tokens, Output: tokens, CacheRead: tokens, CacheWrite: 7}}}
		for figure, value := range measureAtGuess(record, true) {
			if value < 0 {
				t.Errorf("usage %d makes %s %d", tokens, Figure(figure), value)
			}
		}
	}
}
