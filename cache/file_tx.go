package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// A job is a write that waits for the writer connection. Several jobs may share one
// transaction. If that transaction fails, each job is tried again alone, so a job's
// function "apply" may run twice. But if the transaction failed because the file stayed
// locked (sqlite3.BUSY), all the jobs fail without a second try.
//
// If "apply" returns errNoParent or store.ErrConflict, the function must have changed
// nothing, because the transaction is still committed for the other jobs.
type job struct {
	abandoned func() error
	apply     func(*sqlite.Conn) error
	// If durable is set, the job's commit waits for the disk.
	durable bool
	// Each goroutine that submits a job waits for the writer connection, and the goroutine
	// that gets the connection commits other goroutines' jobs too. It calls "taken" for each
	// job that it takes from the queue, so that the job's submitter stops waiting for the
	// connection.
	taken func()
	done  chan error
}

func (s *fileStore) view(ctx context.Context, read func(*sqlite.Conn) error) error {
	return s.explain(s.readers.Use(ctx, func(db *sqlite.Conn) error {
		return db.Read(func() error { return read(db) })
	}))
}

// update returns once the write is on the disk.
func (s *fileStore) update(ctx context.Context, apply func(*sqlite.Conn) error) error {
	return s.submit(ctx, true, apply)
}

// submit returns once the write is committed. The goroutine that gets the writer
// connection commits all waiting jobs in one transaction. So a write is committed at
// once if the connection is free, and writes that arrive during a commit share the next
// commit.
func (s *fileStore) submit(ctx context.Context, durable bool, apply func(*sqlite.Conn) error) error {
	untaken, taken := context.WithCancel(context.Background())
	defer taken()
	j := &job{abandoned: ctx.Err, apply: apply, durable: durable, taken: taken, done: make(chan error, 1)}
	s.mu.Lock()
	s.waiting = append(s.waiting, j)
	s.mu.Unlock()
	err := s.writer.Use(untaken, func(db *sqlite.Conn) error {
		if untaken.Err() == nil {
			s.commit(db, s.takeWaiting())
		}
		return nil
	})
	if err != nil && untaken.Err() == nil {
		for _, stranded := range s.takeWaiting() {
			stranded.done <- s.explain(err)
		}
	}
	return <-j.done
}

func (s *fileStore) takeWaiting() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.waiting
	s.waiting = nil
	for _, j := range group {
		j.taken()
	}
	return group
}

func (s *fileStore) commit(db *sqlite.Conn, group []*job) {
	refusals := make([]error, len(group))
	err := s.unlessDamaged(func() error {
		if s.syncs && !slices.ContainsFunc(group, func(j *job) bool { return j.durable }) {
			// No job needs to wait for the disk. With this setting, a power cut may
			// undo the commit, but cannot damage the file.
			db.Script(`PRAGMA synchronous = normal`)
			defer db.Script(`PRAGMA synchronous = full`)
		}
		return db.Write(func() error {
			for i, j := range group {
				refusals[i] = j.abandoned()
				if refusals[i] != nil {
					continue
				}
				refusals[i] = j.apply(db)
				if err := refusals[i]; err != nil && !errors.Is(err, errNoParent) && !errors.Is(err, store.ErrConflict) {
					return err
				}
			}
			return nil
		})
	})
	for i, j := range group {
		switch {
		case err == nil:
			j.done <- refusals[i]
		case len(group) == 1, errors.Is(err, sqlite3.BUSY):
			j.done <- err
		default:
			// The shared transaction failed, so each job is tried again alone.
			// Otherwise one write that is too large for the disk would make all the
			// others fail.
			s.commit(db, group[i:i+1])
		}
	}
}

// unlessDamaged calls the given function only if no damage has been seen. More writes
// to a damaged file could destroy the data that is still readable.
func (s *fileStore) unlessDamaged(write func() error) error {
	if damage := s.damage.Load(); damage != nil {
		return *damage
	}
	return s.explain(write())
}

// explain adds advice to an error that reports a damaged file or a full disk. If the
// file is damaged, explain also stops all later writes. If the disk is full, explain
// tries to free space.
func (s *fileStore) explain(err error) error {
	switch {
	case isDamage(err):
		err = fmt.Errorf("the store %s: %w (%w)", s.path, errDamaged, err)
		if s.damage.CompareAndSwap(nil, new(err)) {
			s.logger.Error("store is damaged: nothing more is written to it", "error", err)
		}
	case isDiskFull(err):
		s.eraseSoon() // emptying the write-ahead log frees some space
		err = fmt.Errorf("%w: free some space on the disk of %s, or lower --retention (%w)", errFull, s.path, err)
	}
	return err
}

func isDamage(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.IOERR_SHORT_READ)
}

func isDiskFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// probe reports all shards as failing if the writer connection stays busy for
// stallLimit, which means that a write is stuck.
func (s *fileStore) probe(ctx context.Context) (shardSet, error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	if s.writer != nil && errors.Is(s.writer.Use(ctx, func(*sqlite.Conn) error { return nil }), context.DeadlineExceeded) {
		return allShards, fmt.Errorf("no write has finished in %v: the disk has stalled, or another process keeps the file locked", stallLimit)
	}
	return 0, nil
}
