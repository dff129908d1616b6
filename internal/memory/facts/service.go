// Package facts is a workspace's long-term memory, after SimpleMem: what is said
// becomes short facts, and those that bear on a new message are attached to it.
//
// Writing happens off the request's path, and reading has a deadline, so a
// request is served whatever the store or the model does.
package facts

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/model"
	"winnow/internal/memory/workspace"
	"winnow/internal/store"
)

const (
	// indexMemory bounds the ledgers that one replica keeps loaded.
	indexMemory  = 1 << 30
	storeTimeout = 30 * time.Second
)

// Options is what a Service needs.
type Options struct {
	Settings   config.Memory
	Store      store.Store
	Workspaces *workspace.Service
	Model      *model.Client
	Logger     *slog.Logger
	// Count adds to the metric of an event. It must not block.
	Count func(event string, n int)
	// NoWorkers leaves the queue to other processes.
	NoWorkers bool
}

// A Service is safe for concurrent use.
type Service struct {
	options Options
	queue   *queue.Queue
	wake    chan struct{} // tells the dispatcher that a job may be ready

	intake     chan *offer
	intakeRoom *semaphore.Weighted
	inHand     *offer // the one that is being stored

	ledgersMu sync.Mutex // makes finding or creating a ledger one step
	ledgers   *bounded.Cache[string, *ledger.Ledger]

	sweptHour atomic.Int64 // when the records of deletions were last swept

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts a Service, which works in the background until it is closed.
func New(options Options) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{
		options: options, queue: queue.New(options.Store, options.Settings.QueueLimit),
		intake: make(chan *offer, intakeOffers), intakeRoom: semaphore.NewWeighted(intakeMemory),
		wake: make(chan struct{}, 1), ledgers: bounded.New[string, *ledger.Ledger](indexMemory), stop: stop,
	}
	s.running.Go(func() { s.takeIn(ctx) })
	if !options.NoWorkers {
		s.running.Go(func() { s.dispatch(ctx) })
	}
	return s
}

// Extension returns what facts add to workspaces.
func (s *Service) Extension() workspace.Extension {
	return workspace.Extension{Routes: s.routes(), OnPrompt: s.attach, OnDelete: s.forgetWorkspace, Quoted: s.quoted}
}

// Close stores the turns that are still in memory and hands back the jobs in
// hand. It waits for no model: another replica, or the next start, goes on.
func (s *Service) Close(ctx context.Context) error {
	s.stop()
	s.running.Wait()
	return s.flush(ctx)
}

// open returns a workspace's ledger, up to date.
func (s *Service) open(ctx context.Context, workspaceID string) (*ledger.Ledger, error) {
	s.ledgersMu.Lock()
	l, loaded := s.ledgers.Get(workspaceID)
	if !loaded {
		l = ledger.New(s.options.Store, workspaceID, s.options.Model.EmbeddingModel())
		s.ledgers.Put(workspaceID, l, 0)
	}
	s.ledgersMu.Unlock()
	if err := l.Sync(ctx); err != nil {
		return nil, err
	}
	// The cache refuses what would fill half of it, and a ledger that is not kept
	// would be rebuilt for every request.
	s.ledgers.Put(workspaceID, l, min(l.Size(), indexMemory/2-1024))
	return l, nil
}

// fault logs and counts a failure that no caller hears of.
func (s *Service) fault(ctx context.Context, event, message string, err error) {
	s.options.Count(event, 1)
	level := slog.LevelWarn
	if errors.Is(err, store.ErrUnavailable) {
		level = slog.LevelDebug // the store has said so once
	}
	s.options.Logger.Log(ctx, level, message, "error", err)
}

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 5 * time.Minute
)

func pauseAfter(failures int) time.Duration {
	return min(firstPause<<min(failures-1, 16), maxPause)
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// wait returns after d, on a signal, or when ctx ends.
func wait(ctx context.Context, d time.Duration, signals chan struct{}) {
	select {
	case <-time.After(d):
	case <-signals:
	case <-ctx.Done():
	}
}
