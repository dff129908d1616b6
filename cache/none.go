package cache

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"winnow/internal/store"
)

var errNoStore = errors.New("the store is set to none, so nothing is kept")

// A noStore is the store of the setting "none". It silently drops histories and notes.
// It refuses writes to tables, because code that writes a row expects to read it back.
//
// The exception is the tables in which the statistics keep their totals, since those
// tables hold no text of a conversation. A noStore keeps those tables in memory, so the
// dashboard has figures until a restart.
type noStore struct {
	mu   sync.Mutex
	sums map[string]map[string][]byte // by table and key
}

func (*noStore) Save(context.Context, store.Ref, store.Snapshot, ...store.Note) error { return nil }
func (*noStore) SaveStep(context.Context, store.Ref, store.EncodedStep, ...store.Note) error {
	return nil
}
func (*noStore) PutNotes(context.Context, ...store.Note) error              { return nil }
func (*noStore) Delete(context.Context, ...store.Ref) error                 { return nil }
func (*noStore) VoidUser(context.Context, string, string) ([]string, error) { return nil, nil }
func (*noStore) Close() error                                               { return nil }

func (*noStore) Join() store.Lookout { return func() func() bool { return notAlone } }

func (*noStore) Tenants(context.Context) ([]string, error)                           { return nil, nil }
func (*noStore) Conversations(context.Context, string) ([]store.Conversation, error) { return nil, nil }
func (*noStore) Steps(context.Context, store.Ref, ...string) ([]store.StoredStep, error) {
	return nil, nil
}
func (*noStore) AllNotes(context.Context, store.Ref, string) ([]store.Row, error) { return nil, nil }
func (*noStore) Counts(context.Context, string) (map[string]int64, error)         { return nil, nil }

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

func (s *noStore) Since(_ context.Context, table string, _ store.Version) (store.Changes, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := store.Changes{Reset: true}
	for key, value := range s.sums[table] {
		changes.Rows = append(changes.Rows, store.Row{Key: key, Value: bytes.Clone(value)})
	}
	return changes, nil
}

func (s *noStore) Write(_ context.Context, table string, _ *store.Version, rows ...store.Row) (store.Version, error) {
	if !strings.HasPrefix(table, store.SumTables) {
		return store.Version{}, errNoStore
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sums[table] == nil {
		s.sums[table] = map[string][]byte{}
	}
	for _, row := range rows {
		if row.Value == nil {
			delete(s.sums[table], row.Key)
		} else {
			s.sums[table][row.Key] = bytes.Clone(row.Value)
		}
	}
	return store.Version{}, nil
}

func (s *noStore) Drop(_ context.Context, table string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sums, table)
	return nil
}

func (s *noStore) TableNames(_ context.Context, prefix string) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.sums)), func(name string) bool { return !strings.HasPrefix(name, prefix) }), nil
}
