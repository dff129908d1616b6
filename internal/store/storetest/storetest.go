// Package storetest gives tests real stores, each empty and their own.
package storetest

import (
	"path/filepath"
	"testing"

	"winnow/cache"
	"winnow/internal/store"
)

// Path returns the location of a file store that does not exist yet.
func Path(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

// Open opens a store until the test ends. Opening one Redis location twice makes
// two replicas; a file must be closed before it is opened again.
func Open(t testing.TB, location string, options cache.Options) store.Store {
	t.Helper()
	s, err := cache.Open(location, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("closing the store: %v", err)
		}
	})
	return s
}

// File returns a file store. It does not wait for the disk.
func File(t testing.TB) store.Store {
	t.Helper()
	return Open(t, Path(t), cache.Options{NoSync: true})
}

// Each runs a subtest on each back end.
func Each(t *testing.T, test func(*testing.T, store.Store)) {
	t.Helper()
	EachLocation(t, func(t *testing.T, location string) {
		test(t, Open(t, location, cache.Options{NoSync: true}))
	})
}

// EachLocation is [Each] for a test that opens the store itself.
func EachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("file", func(t *testing.T) { test(t, Path(t)) })
}
