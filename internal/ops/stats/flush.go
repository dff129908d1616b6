package stats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"winnow/internal/store"
)

const (
	flushInterval = 500 * time.Millisecond
	callTimeout   = 2 * time.Second // for one call to the store
	readTimeout   = 20 * time.Second

	rowsPerWrite = 500
	writesAtOnce = 16 // the file store commits concurrent writes together
)

// Start flushes in the background until [Recorder.Close].
func (r *Recorder) Start() {
	ctx := context.Background()
	r.flusher.Go(func() {
		r.learnOfCache(ctx)
		r.dropExpiredSums(ctx)
		for flushes, hours := time.Tick(flushInterval), time.Tick(time.Hour); ; {
			select {
			case <-r.closed:
				return
			case <-flushes:
				r.retireSums()
				_ = r.Flush(ctx) // logged and counted there
			case <-hours:
				r.dropExpiredSums(ctx)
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
	// Flushes take turns, or an older value of a row could be written last.
	select {
	case r.flushing <- struct{}{}:
		defer func() { <-r.flushing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var writers errgroup.Group
	var stalled atomic.Bool
	writers.SetLimit(writesAtOnce)
	for _, w := range r.writes() {
		if stalled.Load() {
			break
		}
		writers.Go(func() error {
			err := r.write(ctx, w)
			// A refusal costs no time, and may concern only one node of a cluster.
			if err != nil && !errors.Is(err, store.ErrUnavailable) {
				stalled.Store(true)
			}
			return err
		})
	}
	err := writers.Wait()
	switch failed := r.failing.Swap(err != nil); {
	case err != nil && !failed:
		r.log.Warn("statistics are kept in memory until the store takes them", "error", err)
	case err == nil && failed:
		r.log.Info("statistics reach the store again")
	}
	r.faults.Add(oneIf(err != nil))
	return err
}

// A write is one call to the store.
type write struct {
	to   place
	rows []*pendingRow
}

// writes divides the pending rows into calls, and puts the tables first.
func (r *Recorder) writes() []write {
	r.mu.Lock()
	defer r.mu.Unlock()
	var tables, notes []write
	for to, rows := range r.pending {
		if to.table != "" {
			for chunk := range slices.Chunk(slices.Collect(maps.Values(rows)), rowsPerWrite) {
				tables = append(tables, write{to, chunk})
			}
			continue
		}
		for _, row := range rows { // each is dated by its own request
			notes = append(notes, write{to, []*pendingRow{row}})
		}
	}
	return append(tables, notes...)
}

func (r *Recorder) write(ctx context.Context, w write) (err error) {
	var rows []store.Row
	r.mu.Lock()
	for _, row := range w.rows {
		rows = append(rows, store.Row{Key: row.key, Value: row.value()})
	}
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(store.WithStart(ctx, w.rows[0].start), callTimeout)
	defer cancel()
	switch first := rows[0]; {
	case w.to.table != "":
		_, err = r.store.Write(ctx, w.to.table, nil, rows...)
	case w.to.kind == stepsPlace:
		err = r.store.SaveStep(ctx, w.to.ref, store.EncodedStep{ID: first.Key, Summary: first.Value})
	default:
		err = r.store.PutNotes(ctx, store.Note{Ref: w.to.ref, Kind: w.to.kind, Key: first.Key, Value: first.Value})
	}
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range w.rows {
		if r.pending[w.to][row.key] == row { // else it has changed since, or was forgotten
			delete(r.pending[w.to], row.key)
			r.pendingRows--
		}
	}
	if len(r.pending[w.to]) == 0 {
		delete(r.pending, w.to)
	}
	return nil
}
