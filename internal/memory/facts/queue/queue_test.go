package queue

import (
	"errors"
	"testing"
	"time"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

var (
	start = time.Date(2025, time.June, 1, 12, 0, 0, 0, time.UTC)
	one   = Target{Workspace: "w", Conversation: "one"}
	two   = Target{Workspace: "w", Conversation: "two"}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func claim(t *testing.T, q *Queue, after time.Duration, want bool) *Job {
	t.Helper()
	job, _, err := q.Claim(t.Context(), start.Add(after))
	if err != nil || (job != nil) != want {
		t.Fatalf("after %v, Claim = %+v, %v; want a job: %v", after, job, err, want)
	}
	return job
}

func TestTheLimitCoversAllReplicas(t *testing.T) {
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		a, b := New(kept, 1), New(kept, 1)
		must(t, a.Admit(t.Context(), one, start))
		must(t, b.Admit(t.Context(), one, start))
		if err := b.Admit(t.Context(), two, start); !errors.Is(err, ErrFull) {
			t.Fatalf("Admit = %v, want ErrFull", err)
		}
		must(t, a.Finish(t.Context(), claim(t, a, 0, true), false))
		must(t, b.Admit(t.Context(), two, start))
	})
}

func TestACrashedWorkersJobPassesOn(t *testing.T) {
	kept := storetest.File(t)
	a, b := New(kept, 1), New(kept, 1)
	must(t, a.Admit(t.Context(), one, start))
	held := claim(t, a, 0, true)
	must(t, a.Renew(t.Context(), held, start.Add(time.Second)))
	claim(t, b, Lease, false)
	claim(t, b, Lease+time.Second, true)
	if err := a.Finish(t.Context(), held, false); !errors.Is(err, ErrLost) {
		t.Errorf("the first worker's Finish = %v, want ErrLost", err)
	}
}

func TestWorkPushedDuringALeaseIsKept(t *testing.T) {
	q := New(storetest.File(t), 1)
	must(t, q.Push(t.Context(), one, start, start.Add(time.Minute)))
	held := claim(t, q, 0, true)
	must(t, q.Push(t.Context(), one, start, start.Add(time.Hour)))
	claim(t, q, 0, false)
	must(t, q.Finish(t.Context(), held, false))
	must(t, q.Finish(t.Context(), claim(t, q, 0, true), true))
	claim(t, q, time.Minute, false)
	must(t, q.Finish(t.Context(), claim(t, q, time.Hour, true), false))
	claim(t, q, 2*time.Hour, false)
}
