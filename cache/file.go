package cache

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

// The file's top-level buckets.
var (
	metaBucket  = []byte("winnow")
	formatKey   = []byte("format")
	scrubbedKey = []byte("scrubbed") // how many of the deletions counted by the bucket's sequence
	tableBucket = []byte("tables")

	conversationShelf = shelf{index: []byte("conversation-index"), data: []byte("conversations")}
	counterShelf      = shelf{index: []byte("counter-index"), data: []byte("counters")}
)

const (
	lockWait = time.Second
	// checkLimit is how long opening looks for damage, in a file too large to read at once.
	checkLimit = 500 * time.Millisecond
	// stallLimit is how long the disk may take before it counts as failing.
	stallLimit = 5 * time.Second
	closeLimit = 20 * time.Second
)

var errDamaged = errors.New("it is damaged, or is not a winnow store: restore a backup, or move it aside to start an empty one")

// A fileStore keeps everything in one bbolt file.
type fileStore struct {
	path      string
	db        *bbolt.DB
	file      *os.File // bbolt's own handle
	retention time.Duration
	logger    *slog.Logger

	jobs    chan *job
	deleted map[store.Ref]deletion // used only by jobs
	damage  atomic.Pointer[error]  // once set, nothing more is written

	keepFreelist atomic.Bool // commits must write the list of free pages, however long

	readers sync.RWMutex       // read-held by transactions that may see freed pages
	scrubs  chan chan struct{} // asks for a scrub; the channel is closed after it

	stopUpkeep, stopWriter func()
	closing                <-chan struct{} // closed when the writer stops
}

func openFile(path string, options Options) (*fileStore, error) {
	if path == "" {
		folder, err := dataFolder()
		if err != nil {
			return nil, fmt.Errorf("finding a folder for the store: %w; name a file with --store", err)
		}
		path = filepath.Join(folder, "winnow", "store.db")
	}
	s := &fileStore{
		path: path, retention: options.Retention, logger: options.Logger.With("store", path),
		jobs: make(chan *job), deleted: map[store.Ref]deletion{}, scrubs: make(chan chan struct{}, 64),
	}
	if err := s.open(options); err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, explainOpen(err))
	}
	s.closing, s.stopWriter = background(s.writeJobs)
	s.stopUpkeep = func() {}
	if !options.ReadOnly {
		_, s.stopUpkeep = background(s.upkeep)
	}
	return s, nil
}

// catchDamage turns into an error what bbolt does on a bad page: a panic, or a
// fault in its memory map.
func catchDamage(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%.200v)", errDamaged, fmt.Sprint(cause))
		}
	}()
	return work()
}

func (s *fileStore) String() string { return s.path }

func (s *fileStore) Close() error {
	closed := make(chan error, 1)
	go func() {
		s.stopUpkeep()
		s.stopWriter()
		s.leaveFreelist()
		closed <- s.db.Close()
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeLimit):
		return fmt.Errorf("closing the store %s: the disk does not answer", s.path)
	}
}
