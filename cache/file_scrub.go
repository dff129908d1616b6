package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"go.etcd.io/bbolt"
)

// scrubBatch is how many pages are overwritten while other calls wait.
const scrubBatch = 256

// scrub overwrites the file's free pages with zeros. bbolt copies a page to
// change it, so deleted text lingers in any of them until it is reused.
//
// This is as safe as bbolt's own reuse of a page: it happens inside a write
// transaction, with no reader open, to pages that bbolt then calls free.
func (s *fileStore) scrub(ctx context.Context) error {
	var free []uint64
	// A commit first, so that the older of bbolt's two meta pages, its fallback,
	// does not lead to the deleted data either.
	if err := s.write(func(*bbolt.Tx) error { return nil }); err != nil {
		return err
	}
	err := s.exclusively(func(tx *bbolt.Tx) (err error) {
		free, err = s.freePages(tx)
		return err
	})
	if err != nil {
		return err
	}
	batches := 0
	for pages := range slices.Chunk(free, scrubBatch) {
		// A stop cuts only a long scrub short. The next start does it again.
		if batches++; batches > 64 && ctx.Err() != nil {
			break
		}
		if err := s.exclusively(func(tx *bbolt.Tx) error { return s.zeroPages(tx, pages) }); err != nil {
			return err
		}
	}
	if s.db.NoSync {
		return nil
	}
	return s.file.Sync()
}

// exclusively runs work with no other transaction open, and commits nothing.
func (s *fileStore) exclusively(work func(*bbolt.Tx) error) error {
	return s.explain(catchDamage(func() error {
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		s.readers.Lock()
		defer s.readers.Unlock()
		return work(tx)
	}))
}

// freePages reads bbolt's list of free pages from the file: its API can only
// tell whether one page is free, and reads that page to do so.
func (s *fileStore) freePages(tx *bbolt.Tx) ([]uint64, error) {
	const (
		countAt    = 10      // in a page's header
		headerSize = 16      //
		freelistAt = 16 + 32 // in a meta page
		longList   = 0xFFFF  // the count is then the list's first element
	)
	pageSize := int64(s.db.Info().PageSize)
	var header [freelistAt + 8]byte
	if _, err := s.file.ReadAt(header[:], int64((tx.ID()-1)%2)*pageSize); err != nil {
		return nil, err
	}
	start := int64(binary.NativeEndian.Uint64(header[freelistAt:])) * pageSize
	if _, err := s.file.ReadAt(header[:], start); err != nil {
		return nil, err
	}
	start += headerSize
	count := uint64(binary.NativeEndian.Uint16(header[countAt:]))
	if count == longList {
		count = binary.NativeEndian.Uint64(header[headerSize:])
		start += 8
	}
	pages := make([]uint64, min(count, uint64(tx.Size()/pageSize)))
	list := make([]byte, 8*len(pages))
	if _, err := s.file.ReadAt(list, start); err != nil {
		return nil, err
	}
	_, err := binary.Decode(list, binary.NativeEndian, pages)
	return pages, err
}

func (s *fileStore) zeroPages(tx *bbolt.Tx, pages []uint64) error {
	pageSize := s.db.Info().PageSize
	content, zeros := make([]byte, pageSize), make([]byte, pageSize)
	for _, id := range pages {
		page, err := tx.Page(int(id))
		if err != nil {
			return err
		}
		if page == nil || page.Type != "free" {
			continue // reused, and so overwritten, since the list was read
		}
		offset := int64(id) * int64(pageSize)
		if _, err := s.file.ReadAt(content, offset); err != nil {
			return err
		}
		if !bytes.Equal(content, zeros) {
			if _, err := s.file.WriteAt(zeros, offset); err != nil {
				return err
			}
		}
	}
	return nil
}
