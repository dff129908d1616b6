package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

// A counter is a table with one number.
type counter struct {
	*Copy
	value   int
	applied atomic.Int64 // rows
}

func newCounter(tables store.Tables) *counter {
	c := &counter{}
	c.Copy = New(tables, "counter", func(changes store.Changes) error {
		if changes.Reset {
			c.value = 0
		}
		for _, row := range changes.Rows {
			value, err := Decode[int](row)
			if err != nil {
				return err
			}
			c.value = *value
			c.applied.Add(1)
		}
		return nil
	})
	return c
}

func (c *counter) add(t *testing.T) {
	if err := c.Update(t.Context(), func() ([]store.Row, error) { return []store.Row{Encode("n", c.value+1)}, nil }); err != nil {
		t.Error(err)
	}
}

func (c *counter) want(t *testing.T, want int) {
	t.Helper()
	if err := c.Sync(t.Context()); err != nil || c.value != want {
		t.Errorf("value = %d, %v; want %d", c.value, err, want)
	}
}

func TestConcurrentUpdatesLoseNone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		copies := []*counter{newCounter(kept), newCounter(kept), newCounter(kept)}
		var adding sync.WaitGroup
		for i := range 60 {
			adding.Go(func() { copies[i%3].add(t) })
			adding.Go(func() { _ = copies[i%3].Sync(t.Context()) })
		}
		adding.Wait()
		copies[0].want(t, 60)
		applied := copies[0].applied.Load()
		if copies[0].want(t, 60); copies[0].applied.Load() != applied {
			t.Error("a table that had not changed was read again")
		}
		if err := kept.Drop(t.Context(), "counter"); err != nil {
			t.Fatal(err)
		}
		copies[0].want(t, 0)
		copies[1].add(t)
		copies[2].want(t, 1)
	})
}

func TestTheFirstLoadOutlivesItsCaller(t *testing.T) {
	faulty := storetest.NewFaulty(storetest.File(t))
	newCounter(faulty).add(t)
	loaded := make(chan struct{})
	c := New(faulty, "counter", func(store.Changes) error { close(loaded); return nil })
	faulty.Hang()
	gone, leave := context.WithCancel(t.Context())
	leave()
	if err := c.Sync(gone); !errors.Is(err, context.Canceled) {
		t.Fatalf("Sync = %v, want the caller's error", err)
	}
	faulty.Heal()
	<-loaded
}
