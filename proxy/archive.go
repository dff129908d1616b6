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
	// winnow holds back a reply's last byte until the store's writes have finished, but
	// normally for no longer than settleWait. A few requests wait up to
	// [session.SignedWait] longer: see archiver.patient.
	settleWait = 100 * time.Millisecond
	// writeTimeout bounds a write that the reply has stopped waiting for.
	writeTimeout = 30 * time.Second
	tenantsBytes = 1 << 20
)

var errStoreSlow = errors.New("the store did not finish writing in time")

// An archive is the proxy's access to the store. It keeps histories, and the journal
// ([session.Journal]), which holds each conversation's session for the next request.
//
// Sessions, and other things that a later request must look up, are stored as notes
// ([store.Note]). A note in this sense is a small value under a key. It has nothing to
// do with the notes that a plan adds to a view.
type archive struct {
	store     store.Store
	lookout   store.Lookout
	journal   *session.Journal
	summaries *session.Summaries
	lineage   *lineage.Tree
	// accepted holds the tenants whose key the upstream has accepted.
	accepted *bounded.Cache[string, bool]
	writes   sync.WaitGroup

	notesOrigins atomic.Bool
	origins      *bounded.Cache[store.Ref, string]

	mu sync.Mutex
	// The field "open" counts the requests and writes in progress for each conversation.
	// The store may not list such a conversation yet.
	open map[store.Ref]int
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

// The method "hold" counts a conversation as open until the returned function is called.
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

// An archiver makes one request's writes to the store. It saves the history while the
// upstream is being called, and saves the request's record ([turn.Record]) after the
// reply. Notes that the next turn needs, such as a session with hidden rounds, are
// written before the reply's last byte. Other notes are written with the record.
type archiver struct {
	*archive
	x *exchange
	place
	snapshot store.Snapshot
	draft    *steps.Draft

	saved         <-chan error   // nil until the history's write has begun
	saving        sync.WaitGroup // done when the history's write has ended
	needed, later []store.Note
	// onNoted, if set, is called once the store has saved the notes that the next turn
	// needs.
	onNoted         func()
	settled, missed bool
	// patient makes [archiver.settle] wait longer for the notes to be saved. It is set in
	// two cases.
	//
	// In the first case, winnow has edited a request that has signed thinking. Without the
	// notes, another replica could build a different view for the next request, and the
	// upstream would then refuse the thinking.
	//
	// In the second case, the request asks for a summary. The notes then hold the history
	// that the summary will replace.
	patient bool
}

// begin gives a request its archiver, and saves the history at once if the caller is
// known. For an unknown API key, saving waits until the upstream has accepted the key,
// so that a stranger cannot fill the store by sending made-up keys.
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

// The method "note" queues notes that the next turn needs.
func (a *archiver) note(notes ...store.Note) { a.needed = append(a.needed, notes...) }

// The method "write" runs a write to the store in the background, and traces it as a span
// with the given name.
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

// settle writes the notes that the next turn needs. It waits up to settleWait for those
// notes and the history to be saved. If a.patient is set, it waits up to
// [session.SignedWait] more for the notes.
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
