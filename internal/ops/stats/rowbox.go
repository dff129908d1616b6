package stats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"winnow/internal/store"
)

const (
	// Notes get only half of the room, so that in a long outage the detail of
	// steps is lost before an experiment's results are.
	maxWaitingBytes = 64 << 20
	rowOverhead     = 200 // what a map entry costs beside its key and value

	rowsPerWrite   = 500
	writesPerFlush = 1000 // readers wait for a flush, so it must end
	writesAtOnce   = 16   // the file store commits concurrent writes together
)

// A shelf is where rows go: a table, or one kind of a conversation's notes.
type shelf struct {
	table string
	ref   store.Ref
	kind  string
}

// A rowBox holds rows and notes until the store has taken them. Each is safe to
// write twice.
type rowBox struct {
	shelves map[shelf]map[string][]byte
	bytes   int
}

func newRowBox() rowBox { return rowBox{shelves: map[shelf]map[string][]byte{}} }

// put reports false when there is no room.
func (b *rowBox) put(to shelf, key string, value []byte) bool {
	room := maxWaitingBytes
	if to.table == "" {
		room /= 2
	}
	if _, replaces := b.shelves[to][key]; !replaces && b.bytes+len(value) > room {
		return false
	}
	b.remove(to, key)
	if b.shelves[to] == nil {
		b.shelves[to] = map[string][]byte{}
	}
	b.shelves[to][key] = value
	b.bytes += len(key) + len(value) + rowOverhead
	return true
}

func (b *rowBox) remove(from shelf, key string) {
	value, ok := b.shelves[from][key]
	if !ok {
		return
	}
	b.bytes -= len(key) + len(value) + rowOverhead
	delete(b.shelves[from], key)
	if len(b.shelves[from]) == 0 {
		delete(b.shelves, from)
	}
}

func (b *rowBox) forget(ref store.Ref) {
	for _, kind := range []string{stepsNote, planNote, tallyNote, scoreNote} {
		from := shelf{ref: ref, kind: kind}
		for key := range b.shelves[from] {
			b.remove(from, key)
		}
	}
}

// A write is one call to the store.
type write struct {
	to   shelf
	rows []store.Row
	err  error
}

// send makes up to writesPerFlush writes, and returns the last failure.
func (b *rowBox) send(ctx context.Context, s store.Store) error {
	var failure error
	for group := range slices.Chunk(b.nextWrites(), writesAtOnce) {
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
				b.remove(w.to, row.Key)
			}
		}
		if worthStopping(failure) {
			break
		}
	}
	return failure
}

// nextWrites puts tables before notes.
func (b *rowBox) nextWrites() []write {
	var tables, notes []write
	for to, values := range b.shelves {
		if to.table == "" && len(notes) >= writesPerFlush {
			continue
		}
		rows := make([]store.Row, 0, len(values))
		for key, value := range values {
			rows = append(rows, store.Row{Key: key, Value: value})
		}
		list, size := &notes, 1
		if to.table != "" {
			list, size = &tables, rowsPerWrite
		}
		for chunk := range slices.Chunk(rows, size) {
			*list = append(*list, write{to: to, rows: chunk})
		}
	}
	return append(tables, notes[:min(len(notes), writesPerFlush)]...)
}

func (w write) do(ctx context.Context, s store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if w.to.table == "" {
		return s.PutNote(ctx, w.to.ref, w.to.kind, w.rows[0])
	}
	_, err := s.Write(ctx, w.to.table, nil, w.rows...)
	return err
}
