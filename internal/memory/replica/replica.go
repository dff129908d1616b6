// Package replica keeps a copy of one store table in memory, at the cost of
// what changes, and writes to the table only from a copy that is current.
package replica

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"winnow/internal/store"
)

const loadTimeout = 2 * time.Minute

// A Copy guards some state that follows a table. It is safe for concurrent use.
type Copy struct {
	tables store.Tables
	name   string
	apply  func(store.Changes) error

	loaded  atomic.Bool
	loading singleflight.Group
	writer  Writer

	mu      sync.RWMutex // guards version and whatever apply changes
	version store.Version
}

// New returns an empty copy. Apply may see a row again, and must change nothing
// if it fails.
func New(tables store.Tables, name string, apply func(store.Changes) error) *Copy {
	return &Copy{tables: tables, name: name, apply: apply, writer: NewWriter()}
}

// Sync brings the copy up to date. The first load outlives a caller who gives
// up, or a table that takes longer than a request may wait would never load.
func (c *Copy) Sync(ctx context.Context) error {
	if !c.loaded.Load() {
		load := c.loading.DoChan("", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
			defer cancel()
			return nil, c.catchUp(ctx)
		})
		select {
		case result := <-load:
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.catchUp(ctx)
}

func (c *Copy) catchUp(ctx context.Context) error {
	for {
		var from store.Version
		c.Read(func() { from = c.version })
		changes, err := c.tables.Since(ctx, c.name, from)
		if err != nil {
			return err
		}
		if changes.Version == from {
			c.loaded.Store(true)
			return nil
		}
		if current, err := c.advance(from, changes); current || err != nil {
			return err
		}
	}
}

// advance reports false if the table was replaced while changes were fetched.
func (c *Copy) advance(from store.Version, changes store.Changes) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version != from {
		if c.version.Epoch != changes.Version.Epoch {
			return false, nil
		}
		if c.version.Sequence >= changes.Version.Sequence {
			return true, nil
		}
	}
	changes.Reset = changes.Reset || changes.Version.Epoch != c.version.Epoch
	if err := c.apply(changes); err != nil {
		return false, err
	}
	c.version = changes.Version
	c.loaded.Store(true)
	return true, nil
}

// Read runs look while the state holds still.
func (c *Copy) Read(look func()) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	look()
}

// Update writes the rows that decide returns, on condition that the table is
// still as decide saw it; otherwise it asks again. Decide must not change the
// state. After an error the write may have happened all the same.
func (c *Copy) Update(ctx context.Context, decide func() ([]store.Row, error)) error {
	return c.writer.Retry(ctx, func() error { return c.attempt(ctx, decide) })
}

func (c *Copy) attempt(ctx context.Context, decide func() ([]store.Row, error)) error {
	err := c.Sync(ctx)
	if err != nil {
		return err
	}
	var rows []store.Row
	var seen store.Version
	c.Read(func() {
		seen = c.version
		rows, err = decide()
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	written, err := c.tables.Write(ctx, c.name, &seen, rows...)
	if err == nil {
		_, err = c.advance(seen, store.Changes{Version: written, Rows: rows})
	}
	return err
}
