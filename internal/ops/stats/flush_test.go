package stats

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

// An unreliable store fails half of its writes: unsent, lost on the way there,
// lost on the way back, or stuck until the next write.
type unreliable struct {
	store.Store
	mu     sync.Mutex
	random *rand.Rand // nil once it is mended
	stuck  func() error
}

func (u *unreliable) attempt(write func() error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stuck != nil {
		_, u.stuck = u.stuck(), nil
	}
	if u.random == nil {
		return write()
	}
	switch u.random.IntN(8) {
	case 0:
		return store.ErrUnavailable
	case 1:
		return context.DeadlineExceeded
	case 2:
		return errors.Join(write(), context.DeadlineExceeded)
	case 3:
		u.stuck = write
		return context.DeadlineExceeded
	default:
		return write()
	}
}

func (u *unreliable) SaveStep(ctx context.Context, ref store.Ref, step store.EncodedStep, _ ...store.Note) error {
	return u.attempt(func() error { return u.Store.SaveStep(context.WithoutCancel(ctx), ref, step) })
}

func (u *unreliable) PutNotes(ctx context.Context, notes ...store.Note) error {
	return u.attempt(func() error { return u.Store.PutNotes(context.WithoutCancel(ctx), notes...) })
}

func (u *unreliable) Write(ctx context.Context, table string, expect *store.Version, rows ...store.Row) (store.Version, error) {
	return store.Version{}, u.attempt(func() error {
		_, err := u.Store.Write(context.WithoutCancel(ctx), table, expect, rows...)
		return err
	})
}

// expectSteps checks the totals, the experiment and the conversation "run".
func expectSteps(t *testing.T, r *Recorder, want int) {
	t.Helper()
	all, err := r.Experiments(t.Context(), "first")
	c, err2 := r.conversation(t.Context(), query{ref: ref("run")})
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	got := [...]int{int(totals(t, r)[Steps]), int(measureOf(all.Experiments[0].Arms[0], "steps").Total), int(c.Totals.Figures[Steps]), len(c.Steps)}
	if got != [...]int{want, want, want, want} {
		t.Fatalf("steps in the totals, the experiment, the tallies and the list = %v, want %d", got, want)
	}
}

func TestFailedWritesLoseNothingAndCountNothingTwice(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s store.Store) {
		const steps = 80
		flaky := &unreliable{Store: s, random: rand.New(rand.NewPCG(1, 1))}
		r := newRecorder(flaky)
		for i := range steps {
			finish(t, r, inArm("control", untouched("run", run(1))))
			_ = r.Flush(t.Context())
			expect(t, totals(t, r), map[Figure]int64{Steps: int64(i + 1)})
		}
		if r.Faults() == 0 {
			t.Error("no fault was counted")
		}
		flaky.random = nil
		flush(t, r)
		expectSteps(t, newRecorder(s), steps)
	})
}

func TestReplicasAddUpAndCloseStoresTheRest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s store.Store) {
		var replicas sync.WaitGroup
		for range 3 {
			replicas.Go(func() {
				r := newRecorder(s)
				r.Start()
				var requests sync.WaitGroup
				for i := range 40 {
					requests.Go(func() {
						finish(t, r, inArm("control", untouched("run", run(i))))
						if i%10 == 0 {
							_ = r.Flush(t.Context())
						}
					})
				}
				requests.Wait()
				if err := r.Close(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		replicas.Wait()
		expectSteps(t, newRecorder(s), 120)
	})
}

func TestTheSummaryOutlivesTheStoreAndSaysSo(t *testing.T) {
	faulty := storetest.NewFaulty(storetest.File(t))
	r := newRecorder(faulty)
	faulty.Fail()
	r.Observe(untouched("run", run(1)))
	if faulty.Calls() != 0 {
		t.Error("a request waited for the store")
	}
	got := get[struct {
		Live    struct{ Steps int }
		Warning string
	}](t, r, "/api/stats")
	if got.Live.Steps != 1 || !strings.Contains(got.Warning, "did not answer") {
		t.Errorf("got %+v, want one step and a warning", got)
	}
	if w := call(r, "GET", "/api/experiments", ""); w.Code != 503 {
		t.Errorf("experiments = %d, want 503 and no partial results", w.Code)
	}
	if err := r.Close(t.Context()); err == nil {
		t.Error("Close did not report the loss")
	}
}

func TestMemoryIsBoundedAndTotalsStayWhole(t *testing.T) {
	r, h := newRecorder(storetest.File(t)), run(0)
	for i := range maxPendingRows {
		r.Retry(untouched("run", h), store.EncodedStep{ID: fmt.Sprint(i)})
	}
	if r.Dropped() != maxPendingRows/2 {
		t.Errorf("dropped %d steps, want %d", r.Dropped(), maxPendingRows/2)
	}
	r.Observe(inArm("control", untouched("run", h)))
	expect(t, totals(t, r), map[Figure]int64{Steps: 1})
	if arm := get[Experiments](t, r, "/api/experiments").Experiments[0].Arms[0]; arm.Conversations != 1 {
		t.Error("steps took an experiment's room")
	}
}

func TestAPlanIsStoredOnceAndDeletedWithItsConversation(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s store.Store) {
		r := newRecorder(s)
		p := &plan.Plan{Fates: []plan.Fate{{}, {}, {Action: plan.Drop}, {Action: plan.Drop}}}
		observe := func(steps int) {
			record := inArm("control", untouched("run", run(steps)))
			record.Plan = p
			r.Observe(record)
		}
		for steps := 2; steps < 6; steps++ {
			observe(steps)
			flush(t, r)
		}
		if plans, _ := s.AllNotes(t.Context(), ref("run"), planNote); len(plans) != 1 || string(plans[0].Value) != "1k2d" {
			t.Errorf("stored plans = %q, want one", plans)
		}

		observe(6)
		if err := errors.Join(r.Forget(t.Context(), ref("run")), s.Delete(t.Context(), ref("run"))); err != nil {
			t.Fatal(err)
		}
		flush(t, r)
		if w := call(r, "GET", "/api/conversation?tenant=tenant&id=run", ""); w.Code != 404 {
			t.Errorf("the deleted conversation = %d %s", w.Code, w.Body)
		}
		expect(t, totals(t, r), map[Figure]int64{Steps: 5})
	})
}
