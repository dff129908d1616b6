package cache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

func TestManyFreePagesAreListedOnlyAtCloseAndACrashLosesNothing(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(path string, options Options) (store.Store, func() bool) {
		s, err := Open(path, options)
		must(err)
		t.Cleanup(func() { s.Close() })
		file := s.(*guard).backend.(*fileStore)
		return s, func() (listed bool) {
			must(file.view(func(tx *bbolt.Tx) error {
				pages, err := file.pages(tx)
				listed = err == nil && pages.ListsFreePages()
				return err
			}))
			return listed
		}
	}
	ctx, folder := t.Context(), t.TempDir()
	path := filepath.Join(folder, "store.db")
	s, _ := open(path, Options{NoSync: true})
	_, err := s.Write(ctx, "table", nil, store.Row{Value: bytes.Repeat([]byte("secret.."), (longFreelist+100)*os.Getpagesize()/8)})
	must(err)
	must(s.Drop(ctx, "table"))
	must(s.Close())

	s, listed := open(path, Options{NoSync: true})
	if !listed() {
		t.Error("Close left no list")
	}
	must(s.Save(ctx, store.Ref{}, snapshotOf(strings.Repeat("kept", 500))))
	if listed() {
		t.Error("a Save wrote the long list")
	}
	crashed, err := os.ReadFile(path)
	must(err)
	if bytes.Contains(crashed, []byte("secret..")) {
		t.Error("deleted text is still in the file")
	}

	copyPath := filepath.Join(folder, "crashed.db")
	must(os.WriteFile(copyPath, crashed, 0o600))
	s, _ = open(copyPath, Options{NoSync: true})
	_, err = s.Latest(ctx, store.Ref{})
	must(errors.Join(err, s.Close()))

	page := os.Getpagesize()
	clear(crashed[bytes.Index(crashed, []byte("keptkept"))/page*page:][:page])
	must(os.WriteFile(copyPath, crashed, 0o600))
	if _, err := Open(copyPath, Options{}); !errors.Is(err, errDamaged) {
		t.Errorf("opening a damaged file with no list gave %v", err)
	}
}
