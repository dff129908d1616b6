package cache

import (
	"sync/atomic"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// dataVersion gives a number that changes whenever another connection commits.
const dataVersion = `PRAGMA data_version`

func notAlone() bool { return false }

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

// isAlone reports whether no other process has written to the file since this one opened
// it. It reports false if the writer connection is busy.
func (s *fileStore) isAlone() (alone bool) {
	_ = s.writer.TryUse(func(db *sqlite.Conn) error { // if it cannot connect, alone stays false
		version := db.Int(dataVersion)
		alone = db.Err() == nil && db == s.firstWriter.Value() && version == s.firstVersion
		s.shared.Store(!alone)
		return nil
	})
	return alone
}
