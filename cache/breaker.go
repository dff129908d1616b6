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
	// A store at its limit takes some writes and refuses others. It counts as
	// full until it has refused none for this long.
	fullFor = 10 * time.Second
)

// A breaker keeps calls away from the shards that are failing.
//
// A failed call does not mark its shard as failing. It starts a probe, and only the
// probe's result does. So a tight deadline, a busy machine or one bad key does not
// block everyone else.
type breaker struct {
	probe   func(context.Context) (shardSet, error)
	logger  *slog.Logger
	suspect chan struct{}
	stop    func()

	mu      sync.Mutex // guards the rest
	down    shardSet
	cause   error
	refused time.Time // when a write last found the store full; zero once it has room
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

// record takes in the result of a probe, and asks for another unless all is well.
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
