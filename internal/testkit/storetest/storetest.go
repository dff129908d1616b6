// Package storetest gives tests real stores, each empty and their own.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
)

// Path returns the location of a file store that does not exist yet.
func Path(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

// Redis returns the location of an empty Redis store. Its keys have a prefix of
// their own, as the server in WINNOW_TEST_REDIS is shared.
func Redis(t testing.TB) string {
	t.Helper()
	url := os.Getenv("WINNOW_TEST_REDIS")
	if url == "" {
		url = redistest.Start(t).URL()
	}
	return Isolate(url)
}

// Isolate adds a new key prefix to a Redis URL.
func Isolate(url string) string {
	if strings.Contains(url, "?") {
		return url + "&prefix=test-" + rand.Text()
	}
	return url + "?prefix=test-" + rand.Text()
}

// Open opens a working store until the test ends. Opening one Redis location
// twice makes two replicas; a file must be closed before it is opened again.
func Open(t testing.TB, location string, options cache.Options) store.Store {
	t.Helper()
	s := OpenFailing(t, location, options)
	// On a starved machine Redis may miss the first probe.
	redistest.Eventually(t, "the store answers", func() bool {
		_, err := s.TableNames(context.Background(), "")
		return !errors.Is(err, store.ErrUnavailable)
	})
	return s
}

// OpenFailing is [Open] for a store that may be down.
func OpenFailing(t testing.TB, location string, options cache.Options) store.Store {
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
	t.Run("redis", func(t *testing.T) { test(t, Redis(t)) })
}
