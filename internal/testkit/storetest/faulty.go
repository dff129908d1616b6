package storetest

import (
	"context"
	"sync"

	"winnow/internal/store"
)

// A Faulty is a store that a test can make fail or hang. It starts healthy.
type Faulty struct {
	inner store.Store

	mu      sync.Mutex // guards the rest
	failing bool
	hung    chan struct{} // closed when the hang ends
	calls   int
}

// NewFaulty wraps a store.
func NewFaulty(inner store.Store) *Faulty { return &Faulty{inner: inner} }

// Fail makes every call give store.ErrUnavailable.
func (f *Faulty) Fail() { f.set(true, nil) }

// Hang makes every call wait until its context ends or the state changes.
func (f *Faulty) Hang() { f.set(false, make(chan struct{})) }

// Heal lets calls through again, the hanging ones included.
func (f *Faulty) Heal() { f.set(false, nil) }

// Join never lets a proxy think that it is alone, so that its reads meet the faults.
func (f *Faulty) Join() store.Lookout {
	f.inner.Join()
	return func() func() bool { return func() bool { return false } }
}

// Calls returns how many calls have begun.
func (f *Faulty) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func (f *Faulty) set(failing bool, hung chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hung != nil {
		close(f.hung)
	}
	f.failing, f.hung = failing, hung
}

func (f *Faulty) enter(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	for f.hung != nil && ctx.Err() == nil {
		hung := f.hung
		f.mu.Unlock()
		select {
		case <-hung:
		case <-ctx.Done():
		}
		f.mu.Lock()
	}
	if f.failing {
		return store.ErrUnavailable
	}
	return ctx.Err()
}

func through[T any](ctx context.Context, f *Faulty, call func() (T, error)) (T, error) {
	if err := f.enter(ctx); err != nil {
		var zero T
		return zero, err
	}
	return call()
}

func (f *Faulty) do(ctx context.Context, call func() error) error {
	if err := f.enter(ctx); err != nil {
		return err
	}
	return call()
}

// Read implements store.Tables.
func (f *Faulty) Read(ctx context.Context, table string, keys ...string) ([][]byte, store.Version, error) {
	if err := f.enter(ctx); err != nil {
		return nil, store.Version{}, err
	}
	return f.inner.Read(ctx, table, keys...)
}

// Save implements store.Archive.
func (f *Faulty) Save(ctx context.Context, ref store.Ref, snapshot store.Snapshot, notes ...store.Note) error {
	return f.do(ctx, func() error { return f.inner.Save(ctx, ref, snapshot, notes...) })
}

// Tenants implements store.Archive.
func (f *Faulty) Tenants(ctx context.Context) ([]string, error) {
	return through(ctx, f, func() ([]string, error) { return f.inner.Tenants(ctx) })
}

// Conversations implements store.Archive.
func (f *Faulty) Conversations(ctx context.Context, tenant string) ([]store.Conversation, error) {
	return through(ctx, f, func() ([]store.Conversation, error) { return f.inner.Conversations(ctx, tenant) })
}

// Latest implements store.Archive.
func (f *Faulty) Latest(ctx context.Context, ref store.Ref) (store.Transcript, error) {
	return through(ctx, f, func() (store.Transcript, error) { return f.inner.Latest(ctx, ref) })
}

// Branches implements store.Archive.
func (f *Faulty) Branches(ctx context.Context, ref store.Ref) ([]store.Transcript, error) {
	return through(ctx, f, func() ([]store.Transcript, error) { return f.inner.Branches(ctx, ref) })
}

// SaveStep implements store.Archive.
func (f *Faulty) SaveStep(ctx context.Context, ref store.Ref, step store.EncodedStep, notes ...store.Note) error {
	return f.do(ctx, func() error { return f.inner.SaveStep(ctx, ref, step, notes...) })
}

// Steps implements store.Archive.
func (f *Faulty) Steps(ctx context.Context, ref store.Ref, ids ...string) ([]store.StoredStep, error) {
	return through(ctx, f, func() ([]store.StoredStep, error) { return f.inner.Steps(ctx, ref, ids...) })
}

// Delete implements store.Archive.
func (f *Faulty) Delete(ctx context.Context, refs ...store.Ref) error {
	return f.do(ctx, func() error { return f.inner.Delete(ctx, refs...) })
}

// VoidUser implements store.Archive.
func (f *Faulty) VoidUser(ctx context.Context, tenant, userKey string) ([]string, error) {
	return through(ctx, f, func() ([]string, error) { return f.inner.VoidUser(ctx, tenant, userKey) })
}

// PutNotes implements store.Notes.
func (f *Faulty) PutNotes(ctx context.Context, notes ...store.Note) error {
	return f.do(ctx, func() error { return f.inner.PutNotes(ctx, notes...) })
}

// Notes implements store.Notes.
func (f *Faulty) Notes(ctx context.Context, ref store.Ref, kind string, keys []string) ([][]byte, error) {
	return through(ctx, f, func() ([][]byte, error) { return f.inner.Notes(ctx, ref, kind, keys) })
}

// AllNotes implements store.Notes.
func (f *Faulty) AllNotes(ctx context.Context, ref store.Ref, kind string) ([]store.Row, error) {
	return through(ctx, f, func() ([]store.Row, error) { return f.inner.AllNotes(ctx, ref, kind) })
}

// Since implements store.Tables.
func (f *Faulty) Since(ctx context.Context, table string, after store.Version) (store.Changes, error) {
	return through(ctx, f, func() (store.Changes, error) { return f.inner.Since(ctx, table, after) })
}

// Write implements store.Tables.
func (f *Faulty) Write(ctx context.Context, table string, expect *store.Version, rows ...store.Row) (store.Version, error) {
	return through(ctx, f, func() (store.Version, error) { return f.inner.Write(ctx, table, expect, rows...) })
}

// Drop implements store.Tables.
func (f *Faulty) Drop(ctx context.Context, table string) error {
	return f.do(ctx, func() error { return f.inner.Drop(ctx, table) })
}

// TableNames implements store.Tables.
func (f *Faulty) TableNames(ctx context.Context, prefix string) ([]string, error) {
	return through(ctx, f, func() ([]string, error) { return f.inner.TableNames(ctx, prefix) })
}

// Counts implements store.Counters.
func (f *Faulty) Counts(ctx context.Context, set string) (map[string]int64, error) {
	return through(ctx, f, func() (map[string]int64, error) { return f.inner.Counts(ctx, set) })
}

// Close ends any hang, and closes the store within.
func (f *Faulty) Close() error {
	f.Fail()
	return f.inner.Close()
}
