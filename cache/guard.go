package cache

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"winnow/internal/base/bounded"
)

const (
	// callLimit is the longest that a call may take, even if its context has no
	// deadline.
	callLimit = time.Minute
	// drainLimit is how long Close waits for calls under way.
	drainLimit = 2 * time.Second
)

// A guard implements store.Store on top of a [backend]. It enforces deadlines, consults
// the [breaker], and stores each history as its differences from an earlier history.
type guard struct {
	backend  backend
	breaker  *breaker
	known    *knownLists
	lastRead *bounded.Cache[listsOf, lastRead]
	readOnly bool
	// proxies counts the calls of [guard.Join]. Each proxy that uses this store calls
	// Join once.
	proxies atomic.Int64

	writer uint64
	// epoch is the time from which [stamp.ticket] is measured. It is earlier than the
	// start of any request.
	epoch time.Time

	// mu guards the field "closed". It also ensures that calls.Add never runs after
	// calls.Wait has begun.
	mu     sync.RWMutex
	closed bool
	calls  sync.WaitGroup
}

func newGuard(b backend, options Options) *guard {
	return &guard{
		backend:  b,
		breaker:  newBreaker(b.probe, options.Logger.With("store", b.String())),
		known:    newKnownLists(),
		lastRead: bounded.New[listsOf, lastRead](lastReadBytes),
		readOnly: options.ReadOnly,
		writer:   rand.Uint64(),
		epoch:    time.Now().Add(-voidFor),
	}
}

func (g *guard) stamp(start time.Time) stamp {
	return stamp{writer: g.writer, ticket: uint64(max(start.Sub(g.epoch), 0)), start: start}
}

// The function "call" runs the given work on a new goroutine, and returns by the
// deadline of ctx even if the work has not finished. The goroutine is needed because a
// stalled disk, and some paths through the Redis client, ignore contexts. The work may
// go on after the caller has its answer, so the work must not use memory that the
// caller can still change.
//
// The shardSet says which shards the work uses. If any of those shards is failing, the
// work is not started, and the caller gets an error at once.
func call[T any](ctx context.Context, g *guard, needs shardSet, work func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	if err := g.admit(needs); err != nil {
		return zero, err
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	done := make(chan result, 1)
	go func() {
		defer g.calls.Done()
		growStack(0)
		value, err := work(ctx)
		done <- result{value, err}
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		r.err = fmt.Errorf("waiting for the store: %w", ctx.Err())
	}
	if r.err != nil {
		g.breaker.failed(r.err)
		return zero, r.err
	}
	return r.value, nil
}

// growStack gives a new goroutine the whole stack that SQLite needs, all at once.
// Otherwise Go doubles the stack several times and copies it each time, which takes
// longer than a small read from the file.
//
//go:noinline
func growStack(at int) byte {
	var room [24 << 10]byte
	return room[at]
}

// change is like [call], for a function that writes to the store.
func (g *guard) change(ctx context.Context, needs shardSet, work func(context.Context) error) error {
	if g.readOnly {
		return errReadOnly
	}
	_, err := call(ctx, g, needs, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) })
	if err == nil {
		g.breaker.wrote()
	}
	return err
}

func (g *guard) admit(needs shardSet) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return errClosed
	}
	if err := g.breaker.admit(needs); err != nil {
		return err
	}
	g.calls.Add(1)
	return nil
}

// Close waits up to drainLimit for calls that are under way, and then closes the
// backend.
func (g *guard) Close() error {
	g.mu.Lock()
	closed := g.closed
	g.closed = true
	g.mu.Unlock()
	if closed {
		return nil
	}
	finishesWithin(drainLimit, g.calls.Wait)
	g.breaker.stop()
	return g.backend.Close()
}

// finishesWithin runs the given work, and reports whether the work finished within the
// limit. Unfinished work is left running.
func finishesWithin(limit time.Duration, work func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// background runs the given work on a new goroutine. The returned function cancels the
// work's context, and waits for the work to end.
func background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
