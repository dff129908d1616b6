package stats

import (
	"context"
	"sync"
	"time"

	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
)

// maxPendingRows bounds memory while the store fails. Conversations get only half
// of it, so that their detail is lost before totals and an experiment's results are.
const maxPendingRows = 80_000

// A place is where rows go: a table, or one kind of a conversation's notes.
type place struct {
	table string
	ref   store.Ref
	kind  string
}

// stepsPlace is the kind of the place that holds a conversation's steps.
const stepsPlace = "steps"

// A pendingRow is a row that the store has yet to take. A row of sums belongs to
// one process and is written whole, so writing it twice counts nothing twice.
type pendingRow struct {
	key   string
	value func() []byte // needs the recorder's lock
	// start is when the row's request began. A deletion since then voids a note.
	start time.Time
}

// queue puts a row in place of the pending one of its key, and reports whether
// there was room. The caller holds the lock.
func (r *Recorder) queue(to place, key string, start time.Time, value func() []byte) bool {
	if r.pending[to][key] == nil {
		if r.pendingRows >= maxPendingRows || to.table == "" && r.pendingRows >= maxPendingRows/2 {
			r.dropped.Add(1)
			return false
		}
		r.pendingRows++
	}
	if r.pending[to] == nil {
		r.pending[to] = map[string]*pendingRow{}
	}
	r.pending[to][key] = &pendingRow{key: key, value: sync.OnceValue(value), start: start}
	return true
}

func constant(value []byte) func() []byte { return func() []byte { return value } }

// Retry keeps the record of a step that the store did not take, and writes it later.
func (r *Recorder) Retry(record *turn.Record, step store.EncodedStep) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue(place{ref: record.Ref(), kind: stepsPlace}, step.ID, record.Start, constant(step.Summary))
}

// Forget drops what is waiting to be noted of a conversation that is being
// deleted. It stays in the totals and in its experiment, which do not name it.
func (r *Recorder) Forget(_ context.Context, ref store.Ref) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tallies.Remove(ref)
	for _, kind := range []string{stepsPlace, planNote, tallyNote, scoreNote, userNote} {
		r.pendingRows -= len(r.pending[place{ref: ref, kind: kind}])
		delete(r.pending, place{ref: ref, kind: kind})
	}
	return nil
}

// unwritten returns a place's pending rows.
func (r *Recorder) unwritten(from place) map[string][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows := map[string][]byte{}
	for key, row := range r.pending[from] {
		rows[key] = row.value()
	}
	return rows
}

// read returns a place's rows, whether stored or pending. With an error it
// returns the pending ones.
func (r *Recorder) read(ctx context.Context, from place) (rows map[string][]byte, err error) {
	// The pending rows come first: one that is written meanwhile is then seen twice, not missed.
	rows = r.unwritten(from)
	var stored store.Changes
	if from.table != "" {
		stored, err = r.store.Since(ctx, from.table, store.Version{})
	} else {
		stored.Rows, err = r.store.AllNotes(ctx, from.ref, from.kind)
	}
	if err != nil {
		return rows, apierror.Store(err)
	}
	for _, row := range stored.Rows {
		if rows[row.Key] == nil {
			rows[row.Key] = row.Value
		}
	}
	return rows, nil
}
