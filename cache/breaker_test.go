package cache

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"winnow/internal/store"
)

func TestBreakerOpensOnlyWhenAProbeConfirmsAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var down, probes atomic.Uint64
		b := newBreaker(func(context.Context) (shardSet, error) {
			probes.Add(1)
			return shardSet(down.Load()), errors.New("no route")
		}, slog.New(slog.NewTextHandler(&log, nil)))
		defer b.stop()
		settle := func() {
			time.Sleep(time.Second)
			synctest.Wait()
		}

		for _, err := range []error{context.Canceled, store.ErrNotFound, store.ErrConflict} {
			b.failed(err)
		}
		if settle(); probes.Load() != 0 {
			t.Error("what is no fault of the store led to a probe")
		}
		b.failed(context.DeadlineExceeded)
		if settle(); probes.Load() != 1 || b.admit(allShards) != nil {
			t.Errorf("one late call led to %d probes and %v", probes.Load(), b.admit(allShards))
		}

		down.Store(uint64(shard(3).set()))
		b.failed(context.DeadlineExceeded)
		settle()
		if err := b.admit(shard(3).set()); !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "no route") {
			t.Errorf("the failing shard gave %v", err)
		}
		if err := b.admit(shard(4).set()); err != nil {
			t.Errorf("a sound shard gave %v", err)
		}
		down.Store(0)
		if settle(); b.admit(allShards) != nil {
			t.Error("the breaker stayed open")
		}

		for range 30 { // small writes pass while large ones are refused
			b.failed(errFull)
			b.wrote()
			settle()
		}
		time.Sleep(fullFor)
		b.wrote()
		b.wrote()
		for _, line := range []string{"store is failing", "store is back", `msg="store is full`, "store has room again"} {
			if strings.Count(log.String(), line) != 1 {
				t.Errorf("the log should say %q once:\n%s", line, &log)
			}
		}
	})
}
