package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"sync"
	"time"

	"winnow/internal/store"
)

const (
	probeEvery = 100 * time.Millisecond
	// A nearly full store accepts some writes and refuses others. So the store counts
	// as full until fullFor has passed without a refused write.
	fullFor = 10 * time.Second
)

// A breaker keeps calls away from the shards that are failing.
//
// A failed call only starts a probe, which is a separate test of the backend. A shard
// is marked as failing only if the probe fails too. So a tight deadline, a busy machine
// or one bad key does not block everyone else's calls.
type breaker struct {
	probe   func(context.Context) (shardSet, error)
	logger  *slog.Logger
	suspect chan struct{}
	stop    func()

	// mu guards the fields below it.
	mu    sync.Mutex
	down  shardSet
	cause error
	// The field "refused" is the last time that a write found the store full. It is
	// zero while the store has room.
	refused time.Time
}

func newBreaker(probe func(context.Context) (shardSet, error), logger *slog.Logger) *breaker {
	b := &breaker{probe: probe, logger: logger, suspect: make(chan struct{}, 1)}
	b.stop = background(b.watch)
	return b
}

func (b *breaker) admit(needs shardSet) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down&needs != 0 {
		return fmt.Errorf("%w: %s", store.ErrUnavailable, b.cause.Error())
	}
	return nil
}

func (b *breaker) failed(err error) {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrConflict):
	case errors.Is(err, errFull):
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.refused.IsZero() {
			b.logger.Error("store is full: it serves reads and refuses writes", "error", err)
		}
		b.refused = time.Now()
	default:
		b.askForProbe()
	}
}

func (b *breaker) wrote() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.refused.IsZero() && time.Since(b.refused) >= fullFor {
		b.refused = time.Time{}
		b.logger.Info("store has room again")
	}
}

func (b *breaker) askForProbe() {
	select {
	case b.suspect <- struct{}{}:
	default:
	}
}

func (b *breaker) watch(ctx context.Context) {
	for {
		select {
		case <-b.suspect:
		case <-ctx.Done():
			return
		}
		down, cause := b.probe(ctx)
		if ctx.Err() != nil {
			return
		}
		b.record(down, cause)
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
			return
		}
	}
}

// record saves the result of a probe. If any shard is failing, record asks for another
// probe.
func (b *breaker) record(down shardSet, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case down != 0 && b.down == 0:
		b.logger.Error("store is failing: requests go on without it", "error", cause,
			"share", float64(bits.OnesCount64(uint64(down)))/shardCount)
	case down == 0 && b.down != 0:
		b.logger.Info("store is back")
	}
	b.down, b.cause = down, cause
	if down != 0 {
		b.askForProbe()
	}
}
