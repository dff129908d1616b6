package stats

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
)

// measure returns the figures of one request.
func measure(record *turn.Record, prices pricing, caches bool) Figures {
	if record.IsPing() {
		f := Figures{Pings: 1}
		prices.chargeForwarded(&f)
		f[PingCost], f[BaselineCost] = f[Cost], 0
		f[PingTokens] = f[InputTokens] + f[OutputTokens]
		return f
	}
	f := Figures{
		Requests:       1,
		StoreFaults:    int64(record.StoreFaults),
		ArchiveMisses:  oneIf(record.ArchiveMissed),
		UpstreamFaults: oneIf(record.UpstreamFault),
	}
	f[classify(record)] = 1
	if record.History == nil {
		prices.chargeForwarded(&f)
		return f
	}
	f[Overridden] = oneIf(record.Overridden)
	f[OverBudget] = oneIf(record.MissedBudget())
	f[Recalls] = int64(record.Recalls)
	f[RecallMisses] = int64(record.RecallMisses)
	f[DurationMicros] = record.Duration.Microseconds()
	f[AddedMicros] = record.Added.Microseconds()
	newCosting(record, prices, caches && !record.Uncached).addTo(&f)

	// A client sends a failed request again, so these would count twice.
	if succeeded(record.Status) {
		f[Steps] = 1
		f[TokensIn] = int64(record.TokensIn)
		f[TokensSent] = int64(record.TokensSent)
		f[Compactions] = oneIf(record.Compacted)
		f[RepeatedCalls] = repeatedCalls(record.History)
	}
	return f
}

// classify returns TrimmedSteps, or the reason why the request is none.
func classify(record *turn.Record) Figure {
	switch {
	case record.Unmanaged != "":
		return max(Figure(slices.Index(figureNames[:], record.Unmanaged)), OtherRoute)
	case record.History == nil, !succeeded(record.Status):
		return Failed
	case record.TokensSent < record.TokensIn:
		return TrimmedSteps
	case record.Policy == turn.PolicyFull:
		return PolicyFull
	case record.OverBudget:
		return PinsTooLarge
	case record.Verdict.Cause == plan.NotYetPaying:
		return NotYetPaying
	default:
		return UnderBudget
	}
}

// repeatedCalls counts the calls in the newest unit that an earlier unit had
// made already. For an agent without tools, a message is its call.
func repeatedCalls(h *history.History) int64 {
	if len(h.Units) < 2 {
		return 0
	}
	type action struct {
		name, arguments string
		message         history.Sum
	}
	eachAction := func(messages []*history.Message, visit func(action)) {
		for _, m := range messages {
			if !h.HasCalls && m.Role == history.Model {
				visit(action{message: m.Sum})
			}
			for _, call := range m.Calls {
				visit(action{name: call.Name, arguments: call.Arguments})
			}
		}
	}
	start := h.Units[len(h.Units)-1].Start
	newest, repeated := map[action]int64{}, int64(0)
	lengths := map[int]bool{} // these spare hashing the arguments of most earlier calls
	eachAction(h.Messages[start:], func(a action) {
		newest[a]++
		lengths[len(a.arguments)] = true
	})
	eachAction(h.Messages[:start], func(a action) {
		if !lengths[len(a.arguments)] {
			return
		}
		if count, ok := newest[a]; ok {
			repeated += count
			delete(newest, a)
		}
	})
	return repeated
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
