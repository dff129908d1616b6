package cache

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"winnow/cache/internal/sqlite"
	"winnow/internal/base/datadir"
)

const (
	// lockWait is how long a write waits for other processes' writes.
	lockWait = 30 * time.Second
	// stallLimit is how long a write may take before the store counts as failing.
	stallLimit = 5 * time.Second
	closeLimit = 20 * time.Second
	maxReaders = 8
)

var errDamaged = errors.New("it is damaged, or is not a winnow store: restore a backup, or move the file aside to start an empty store")

// A fileStore keeps everything in one SQLite file, which processes may share.
type fileStore struct {
	// path is the file's path as the user wrote it.
	path      string
	retention time.Duration
	// The field "syncs" is set if commits wait until the data is on the disk.
	syncs  bool
	logger *slog.Logger

	// The pool "writer" has only one connection. In a read-only store, that pool is
	// nil.
	readers, writer *sqlite.Pool
	// damage is set when the file is found to be damaged. From then on, nothing is
	// written to the file.
	damage atomic.Pointer[error]
	// shared is set if another process may have written to the file.
	shared atomic.Bool
	// firstWriter is the writer connection that was made when the file was opened, and
	// firstVersion is that connection's answer to the query [dataVersion] at that time.
	firstWriter  weak.Pointer[sqlite.Conn]
	firstVersion int64

	mu      sync.Mutex // guards the field "waiting"
	waiting []*job

	// Sending to this channel tells [fileStore.upkeep] that a write has replaced or
	// deleted a value. The old bytes must then be erased from the disk soon.
	replaced chan struct{}
	// A caller that wants deleted bytes erased now sends a channel here. upkeep closes
	// the caller's channel when the erasure is done.
	erasures   chan chan struct{}
	stopUpkeep func()
	stopCheck  func()
}

func openFile(path string, options Options) (*fileStore, error) {
	if path == "" {
		var err error
		if path, err = datadir.Path("store.db"); err != nil {
			return nil, fmt.Errorf("finding a folder for the store: %w; name a file with --store", err)
		}
	}
	s := &fileStore{
		path: path, retention: options.Retention, syncs: !options.NoSync, logger: options.Logger.With("store", path),
		replaced: make(chan struct{}, 1), erasures: make(chan chan struct{}, 64),
	}
	if err := s.open(options); err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, explainOpen(err))
	}
	if !options.ReadOnly {
		s.stopUpkeep, s.stopCheck = background(s.upkeep), background(s.checkLarge)
	}
	return s, nil
}

func now() int64 { return time.Now().UnixNano() }

// expiry returns the time at which data expires if it is stored now and kept for the
// given period. A period of zero means for ever.
func expiry(keep time.Duration) int64 {
	if at := now() + int64(keep); keep > 0 && at > 0 {
		return at
	}
	return math.MaxInt64
}

func (s *fileStore) String() string { return s.path }

func (s *fileStore) Close() error {
	closed := make(chan error, 1)
	go func() {
		if s.writer == nil {
			closed <- s.readers.Close()
			return
		}
		s.stopCheck()
		err := s.readers.Close()
		s.stopUpkeep()
		closed <- errors.Join(err, s.writer.Close())
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeLimit):
		return fmt.Errorf("closing the store %s: the disk does not answer", s.path)
	}
}
