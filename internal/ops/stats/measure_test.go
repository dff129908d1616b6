package stats

import (
	"slices"
	"testing"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/turn"
)

func TestEveryRequestIsTrimmedOrHasOneReason(t *testing.T) {
	for want, change := range map[Figure]func(*turn.Record){
		UnderBudget:   func(*turn.Record) {},
		TrimmedSteps:  func(r *turn.Record) { r.TokensSent, r.OverBudget = 10, true },
		PolicyFull:    func(r *turn.Record) { r.Policy, r.OverBudget = "full", true },
		PinsTooLarge:  func(r *turn.Record) { r.OverBudget = true },
		Failed:        func(r *turn.Record) { r.Status = 502 },
		OtherRoute:    func(r *turn.Record) { r.History, r.Unmanaged = nil, turn.OtherRoute },
		Upgraded:      func(r *turn.Record) { r.History, r.Unmanaged, r.Status = nil, turn.Upgrade, 101 },
		NotUnderstood: func(r *turn.Record) { r.History, r.Unmanaged = nil, turn.NotUnderstood },
		Signed:        func(r *turn.Record) { r.History, r.Unmanaged = nil, turn.Signed },
		HeldUpstream:  func(r *turn.Record) { r.History, r.Unmanaged = nil, turn.HeldUpstream },
	} {
		record := untouched("run", run(2))
		change(record)
		got := measureAtGuess(record, false)
		sum := got[TrimmedSteps]
		for _, count := range got[UnderBudget:] {
			sum += count
		}
		if got[want] != 1 || sum != 1 || want == PolicyFull && got[OverBudget] != 0 {
			t.Errorf("want only %s, got %v", want, Totals{"": got}.named())
		}
	}
}

func TestRepeatedCalls(t *testing.T) {
	unit := func(paths ...string) []*history.Message {
		var calls []history.Call
		for _, path := range paths {
			calls = append(calls, history.Call{ID: "same", Name: "read", Arguments: path})
		}
		return []*history.Message{message(history.Model, "", 10, calls...), message(history.Tool, "ok", 10)}
	}
	for _, tt := range []struct {
		name string
		h    *history.History
		want int64
	}{
		{"all new", historyOf(unit("a"), unit("b")), 0},
		{"two of three", historyOf(unit("a"), unit("b"), unit("a", "b", "c")), 2},
		{"an old repeat was counted in its own step", historyOf(unit("a"), unit("a"), unit("b")), 0},
		{"a third time counts once", historyOf(unit("a"), unit("a"), unit("a")), 1},
		{"an agent without tools", historyOf(opening("task"), units(0, 3), units(1, 1)), 1},
	} {
		if got := repeatedCalls(tt.h); got != tt.want {
			t.Errorf("%s: %d repeated calls, want %d", tt.name, got, tt.want)
		}
	}
}

func TestFiguresHaveDistinctNames(t *testing.T) {
	for figure, name := range figureNames {
		if name == "" || slices.Index(figureNames[:], name) != figure {
			t.Errorf("figure %d has the name %q", figure, name)
		}
	}
}

// measureAtGuess measures a request with no prices in the settings.
func measureAtGuess(record *turn.Record, caches bool) Figures {
	return measure(record, newPricing(&config.Config{}, record), caches)
}
