package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"go.etcd.io/bbolt"
)

const (
	// scrubBatch is how many pages are overwritten while other calls wait.
	scrubBatch = 256
	// A stop cuts a scrub short only after this many batches.
	batchesAtStop = 64
)

// countDeletion asks for a scrub, in a way that survives a crash.
func countDeletion(tx *bbolt.Tx) error {
	_, err := tx.Bucket(metaBucket).NextSequence()
	return err
}

// scrub overwrites the file's free pages with zeros, if anything was deleted
// since it last did. bbolt copies a page to change it, so deleted text may
// linger in any of them until it is reused.
//
// This is as safe as bbolt's own reuse of a page: it happens inside a write
// transaction, with no reader open, to pages that bbolt then calls free.
func (s *fileStore) scrub(ctx context.Context) error {
	var deletions uint64
	// This commits, so that the older of bbolt's two meta pages, its fallback,
	// no longer leads to the deleted data either.
	err := s.write(func(tx *bbolt.Tx) error {
		meta := tx.Bucket(metaBucket)
		deletions = meta.Sequence()
		if scrubbed, _ := binary.Uvarint(meta.Get(scrubbedKey)); scrubbed == deletions {
			return errNothingToCommit
		}
		return nil
	})
	if errors.Is(err, errNothingToCommit) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.zeroFreePages(ctx); err != nil {
		return err
	}
	// bbolt syncs the file, zeros included, before it makes a commit visible.
	return s.write(func(tx *bbolt.Tx) error {
		return tx.Bucket(metaBucket).Put(scrubbedKey, binary.AppendUvarint(nil, deletions))
	})
}

func (s *fileStore) zeroFreePages(ctx context.Context) error {
	var free []uint64
	err := s.exclusively(func(tx *bbolt.Tx) (err error) {
		free, err = s.freePages(tx)
		return err
	})
	if err != nil {
		return err
	}
	batches := 0
	for pages := range slices.Chunk(free, scrubBatch) {
		if batches++; batches > batchesAtStop && ctx.Err() != nil {
			return ctx.Err()
		}
		if err := s.exclusively(func(tx *bbolt.Tx) error { return s.zeroPages(tx, pages) }); err != nil {
			return err
		}
	}
	return nil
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
		headerSize = 16
		countAt    = 10      // in a page's header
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
