package cache

import (
	"sync/atomic"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// dataVersion is a query that returns a number that changes whenever another connection
// commits.
const dataVersion = `PRAGMA data_version`

func notAlone() bool { return false }

// Join counts one more proxy as a user of this store. It returns a [store.Lookout]: a
// function with which that proxy can check whether it has been the store's only user. A
// proxy that is the only user need not read the store to learn what other proxies have
// done.
func (g *guard) Join() store.Lookout {
	g.proxies.Add(1)
	return func() func() bool {
		file, isFile := g.backend.(*fileStore)
		if !isFile || g.readOnly || g.proxies.Load() > 1 || file.shared.Load() || g.admit(allShards) != nil {
			return notAlone
		}
		var alone atomic.Bool
		go func() {
			defer g.calls.Done()
			growStack(0)
			alone.Store(file.isAlone())
		}()
		return alone.Load
	}
}

// isAlone reports whether no other process has written to the file since this process
// opened the file. If the writer connection is busy, isAlone does not wait, and reports
// false.
func (s *fileStore) isAlone() (alone bool) {
	// If TryUse cannot connect, alone stays false.
	_ = s.writer.TryUse(func(db *sqlite.Conn) error {
		version := db.Int(dataVersion)
		alone = db.Err() == nil && db == s.firstWriter.Value() && version == s.firstVersion
		s.shared.Store(!alone)
		return nil
	})
	return alone
}
