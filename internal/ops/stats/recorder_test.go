package stats

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestAnOverriddenRequestIsInTheTotalsButNotTheExperiment(t *testing.T) {
	r := newRecorder(storetest.File(t))
	r.Observe(inArm("trimmed", untouched("mixed", run(1))))
	for _, conversation := range []string{"mixed", "all overridden"} {
		record := inArm("trimmed", untouched(conversation, run(2)))
		record.Overridden = true
		r.Observe(record)
	}
	arm := get[Experiments](t, r, "/api/experiments").Experiments[0].Arms[1]
	if arm.Conversations != 1 || measureOf(arm, "input_tokens").Total != 2000 {
		t.Errorf("arm = %+v, want only the first request", arm)
	}
	expect(t, totals(t, r), map[Figure]int64{Steps: 3, Overridden: 2})
}

func TestARefusedKeyLeavesNoConversation(t *testing.T) {
	r, record := newRecorder(storetest.File(t)), inArm("control", untouched("run", run(1)))
	record.Status, record.Rounds[0].Status = 401, 401
	r.Observe(record)
	expect(t, totals(t, r), map[Figure]int64{Failed: 1, Cost: 0})
	for to := range r.pending {
		if !strings.HasPrefix(to.table, store.SumTables+totalSeries) {
			t.Errorf("rows are waiting for %v", to)
		}
	}
}

func TestAConversationThatPausesIsStillOne(t *testing.T) {
	r, early := newRecorder(storetest.File(t)), inArm("control", untouched("run", run(1)))
	early.Start = early.Start.Add(-2 * tallyLife)
	finish(t, r, early)
	finish(t, r, inArm("control", untouched("run", run(2))))
	expectSteps(t, r, 2)
	if arm := get[Experiments](t, r, "/api/experiments").Experiments[0].Arms[0]; arm.Conversations != 1 {
		t.Errorf("%d conversations, want 1", arm.Conversations)
	}
}

// BenchmarkObserve measures what statistics add to a request.
func BenchmarkObserve(b *testing.B) {
	for _, steps := range []int{50, 500} {
		b.Run(fmt.Sprintf("%d messages", 2*steps), func(b *testing.B) {
			r, record := newRecorder(storetest.File(b)), inArm("trimmed", untouched("run", run(steps)))
			record.Plan = &plan.Plan{Fates: make([]plan.Fate, steps)}
			for i := 3; i < steps; i += 2 {
				record.Plan.Fates[i].Action = plan.Stub
			}
			for b.Loop() {
				r.Observe(record)
			}
		})
	}
}

func BenchmarkReportOn100000Conversations(b *testing.B) {
	r, h := newRecorder(storetest.File(b)), run(1)
	for i := range 100_000 {
		f := measureAtGuess(untouched("", h), true)
		row := encode(storedTally{Arm: r.config.Experiment.Arms[i%2].Name, Figures: Totals{"": f}})
		r.queue(place{table: r.table}, rowKey(ref(fmt.Sprint(i)), "tally"), time.Now(), constant(row))
		if (i+1)%10_000 != 0 {
			continue
		}
		if err := r.Flush(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if all, err := r.Experiments(b.Context(), ""); err != nil || all.Experiments[0].Arms[1].Conversations != 50_000 {
			b.Fatalf("the report lacks conversations (%v)", err)
		}
	}
}
