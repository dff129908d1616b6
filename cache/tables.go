package cache

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"winnow/internal/store"
)

// A backend keeps a table's rows, and a log of the keys that recent writes changed.
// Each row has a number, [orderedRow.order], and sorting by that number puts the rows
// in the order in which they were written. That number is Sequence*maxRows + i, where
// Sequence is the table's [store.Version.Sequence] after the write, and i is the row's
// index within the write.
const (
	maxRows = 1 << 20
	// A table's log is dropped once it has more than 2*rows+logSlack entries. Otherwise
	// the log of a table that is used as a queue would grow for ever. A reader that
	// asks for changes which the log no longer covers gets the whole table, with
	// [store.Changes.Reset] set.
	logSlack = 1024
)

type orderedRow struct {
	store.Row
	order uint64
}

func inOrder(rows []orderedRow) []store.Row {
	slices.SortFunc(rows, func(a, b orderedRow) int { return cmp.Compare(a.order, b.order) })
	var plain []store.Row
	for _, row := range rows {
		plain = append(plain, row.Row)
	}
	return plain
}

// newEpoch returns a random number for [store.Version.Epoch], which distinguishes a new
// table from a dropped table of the same name. The number is never zero, and is small
// enough for a JSON number to hold exactly.
func newEpoch() uint64 { return 1 + rand.Uint64N(1<<53-1) }

// lastOfEach removes every row whose key occurs again in a later row. The remaining
// rows keep their order.
func lastOfEach(rows []store.Row) []store.Row {
	last := make(map[string]int, len(rows))
	for i, row := range rows {
		last[row.Key] = i
	}
	var kept []store.Row
	for i, row := range rows {
		if last[row.Key] == i {
			kept = append(kept, row)
		}
	}
	return kept
}

func (g *guard) Read(ctx context.Context, table string, keys ...string) ([][]byte, store.Version, error) {
	type result struct {
		values  [][]byte
		version store.Version
	}
	keys = slices.Clone(keys)
	r, err := call(ctx, g, tableShard(table).set(), func(ctx context.Context) (r result, err error) {
		r.values, r.version, err = g.backend.Read(ctx, table, keys...)
		return r, err
	})
	return r.values, r.version, err
}

func (g *guard) Since(ctx context.Context, table string, after store.Version) (store.Changes, error) {
	return call(ctx, g, tableShard(table).set(), func(ctx context.Context) (store.Changes, error) {
		return g.backend.Since(ctx, table, after)
	})
}

func (g *guard) Write(ctx context.Context, table string, expect *store.Version, rows ...store.Row) (store.Version, error) {
	if len(rows) > maxRows {
		return store.Version{}, fmt.Errorf("writing %d rows at once: the most is %d", len(rows), maxRows)
	}
	rows = lastOfEach(rows)
	for i := range rows {
		rows[i].Value = bytes.Clone(rows[i].Value)
	}
	if expect != nil {
		expect = new(*expect)
	}
	// After an error, version must not be read, because the write may still be running.
	var version store.Version
	err := g.change(ctx, tableShard(table).set(), func(ctx context.Context) (err error) {
		version, err = g.backend.Write(ctx, table, expect, rows...)
		return err
	})
	if err != nil {
		return store.Version{}, err
	}
	return version, nil
}

func (g *guard) Drop(ctx context.Context, table string) error {
	return g.change(ctx, tableShard(table).set(), func(ctx context.Context) error { return g.backend.Drop(ctx, table) })
}

func (g *guard) TableNames(ctx context.Context, prefix string) ([]string, error) {
	names, err := call(ctx, g, allShards, func(ctx context.Context) ([]string, error) {
		return g.backend.TableNames(ctx, prefix)
	})
	slices.Sort(names)
	return names, err
}

func (g *guard) Counts(ctx context.Context, set string) (map[string]int64, error) {
	return call(ctx, g, counterShard.set(), func(ctx context.Context) (map[string]int64, error) {
		return g.backend.Counts(ctx, set)
	})
}
