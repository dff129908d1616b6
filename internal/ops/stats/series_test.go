package stats

import (
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
)

func TestEachPeriodHoldsItsOwnRequests(t *testing.T) {
	s, now := storetest.File(t), time.Now()
	r := newRecorder(s)
	ages := []time.Duration{0, 58 * time.Minute, 22 * time.Hour, 6 * day, 28 * day, 360 * day, 366 * day}
	for _, age := range ages {
		record := untouched("run", run(1))
		record.Start = now.Add(-age)
		r.Observe(record)
	}
	flush(t, r)
	for i, name := range []string{"hour", "day", "week", "month", "year"} {
		got := newRecorder(s).summary(t.Context(), periods[name], now)
		if got.Live.Figures[Steps] != int64(i+2) {
			t.Errorf("the last %s has %d steps, want %d", name, got.Live.Figures[Steps], i+2)
		}
		for _, age := range ages[:i+2] {
			if bucket := got.Series[now.Add(-age).Sub(got.Start)/periods[name].grain.bucket]; bucket.Live == nil {
				t.Errorf("in the last %s, the request of %v ago is not in its bucket", name, age)
			}
		}
	}
}

func TestOwnCallsReduceTheSavingAndObservedTrafficStaysApart(t *testing.T) {
	s, c := storetest.File(t), config.Default()
	c.Prices.Input, c.Prices.Output = 1, 4
	c.Prices.Models = []config.ModelPrice{{Name: "small-*", Input: 2, Output: 10}}
	live := New(c, s, quiet)
	live.Observe(untouched("run", run(1)))
	live.ModelCall("small-1", turn.Usage{Reported: true, Input: 1_000_000, Output: 100_000})

	c.Observe = true
	observer, record := New(c, s, quiet), untouched("other", run(9))
	record.Observed, record.TokensSent = true, 4000
	observer.Observe(record)
	flush(t, observer)

	type figures struct {
		Steps  int
		Saving float64 `json:"estimated_saving"`
	}
	got := get[struct{ Live, Observed figures }](t, live, "/api/stats")
	if got.Live != (figures{1, -3}) || got.Observed != (figures{1, 0.006}) {
		t.Errorf("got %+v, want a live saving of -3 and an observed one of 0.006", got)
	}
}

func TestARestartRemembersThatTheUpstreamCaches(t *testing.T) {
	s := storetest.File(t)
	before, record := newRecorder(s), untouched("run", run(3))
	record.Rounds[0].Usage.CacheRead = 3000
	before.Observe(record)
	after := newRecorder(s)
	if after.learnOfCache(t.Context()); after.hasCache("") {
		t.Error("a cache is assumed with no sign of one")
	}
	flush(t, before)
	if after.learnOfCache(t.Context()); !after.hasCache("") {
		t.Error("the cache was forgotten")
	}
}

func TestSumsAreDroppedOnceNoPeriodShowsThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s store.Store) {
		r, old := newRecorder(s), untouched("run", run(1))
		old.Start = time.Now().Add(-20 * day)
		r.Observe(old)
		r.retireSums()
		flush(t, r)
		r.dropExpiredSums(t.Context())
		left, err := s.TableNames(t.Context(), store.SumTables+totalSeries)
		if month := r.summary(t.Context(), periods["month"], time.Now()); len(left) != 1 || len(r.sums) != 0 || month.Live.Figures[Steps] != 1 {
			t.Errorf("the tables %q (%v) and %d sums in memory are left, and the month has %d steps", left, err, len(r.sums), month.Live.Figures[Steps])
		}
	})
}
