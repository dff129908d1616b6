package cache

import (
	"go.etcd.io/bbolt"

	"winnow/cache/internal/boltfile"
)

// longFreelist is the most free pages that every commit lists. After a mass
// expiry the list can be megabytes, which would slow each Save a hundredfold.
// Without it, the next start after a crash must read the whole file instead.
const longFreelist = 8192

func (s *fileStore) needsFreelist() bool {
	return s.keepFreelist.Load() || s.db.Stats().FreePageN <= longFreelist
}

// leaveFreelist spares the next start its walk through the file. Nothing else
// may be writing.
func (s *fileStore) leaveFreelist() {
	if s.db.NoFreelistSync {
		s.keepFreelist.Store(true)
		s.report("listing free pages", s.write(func(*bbolt.Tx) error { return nil }))
	}
}

// pages gives the file as the last commit before tx left it.
func (s *fileStore) pages(tx *bbolt.Tx) (*boltfile.Commit, error) {
	id := tx.ID()
	if tx.Writable() {
		id--
	}
	return boltfile.Open(s.file, s.db.Info().PageSize, id)
}

// freePages commits, so that there is a list, and reads it.
func (s *fileStore) freePages() (free []uint64, err error) {
	s.keepFreelist.Store(true)
	defer s.keepFreelist.Store(false)
	if err := s.write(func(*bbolt.Tx) error { return nil }); err != nil {
		return nil, err
	}
	err = s.locked(func(tx *bbolt.Tx) error {
		pages, err := s.pages(tx)
		if err == nil {
			free, err = pages.FreePages()
		}
		return err
	})
	return free, err
}
