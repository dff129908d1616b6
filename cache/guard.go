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
	// callLimit bounds a call whose context has no deadline.
	callLimit = time.Minute
	// drainLimit is how long Close waits for calls under way.
	drainLimit = 2 * time.Second
)

// A guard implements store.Store on top of a [backend]. It adds deadlines, the
// [breaker], and the storing of histories as changes.
type guard struct {
	backend  backend
	breaker  *breaker
	known    *knownLists
	lastRead *bounded.Cache[listsOf, lastRead]
	readOnly bool
	proxies  atomic.Int64 // how many have joined

	writer uint64
	epoch  time.Time // tickets count from it; it is before any request's start

	mu     sync.RWMutex // guards closed, and orders calls.Add before calls.Wait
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

// call runs work on a goroutine of its own and returns by the deadline of ctx, because
// a stalled disk and some paths through the Redis client ignore contexts. So work may
// outlive the call, and must not use memory that the caller can still change.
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

// growStack gives a new goroutine the stack that SQLite needs, in one step. Otherwise
// Go doubles the stack several times and copies it each time, which takes longer than
// a small read does.
//
//go:noinline
func growStack(at int) byte {
	var room [24 << 10]byte
	return room[at]
}

// change is [call] for work that writes.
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

// Close lets calls under way finish, briefly, and releases the store.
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

// finishesWithin runs work, and leaves it running if it takes too long.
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

// background runs work on a new goroutine. stop cancels the context of work and waits
// for it to return.
func background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
