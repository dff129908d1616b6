package cache

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

// maxGroup bounds the writes that share a commit.
const maxGroup = 256

// A job is a write that waits for its turn. Its apply may run twice. It may give
// errNoParent, store.ErrConflict or errNothingToCommit only if it changed nothing.
type job struct {
	abandoned func() error
	apply     func(*bbolt.Tx) error // nil only tests that the writer is running
	done      chan error
}

func (s *fileStore) view(read func(*bbolt.Tx) error) error {
	s.readers.RLock()
	defer s.readers.RUnlock()
	return s.explain(catchDamage(func() error { return s.db.View(read) }))
}

// update returns once the write is on the disk.
func (s *fileStore) update(ctx context.Context, apply func(*bbolt.Tx) error) error {
	j := &job{abandoned: ctx.Err, apply: apply, done: make(chan error, 1)}
	select {
	case s.jobs <- j:
		return <-j.done
	case <-s.closing:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// writeJobs commits at once whatever is waiting. A lone writer waits for no
// one, and those that arrive during a commit share the next.
func (s *fileStore) writeJobs(ctx context.Context) {
	for {
		var group []*job
		select {
		case j := <-s.jobs:
			group = append(group, j)
		case <-ctx.Done():
			return
		}
		for waiting := true; waiting && len(group) < maxGroup; {
			select {
			case j := <-s.jobs:
				group = append(group, j)
			default:
				waiting = false
			}
		}
		s.commit(group)
	}
}

var errNothingToCommit = errors.New("nothing to commit")

func (s *fileStore) commit(group []*job) {
	refusals := make([]error, len(group))
	err := s.write(func(tx *bbolt.Tx) error {
		outcome := errNothingToCommit
		for i, j := range group {
			if refusals[i] = j.abandoned(); refusals[i] != nil || j.apply == nil {
				continue
			}
			switch err := j.apply(tx); {
			case err == nil:
				outcome = nil
			case errors.Is(err, errNothingToCommit):
			case errors.Is(err, errNoParent), errors.Is(err, store.ErrConflict):
				refusals[i] = err
			default:
				return err
			}
		}
		return outcome
	})
	for i, j := range group {
		switch {
		case err == nil, errors.Is(err, errNothingToCommit):
			j.done <- refusals[i]
		case len(group) == 1:
			j.done <- err
		default:
			// One write too large for the disk must not take the others with it.
			s.commit(group[i : i+1])
		}
	}
}

func (s *fileStore) write(apply func(*bbolt.Tx) error) error {
	if damage := s.damage.Load(); damage != nil {
		return *damage
	}
	return s.locked(func(tx *bbolt.Tx) error {
		if err := apply(tx); err != nil {
			return err
		}
		s.db.NoFreelistSync = !s.needsFreelist()
		return tx.Commit()
	})
}

// locked runs work in a write transaction, and undoes what work does not commit.
// After a panic, bbolt's own Update may walk the file where no one can recover.
func (s *fileStore) locked(work func(*bbolt.Tx) error) error {
	return s.explain(catchDamage(func() error {
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		return work(tx)
	}))
}

// explain says what to do about a fault. After damage is seen nothing more is
// written, so that what is left can still be read.
func (s *fileStore) explain(err error) error {
	switch {
	case errors.Is(err, errDamaged):
		err = fmt.Errorf("the store %s: %w", s.path, err)
		if s.damage.CompareAndSwap(nil, new(err)) {
			s.logger.Error("store is damaged: nothing more is written to it", "error", err)
		}
	case isDiskFull(err):
		err = fmt.Errorf("%w: free some space on the disk of %s, or lower --retention (%w)", errFull, s.path, err)
	}
	return err
}

// isDiskFull goes by the text, because bbolt does not wrap every error.
func isDiskFull(err error) bool {
	if err == nil {
		return false
	}
	for _, full := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if strings.Contains(err.Error(), full.Error()) {
			return true
		}
	}
	return false
}

// probe fails while a commit is stuck on the disk.
func (s *fileStore) probe(ctx context.Context) (shardSet, error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	select {
	case s.jobs <- &job{abandoned: ctx.Err, done: make(chan error, 1)}:
		return 0, nil
	case <-ctx.Done():
		return allShards, fmt.Errorf("the disk has not finished a write in %v", stallLimit)
	}
}
