package cache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"winnow/cache/internal/sqlite"
)

// An erasure removes deleted data from the disk. SQLite overwrites deleted data and
// frees its pages. But old copies of those pages stay in the write-ahead log, or in the
// file, until the log is emptied. So an erasure first deletes the parts of discarded
// conversations, and then empties the log.
const (
	sweepEvery = time.Minute
	// eraseEvery is the delay before an erasure that no caller is waiting for.
	eraseEvery = time.Second
	// eraseWait is how long a deletion waits for its erasure.
	eraseWait = 5 * time.Second
	// The log cannot be emptied while a reader uses it. readerWait is how long an
	// erasure waits for such a reader. Writes are blocked meanwhile.
	readerWait = 20 * time.Millisecond
	// One transaction deletes at most about purgeBytes bytes. A small transaction does
	// not delay requests, and needs little room in the log.
	purgeBytes = 1 << 20
	// Each deleted part counts towards purgeBytes as the size of its value plus
	// partBytes.
	partBytes = 500
)

// erase commits a deletion, and then waits for the deleted data to leave the disk.
func (s *fileStore) erase(ctx context.Context, apply func(*sqlite.Conn) error) error {
	err := s.update(ctx, apply)
	if err == nil {
		s.awaitErasure(ctx)
	}
	return err
}

func (s *fileStore) eraseSoon() {
	select {
	case s.replaced <- struct{}{}:
	default:
	}
}

// awaitErasure asks for an erasure and waits until it is done. If the erasure is slow,
// awaitErasure stops waiting well before the deadline of ctx, so that the deletion does
// not fail. The erasure then finishes in the background.
func (s *fileStore) awaitErasure(ctx context.Context) {
	wait := eraseWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	done, late := make(chan struct{}), time.After(wait)
	select {
	case s.erasures <- done:
	case <-late:
		s.eraseSoon()
		return
	}
	select {
	case <-done:
	case <-late:
	}
}

// upkeep removes expired data and runs erasures until ctx ends. Its first pass begins
// at once, and also finishes any erasure that a killed process left undone.
func (s *fileStore) upkeep(ctx context.Context) {
	period := sweepEvery
	if s.retention > 0 {
		period = min(period, max(s.retention/2, 100*time.Millisecond))
	}
	sweep := time.NewTimer(0)
	// The channel "due" signals the time for the next erasure. It is nil if no erasure
	// is scheduled.
	var due <-chan time.Time
	var waiting []chan struct{}
	for {
		select {
		case <-sweep.C:
			s.report("removing expired data", s.sweep(ctx))
			sweep.Reset(period)
		case <-s.replaced:
			if due == nil {
				due = time.After(eraseEvery)
			}
			continue
		case <-due:
		case done := <-s.erasures:
			waiting = append(waiting, done)
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.Background(), eraseWait)
			defer cancel()
			s.report("erasing deleted data", errors.Join(s.purge(last), s.emptyLog(context.Background())))
			return
		}
		for len(s.erasures) > 0 {
			waiting = append(waiting, <-s.erasures)
		}
		err := errors.Join(s.purge(ctx), s.emptyLog(ctx))
		if errors.Is(err, sqlite3.BUSY) {
			due = time.After(10 * readerWait)
			continue
		}
		s.report("erasing deleted data", err)
		for _, done := range waiting {
			close(done)
		}
		due, waiting = nil, nil
	}
}

// report logs an error of the upkeep, unless the error is temporary or is logged
// elsewhere.
func (s *fileStore) report(step string, err error) {
	for _, known := range []error{nil, context.Canceled, context.DeadlineExceeded, sqlite3.BUSY, errDamaged, errFull} {
		if errors.Is(err, known) {
			return
		}
	}
	s.logger.Warn("store upkeep failed", "step", step, "error", err)
}

func (s *fileStore) sweep(ctx context.Context) error {
	return s.update(ctx, func(db *sqlite.Conn) error {
		at := now()
		db.Exec(discardConversations+`WHERE expires <= ? AND tenant NOT NULL`, at)
		db.Exec(`DELETE FROM counters WHERE owner IN (SELECT id FROM counter_sets WHERE expires <= ?)`, at)
		db.Exec(`DELETE FROM counter_sets WHERE expires <= ?`, at)
		db.Exec(`DELETE FROM deletions WHERE time <= ?`, at-int64(voidFor))
		return nil
	})
}

// purge deletes the conversations that were discarded. Its commits do not wait for the
// disk: if a power cut undoes them, the next start purges again.
func (s *fileStore) purge(ctx context.Context) error {
	var listed, rest []int64
	for more := true; more; listed = rest {
		err := s.submit(ctx, false, func(db *sqlite.Conn) error {
			rest, more = purgeSome(db, listed)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// purgeSome deletes about purgeBytes of the discarded conversations. It deletes the newest
// parts first, so that each transaction empties neighbouring pages. If the parts were
// deleted in the order of their keys, each transaction would rewrite most of the
// conversation's pages.
//
// The argument "listed" holds the row ids that the previous call listed but did not
// reach. Another process may have reused such an id since then, so a row is deleted only
// if it belongs to the discarded conversation.
func purgeSome(db *sqlite.Conn, listed []int64) (rest []int64, more bool) {
	for room := int64(purgeBytes); room > 0; room -= partBytes {
		conversation := db.Int(`SELECT id FROM conversations WHERE key IS NULL LIMIT 1`)
		if conversation == 0 {
			return nil, false
		}
		if len(listed) == 0 {
			for row := range db.Query(`SELECT rowid FROM parts WHERE conversation = ?`, conversation) {
				listed = append(listed, row.Int(0))
			}
			slices.Sort(listed)
			slices.Reverse(listed)
		}
		for ; len(listed) > 0 && room > 0; listed = listed[1:] {
			room -= partBytes + db.Int(`SELECT length(value) FROM parts WHERE rowid = ?`, listed[0])
			db.Exec(`DELETE FROM parts WHERE rowid = ? AND conversation = ?`, listed[0], conversation)
		}
		db.Exec(`DELETE FROM conversations WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM parts WHERE conversation = ?1)`, conversation)
	}
	return listed, true
}

func (s *fileStore) emptyLog(ctx context.Context) error {
	return s.writer.Use(ctx, func(db *sqlite.Conn) error {
		db.WaitForLocks(readerWait)
		defer db.WaitForLocks(lockWait)
		return s.unlessDamaged(db.EmptyLog)
	})
}
