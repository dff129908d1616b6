package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"winnow/internal/store"
)

const (
	// Notes get only half of the room, so that in a long outage the detail of
	// steps is lost before an experiment's results are.
	maxWaitingBytes = 64 << 20
	rowOverhead     = 250 // what a map entry costs beside its value

	rowsPerWrite   = 500
	writesPerFlush = 1000 // readers wait for a flush, so it must end
	writesAtOnce   = 16   // the file store commits concurrent writes together
)

// A place is where rows go: a table, or one kind of a conversation's notes.
type place struct {
	table string
	ref   store.Ref
	kind  string
}

type rowAddress struct {
	place
	key string
}

// pendingRows holds rows and notes until the store has taken them. Each is safe
// to write twice.
type pendingRows struct {
	values map[rowAddress][]byte
	bytes  int
	// starts has when the latest request began that notes wait from, so that a
	// deletion since then voids them.
	starts map[store.Ref]time.Time
}

func (p *pendingRows) date(ref store.Ref, start time.Time) {
	if start.After(p.starts[ref]) {
		p.starts[ref] = start
	}
}

// put reports false when there is no room.
func (p *pendingRows) put(at rowAddress, value []byte) bool {
	room := maxWaitingBytes
	if at.table == "" {
		room /= 2
	}
	if p.values[at] == nil && p.bytes+len(value) > room {
		return false
	}
	p.remove(at)
	p.values[at] = value
	p.bytes += len(value) + rowOverhead
	return true
}

func (p *pendingRows) remove(at rowAddress) {
	if p.values[at] != nil {
		p.bytes -= len(p.values[at]) + rowOverhead
		delete(p.values, at)
	}
}

// A write is one call to the store.
type write struct {
	to    place
	rows  []store.Row
	start time.Time
	err   error
}

// send makes up to writesPerFlush writes, and returns the last failure.
func (p *pendingRows) send(ctx context.Context, s store.Store) error {
	var failure error
	for group := range slices.Chunk(p.nextWrites(), writesAtOnce) {
		var wg sync.WaitGroup
		for i := range group {
			wg.Go(func() { group[i].err = group[i].do(ctx, s) })
		}
		wg.Wait()
		for _, w := range group {
			if w.err != nil && !errors.Is(w.err, store.ErrNotFound) {
				failure = fmt.Errorf("writing rows: %w", w.err)
				continue
			}
			for _, row := range w.rows {
				p.remove(rowAddress{w.to, row.Key})
			}
		}
		if worthStopping(failure) {
			break
		}
	}
	waiting := map[store.Ref]bool{}
	for at := range p.values {
		waiting[at.ref] = true
	}
	maps.DeleteFunc(p.starts, func(ref store.Ref, _ time.Time) bool { return !waiting[ref] })
	return failure
}

// nextWrites puts tables before notes.
func (p *pendingRows) nextWrites() []write {
	var writes, notes []write
	tables := map[place][]store.Row{}
	for at, value := range p.values {
		row := store.Row{Key: at.key, Value: value}
		if at.table != "" {
			tables[at.place] = append(tables[at.place], row)
		} else if len(notes) < writesPerFlush {
			notes = append(notes, write{to: at.place, rows: []store.Row{row}, start: cmp.Or(p.starts[at.ref], time.Now())})
		}
	}
	for to, rows := range tables {
		for chunk := range slices.Chunk(rows, rowsPerWrite) {
			writes = append(writes, write{to: to, rows: chunk})
		}
	}
	return append(writes, notes...)
}

func (w write) do(ctx context.Context, s store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if w.to.table == "" {
		return s.PutNote(store.WithStart(ctx, w.start), w.to.ref, w.to.kind, w.rows[0])
	}
	_, err := s.Write(ctx, w.to.table, nil, w.rows...)
	return err
}
