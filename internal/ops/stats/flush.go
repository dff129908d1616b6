package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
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
	stop := make(chan struct{})
	r.stop, r.stopped = sync.OnceFunc(func() { close(stop) }), make(chan struct{})
	go func() {
		defer close(r.stopped)
		// Not cancelled by Close: a write that is cut off leaves doubt.
		ctx := context.Background()
		r.learnOfCache(ctx)
		ticker := time.NewTicker(flushInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
				_ = r.flush(ctx) // logged and counted there, and tried again
			}
		}
	}()
}

// Close writes all that is left. The store must still be open.
func (r *Recorder) Close(ctx context.Context) error {
	if r.stop != nil {
		r.stop()
		<-r.stopped
	}
	if err := r.Flush(ctx); err != nil {
		return fmt.Errorf("the latest statistics were not stored: %w", err)
	}
	return nil
}

// Flush returns when all that was counted before the call is in the store.
func (r *Recorder) Flush(ctx context.Context) error {
	return r.withBoxes(ctx, func() error {
		err := r.send(ctx)
		for err == nil && len(r.rows.shelves) > 0 {
			err = r.send(ctx)
		}
		return err
	})
}

// flush writes a bounded part of what is waiting; normally that is all of it.
func (r *Recorder) flush(ctx context.Context) error {
	return r.withBoxes(ctx, func() error { return r.send(ctx) })
}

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

// withBoxes moves what is recent into the boxes, and runs use while nothing else
// touches them and no write is under way.
func (r *Recorder) withBoxes(ctx context.Context, use func() error) error {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-r.turn }()
	r.collect()
	return use()
}

func (r *Recorder) collect() {
	r.mu.Lock()
	taken := r.recent
	r.recent = newRecent()
	copies := make([]tally, 0, len(taken.tallies))
	for t := range taken.tallies {
		copies = append(copies, *t)
		t.steps = nil
	}
	r.mu.Unlock()

	for at, figures := range taken.minutes {
		for name, value := range figures.stored() {
			r.counters.addAt(at, name, value)
		}
	}
	for event, at := range taken.events {
		r.counters.addAt(at, fmt.Sprintf("%s%x", eventPrefix, event), 1)
	}
	r.counters.prune(time.Now())
	for i := range copies {
		r.boxTally(&copies[i])
	}
}

func (r *Recorder) boxTally(t *tally) {
	note := storedTally{Updated: t.updated, Model: t.model, Observed: t.observed, Events: t.events, Figures: t.all.stored()}
	if t.arm != "" && r.table != "" {
		note.Arm, note.Experiment = t.arm, r.table
		r.box(shelf{table: r.table}, rowKey(t.ref, t.id), encode(storedTally{Arm: t.arm, Figures: t.counted.stored()}))
		r.box(shelf{table: r.table}, armsKey, r.arms)
	}
	r.box(shelf{ref: t.ref, kind: tallyNote}, t.id, encode(note))
	steps := make([]storedStep, len(t.steps))
	for i, s := range t.steps {
		steps[i] = s.storedStep
		steps[i].Figures = s.figures.stored()
		if s.fates != "" {
			r.box(shelf{ref: t.ref, kind: planNote}, s.Plan, []byte(s.fates))
		}
	}
	r.box(shelf{ref: t.ref, kind: stepsNote}, steps[0].ID, encode(steps))
}

func (r *Recorder) box(to shelf, key string, value []byte) bool {
	fits := r.rows.put(to, key, value)
	r.dropped.Add(oneIf(!fits))
	return fits
}

// Forget drops what is waiting to be noted of a conversation that is being
// deleted. It stays in the totals and in its experiment, which do not name it.
func (r *Recorder) Forget(ctx context.Context, ref store.Ref) error {
	r.mu.Lock()
	r.tallies.RemoveIf(func(key store.Ref) bool { return key == ref })
	r.mu.Unlock()
	return r.withBoxes(ctx, func() error {
		r.rows.forget(ref)
		return nil
	})
}

// read returns a shelf's rows, whether stored or waiting.
func (r *Recorder) read(ctx context.Context, from shelf) (map[string][]byte, error) {
	// The waiting rows come first: one that is written meanwhile is then seen twice, not missed.
	var waiting map[string][]byte
	err := r.withBoxes(ctx, func() error {
		waiting = maps.Clone(r.rows.shelves[from])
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
	rows := make(map[string][]byte, len(stored.Rows)+len(waiting))
	for _, row := range stored.Rows {
		if row.Value != nil {
			rows[row.Key] = row.Value
		}
	}
	maps.Copy(rows, waiting)
	return rows, nil
}
