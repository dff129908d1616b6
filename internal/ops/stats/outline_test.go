package stats

import (
	"testing"

	"winnow/internal/history"
	"winnow/internal/testkit/storetest"
)

func TestAClientsOwnCompactionIsNoticed(t *testing.T) {
	system, summary := opening("")[:1], []*history.Message{message(history.User, "summary of the work", 500)}
	pruned := run(11).Messages
	for i := 7; i < 16; i += 2 {
		pruned[i] = message(history.User, "[cleared]", 5)
	}
	aside := historyOf([]*history.Message{message(history.Operator, "Write a title.", 20), message(history.User, "about this", 10)})
	for _, tt := range []struct {
		name string
		next []*history.History
		want int64
	}{
		{"a summary and the latest units", []*history.History{historyOf(system, summary, units(8, 3))}, 1},
		{"a summary alone", []*history.History{historyOf(system, summary)}, 1},
		{"the task, then a summary", []*history.History{historyOf(opening("task"), summary)}, 1},
		{"old results cleared", []*history.History{historyOf(pruned)}, 1},
		{"after the request for the summary", []*history.History{aside, historyOf(system, summary)}, 1},
		{"the next step", []*history.History{run(11)}, 0},
		{"a retry", []*history.History{run(10)}, 0},
		{"the task run again", []*history.History{run(0), run(1)}, 0},
		{"an edit halfway", []*history.History{historyOf(opening("task"), units(0, 4), units(50, 1))}, 0},
		{"a request on the side", []*history.History{aside, run(11)}, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRecorder(storetest.File(t))
			for _, h := range append([]*history.History{run(10)}, tt.next...) {
				r.Observe(untouched("run", h))
			}
			expect(t, totals(t, r), map[Figure]int64{ClientCompactions: tt.want})
		})
	}
}

func TestReplicasCountAClientsCompactionOnce(t *testing.T) {
	s := storetest.File(t)
	a, b := newRecorder(s), newRecorder(s)
	compacted := func(steps int) *history.History { return historyOf(opening("summary"), units(8, steps)) }
	for _, conversation := range []string{"one", "two"} {
		finish(t, a, untouched(conversation, run(9)))
		finish(t, b, untouched(conversation, run(10)))
		finish(t, a, untouched(conversation, compacted(3)))
		finish(t, b, untouched(conversation, compacted(4)))
	}
	flush(t, b)
	expect(t, totals(t, a), map[Figure]int64{ClientCompactions: 2})
	c, err := a.conversation(t.Context(), query{ref: ref("one")})
	if err != nil || c.Totals.Figures[ClientCompactions] != 1 || c.Steps[2].Figures.Figures[ClientCompactions] != 1 {
		t.Errorf("want one compaction, at the third step; got %d (%v)", c.Totals.Figures[ClientCompactions], err)
	}
}
