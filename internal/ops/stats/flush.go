package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

const (
	flushInterval = 500 * time.Millisecond
	callTimeout   = 2 * time.Second // for one write to the store
	readTimeout   = 20 * time.Second
)

// Start flushes in the background until [Recorder.Close].
func (r *Recorder) Start() {
	ctx := context.Background() // a write that is cut off may or may not have arrived
	r.flusher.Go(func() {
		r.learnOfCache(ctx)
		for ticks := time.Tick(flushInterval); ; {
			select {
			case <-r.closed:
				return
			case <-ticks:
				_ = r.withPending(ctx, func() error { return r.send(ctx) }) // logged and counted there
			}
		}
	})
}

// Close writes all that is left. Call it once, while the store is still open.
func (r *Recorder) Close(ctx context.Context) error {
	close(r.closed)
	r.flusher.Wait()
	if err := r.Flush(ctx); err != nil {
		return fmt.Errorf("the latest statistics were not stored: %w", err)
	}
	return nil
}

// Flush returns when all that was counted before the call is in the store.
func (r *Recorder) Flush(ctx context.Context) error {
	return r.withPending(ctx, func() error {
		err := r.send(ctx)
		for err == nil && len(r.rows.values) > 0 {
			err = r.send(ctx)
		}
		return err
	})
}

// send writes a bounded part of what is pending; normally that is all of it.
func (r *Recorder) send(ctx context.Context) error {
	err := r.counters.send(ctx, r.store)
	if !worthStopping(err) {
		err = cmp.Or(r.rows.send(ctx, r.store), err)
	}
	switch {
	case err != nil && !r.failing:
		r.log.Warn("statistics are kept in memory until the store takes them", "error", err)
	case err == nil && r.failing:
		r.log.Info("statistics reach the store again")
	}
	r.failing = err != nil
	r.faults.Add(oneIf(r.failing))
	return err
}

// worthStopping is false for a refusal, which costs no time and may concern only
// one node of a cluster.
func worthStopping(err error) bool { return err != nil && !errors.Is(err, store.ErrUnavailable) }

// withPending adds what is recent to the pending writes, and runs use while
// nothing else touches them and no write is under way.
func (r *Recorder) withPending(ctx context.Context, use func() error) error {
	select {
	case r.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-r.writing }()
	r.collect()
	return use()
}

func (r *Recorder) collect() {
	r.mu.Lock()
	taken := r.recent
	r.recent = newRecent()
	tallies := make(map[*tally]tally, len(taken.steps))
	for t := range taken.steps {
		tallies[t] = t.snapshot()
	}
	r.mu.Unlock()

	for at, figures := range taken.minutes {
		for name, value := range figures.named() {
			r.counters.addAt(totalSeries, at, name, value)
		}
	}
	for at, figures := range taken.spend {
		for name, value := range figures.named() {
			r.counters.addAt("spend/"+at.division, at.minute, url.PathEscape(at.name)+"/"+name, value)
		}
	}
	for name, user := range taken.users {
		r.rows.date(userRef(name), user.start)
		r.queue(place{ref: userRef(name), kind: userNote}, userKey, []byte(user.id))
	}
	for event, at := range taken.events {
		r.counters.addAt(totalSeries, at, fmt.Sprintf("%s%x", eventPrefix, event), 1)
	}
	for t, steps := range taken.steps {
		r.queueTally(tallies[t], steps)
	}
}

func (r *Recorder) queueTally(t tally, steps []storedStep) {
	if t.Arm != "" && r.table != "" {
		t.Experiment = r.table
		r.queue(place{table: r.table}, rowKey(t.ref, t.id), encode(storedTally{Arm: t.Arm, Figures: t.inExperiment}))
		r.queue(place{table: r.table}, armsKey, r.arms)
		r.queue(place{table: r.table}, updatedKey, encode(time.Now().UTC().Truncate(time.Second)))
	}
	r.rows.date(t.ref, t.Updated)
	r.queue(place{ref: t.ref, kind: tallyNote}, t.id, encode(t.storedTally))
	for _, s := range steps {
		if s.newFates != "" {
			r.queue(place{ref: t.ref, kind: planNote}, s.Plan, []byte(s.newFates))
		}
	}
	r.queue(place{ref: t.ref, kind: stepsNote}, steps[0].ID, encode(steps))
}

func (r *Recorder) queue(to place, key string, value []byte) bool {
	fits := r.rows.put(rowAddress{to, key}, value)
	r.dropped.Add(oneIf(!fits))
	return fits
}

// Forget drops what is waiting to be noted of a conversation that is being
// deleted. It stays in the totals and in its experiment, which do not name it.
func (r *Recorder) Forget(ctx context.Context, ref store.Ref) error {
	r.mu.Lock()
	r.tallies.RemoveIf(func(key store.Ref) bool { return key == ref })
	r.mu.Unlock()
	return r.withPending(ctx, func() error {
		for at := range r.rows.values {
			if at.ref == ref {
				r.rows.remove(at)
			}
		}
		return nil
	})
}

// read returns a place's rows, whether stored or waiting.
func (r *Recorder) read(ctx context.Context, from place) (map[string][]byte, error) {
	// The pending rows come first: one that is written meanwhile is then seen twice, not missed.
	rows := map[string][]byte{}
	err := r.withPending(ctx, func() error {
		for at, value := range r.rows.values {
			if at.place == from {
				rows[at.key] = value
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var stored store.Changes
	if from.table != "" {
		stored, err = r.store.Since(ctx, from.table, store.Version{})
	} else {
		stored.Rows, err = r.store.AllNotes(ctx, from.ref, from.kind)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, apierror.Store(err)
	}
	for _, row := range stored.Rows {
		if row.Value != nil && rows[row.Key] == nil {
			rows[row.Key] = row.Value
		}
	}
	return rows, nil
}
