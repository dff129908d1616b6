package cache

import (
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"

	"winnow/internal/store"
)

func TestAProxyIsAloneUntilAnotherSharesItsFile(t *testing.T) {
	for name, share := range map[string]func(t *testing.T, own store.Store, open func() store.Store){
		"another proxy joins": func(_ *testing.T, own store.Store, _ func() store.Store) { own.Join() },
		"another process writes": func(t *testing.T, _ store.Store, open func() store.Store) {
			if err := open().Save(t.Context(), store.Ref{}, snapshotOf("b")); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "store.db")
				open := func() store.Store {
					s, err := Open(path, Options{NoSync: true, Logger: slog.New(slog.DiscardHandler)})
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { s.Close() })
					synctest.Wait()
					return s
				}
				own := open()
				lookout := own.Join()
				aloneAfterAWrite := func() bool {
					if err := own.Save(t.Context(), store.Ref{}, snapshotOf("a")); err != nil {
						t.Fatal(err)
					}
					synctest.Wait()
					alone := lookout()
					synctest.Wait()
					return alone()
				}
				if !aloneAfterAWrite() {
					t.Error("the proxy's own write counts as another's")
				}
				share(t, own, open)
				if aloneAfterAWrite() {
					t.Error("the proxy still thinks that it is alone")
				}
			})
		})
	}
}
