package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/session"
	"winnow/internal/session/lineage"
	"winnow/internal/store"
	"winnow/internal/store/steps"
)

const (
	// settleWait is the longest that a reply's last byte waits for the store's writes.
	settleWait = 100 * time.Millisecond
	// writeTimeout bounds a write that the reply has stopped waiting for.
	writeTimeout = 30 * time.Second
	tenantsBytes = 1 << 20
)

var errStoreSlow = errors.New("the store did not finish writing in time")

// An archive is the proxy's access to the store. It keeps histories, and the journal
// ([session.Journal]) from which a conversation's next request continues its view.
type archive struct {
	store     store.Store
	lookout   store.Lookout
	journal   *session.Journal
	summaries *session.Summaries
	lineage   *lineage.Tree
	accepted  *bounded.Cache[string, bool] // tenants whose key the upstream has taken
	writes    sync.WaitGroup

	notesOrigins atomic.Bool
	origins      *bounded.Cache[store.Ref, string]

	mu   sync.Mutex
	open map[store.Ref]int // requests and writes under way, which the store may not list yet
}

func newArchive(s store.Store, settings config.Config) *archive {
	journal := session.NewJournal(s)
	journal.MemoryOnly = settings.Store == config.NoStore
	return &archive{
		store: s, lookout: s.Join(), journal: journal, summaries: session.NewSummaries(s), lineage: lineage.New(s, settings.Retention),
		origins:  bounded.New[store.Ref, string](originsBytes),
		accepted: bounded.New[string, bool](tenantsBytes), open: map[store.Ref]int{},
	}
}

// hold counts a conversation as open until release is called.
func (s *archive) hold(ref store.Ref) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[ref]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open[ref]--
		if s.open[ref] == 0 {
			delete(s.open, ref)
		}
	}
}

func (s *archive) openConversations(tenant string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for ref := range s.open {
		if ref.Tenant == tenant {
			ids = append(ids, ref.Conversation)
		}
	}
	return ids
}

// An archiver makes one request's writes. It saves the history while the upstream is
// being called, and the record after the reply. Notes that the next turn needs are
// written before the reply's last byte. Other notes are written with the record.
type archiver struct {
	*archive
	x *exchange
	place
	snapshot store.Snapshot
	draft    *steps.Draft

	saved           <-chan error   // nil until the history's write has begun
	saving          sync.WaitGroup // done when the history's write has ended
	needed, later   []store.Note
	onNoted         func() // if set, is called once the store has taken the needed notes
	settled, missed bool
	patient         bool // settle waits longer, as without the needed notes the next request would be refused, or a history lost
}

// begin gives a request its archiver, and saves the history at once if the caller is
// known. For an unknown key, saving waits until the upstream has accepted the key.
// Otherwise anyone could fill the store.
func (s *archive) begin(x *exchange, made *prepared) {
	snapshot := store.Snapshot{Format: made.request.Format.Name(), Messages: made.request.History.Elements(), Time: x.start}
	a := &archiver{archive: s, x: x, place: made.place, snapshot: snapshot, draft: made.step}
	x.archiver = a
	_, known := s.accepted.Get(x.caller.Tenant)
	if known || x.caller.Name != "" {
		a.save()
	}
}

// keyAccepted marks the caller as known and saves its history, now that the upstream
// has begun a real reply.
func (a *archiver) keyAccepted() {
	if a.saved == nil {
		a.accepted.Put(a.ref.Tenant, true, len(a.ref.Tenant))
		a.save()
	}
}

// keyInDoubt marks the caller as unknown again, as its key may have been revoked.
func (a *archiver) keyInDoubt() {
	if a.saved != nil {
		a.accepted.Remove(a.ref.Tenant)
	}
}

func (a *archiver) save() {
	a.saving.Add(1)
	a.saved = a.write("store", func(ctx context.Context) error {
		defer a.saving.Done()
		if a.aside {
			return nil
		}
		return a.store.Save(ctx, a.ref, a.snapshot, a.notes...)
	})
}

// note adds notes that the next turn needs.
func (a *archiver) note(notes ...store.Note) { a.needed = append(a.needed, notes...) }

// write runs a write in the background, under a span.
func (a *archiver) write(name string, write func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	span := a.x.tracer.step(a.x.ctx, name)
	a.inBackground(func(ctx context.Context) {
		err := write(ctx)
		endSpan(span, err != nil, "store_fault")
		result <- err
	})
	return result
}

// inBackground runs work on a goroutine that goes on even if the client hangs up.
func (a *archiver) inBackground(work func(context.Context)) {
	release := a.hold(a.ref)
	a.writes.Go(func() {
		defer release()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(a.x.ctx), writeTimeout)
		defer cancel()
		work(ctx)
	})
}

// settle writes the needed notes, and waits up to settleWait for them and for the
// history. A patient archiver waits longer for the notes.
func (a *archiver) settle() {
	a.settled = true
	var noted <-chan error
	if needed := a.needed; len(needed) > 0 {
		noted = a.write("store journal", func(ctx context.Context) error {
			err := a.store.PutNotes(ctx, needed...)
			if err == nil && a.onNoted != nil {
				a.onNoted()
			}
			return err
		})
		a.needed = nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleWait)
	defer cancel()
	if a.saved != nil {
		err := await(ctx, a.saved)
		a.missed = err != nil
		a.x.faults.noteStore(err)
	}
	if a.patient {
		ctx, cancel = context.WithTimeout(context.Background(), session.SignedWait)
		defer cancel()
	}
	if noted != nil {
		a.x.faults.noteStore(await(ctx, noted))
	}
}

func await(ctx context.Context, result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		if len(result) > 0 {
			return <-result
		}
		return errStoreSlow
	}
}
