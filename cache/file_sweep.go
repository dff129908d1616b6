package cache

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

const (
	sweepEvery = time.Minute
	// sweepBatch keeps a sweep from holding up requests' writes.
	sweepBatch = 32
	// scrubWait is how long a deletion waits for its pages to be overwritten.
	scrubWait = time.Second
	// restPerScrub is the pause after a scrub, in multiples of its length.
	restPerScrub = 50
)

// upkeep removes what has expired, and overwrites what has been removed.
func (s *fileStore) upkeep(ctx context.Context) {
	period := sweepEvery
	if s.retention > 0 {
		period = min(period, max(s.retention/2, 100*time.Millisecond))
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	// A scrub reads every free page, so those that no one waits for are spaced out.
	var restUntil time.Time
	scrub := func() {
		start := time.Now()
		s.report("overwriting deleted data", s.scrub(ctx))
		restUntil = time.Now().Add(restPerScrub * time.Since(start))
	}
	sweep := func() {
		s.report("removing expired data", s.sweep(ctx))
		if time.Now().After(restUntil) {
			scrub()
		}
	}
	for sweep(); ; {
		select {
		case <-ticker.C:
			sweep()
		case first := <-s.scrubs:
			waiting := []chan struct{}{first}
			for len(s.scrubs) > 0 {
				waiting = append(waiting, <-s.scrubs)
			}
			scrub()
			for _, done := range waiting {
				close(done)
			}
		case <-ctx.Done():
			scrub()
			return
		}
	}
}

// report logs a fault of the upkeep, unless it is of a kind logged elsewhere.
func (s *fileStore) report(step string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, errDamaged) && !errors.Is(err, errFull) {
		s.logger.Warn("store upkeep failed", "step", step, "error", err)
	}
}

// erase is update for a deletion whose text must leave the file.
func (s *fileStore) erase(ctx context.Context, apply func(*bbolt.Tx) error) error {
	if err := s.update(ctx, apply); err != nil {
		return err
	}
	done := make(chan struct{})
	select {
	case s.scrubs <- done:
	default:
		return nil // the scrubs already asked for will cover it
	}
	wait := scrubWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	select {
	case <-done:
	case <-time.After(wait):
	}
	return nil
}

func (s *fileStore) sweep(ctx context.Context) error {
	return errors.Join(s.sweepShelf(ctx, conversationShelf), s.sweepShelf(ctx, counterShelf),
		s.update(ctx, func(*bbolt.Tx) error {
			maps.DeleteFunc(s.deleted, func(_ store.Ref, d deletion) bool { return time.Since(d.at) > voidFor })
			return errNothingToCommit
		}))
}

func (s *fileStore) sweepShelf(ctx context.Context, shelf shelf) error {
	var expired [][]byte
	err := s.view(func(tx *bbolt.Tx) error {
		return tx.Bucket(shelf.index).ForEach(func(key, value []byte) error {
			if _, ok := live(value); !ok {
				expired = append(expired, bytes.Clone(key))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(expired, sweepBatch) {
		err := s.update(ctx, func(tx *bbolt.Tx) error {
			for _, key := range keys {
				if renewed, _ := shelf.find(tx, key); renewed != nil {
					continue
				}
				if err := shelf.remove(tx, key); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
