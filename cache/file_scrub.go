package cache

import (
	"bytes"
	"context"
	"encoding/binary"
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
	var deletions, scrubbed uint64
	err := s.view(func(tx *bbolt.Tx) error {
		meta := tx.Bucket(metaBucket)
		deletions = meta.Sequence()
		scrubbed, _ = binary.Uvarint(meta.Get(scrubbedKey))
		return nil
	})
	if err != nil || scrubbed == deletions {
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
	// This commits, so the older of bbolt's two meta pages, its fallback, no
	// longer leads to the deleted data either.
	free, err := s.freePages()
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
	return s.locked(func(tx *bbolt.Tx) error {
		s.readers.Lock()
		defer s.readers.Unlock()
		return work(tx)
	})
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
