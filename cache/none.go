package cache

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"winnow/internal/store"
)

var errNoStore = errors.New("store is none, so nothing is kept")

// A noStore takes histories and notes, and drops them. It refuses rows, whose
// writers count on finding them again. Counters hold no text of a conversation,
// so they are kept in memory, and the dashboard has figures until a restart.
type noStore struct {
	mu   sync.Mutex
	sets map[string]*countedSet
}

type countedSet struct {
	counts  map[string]int64
	expires int64
}

func (*noStore) Save(context.Context, store.Ref, store.Snapshot) error          { return nil }
func (*noStore) SaveStep(context.Context, store.Ref, store.Step) error          { return nil }
func (*noStore) PutNote(context.Context, store.Ref, string, ...store.Row) error { return nil }
func (*noStore) Delete(context.Context, store.Ref) error                        { return nil }
func (*noStore) VoidUser(context.Context, string, string) error                 { return nil }
func (*noStore) Drop(context.Context, string) error                             { return nil }
func (*noStore) Close() error                                                   { return nil }

func (*noStore) Tenants(context.Context) ([]string, error)                           { return nil, nil }
func (*noStore) Conversations(context.Context, string) ([]store.Conversation, error) { return nil, nil }
func (*noStore) Steps(context.Context, store.Ref) ([]store.StoredStep, error)        { return nil, nil }
func (*noStore) AllNotes(context.Context, store.Ref, string) ([]store.Row, error)    { return nil, nil }
func (*noStore) TableNames(context.Context, string) ([]string, error)                { return nil, nil }

func (*noStore) Latest(context.Context, store.Ref) (store.Transcript, error) {
	return store.Transcript{}, store.ErrNotFound
}

func (*noStore) Branches(context.Context, store.Ref) ([]store.Transcript, error) {
	return nil, store.ErrNotFound
}

func (*noStore) Notes(_ context.Context, _ store.Ref, _ string, keys []string) ([][]byte, error) {
	return make([][]byte, len(keys)), nil
}

func (*noStore) Read(_ context.Context, _ string, keys ...string) ([][]byte, store.Version, error) {
	return make([][]byte, len(keys)), store.Version{}, nil
}

func (*noStore) Since(context.Context, string, store.Version) (store.Changes, error) {
	return store.Changes{Reset: true}, nil
}

func (*noStore) Write(context.Context, string, *store.Version, ...store.Row) (store.Version, error) {
	return store.Version{}, errNoStore
}

func (s *noStore) Add(_ context.Context, keep time.Duration, increments ...store.Increment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.sets, func(_ string, set *countedSet) bool { return set.expires <= now() })
	for _, increment := range increments {
		set := s.sets[increment.Set]
		if set == nil {
			set = &countedSet{counts: map[string]int64{}}
			s.sets[increment.Set] = set
		}
		set.counts[increment.Field] += increment.By
		set.expires = expiry(keep)
	}
	return nil
}

func (s *noStore) Counts(_ context.Context, name string) (map[string]int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.sets[name]; set != nil {
		return maps.Clone(set.counts), nil
	}
	return map[string]int64{}, nil
}
