package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"winnow/internal/base/bounded"
	"winnow/internal/store"
	"winnow/internal/view/journal"
)

const (
	// settleWait is the longest that a reply's last byte waits for the store.
	settleWait = 100 * time.Millisecond
	// writeTimeout bounds a write that the reply has stopped waiting for.
	writeTimeout = 30 * time.Second
	tenantsBytes = 1 << 20
)

var errStoreSlow = errors.New("the store did not finish writing in time")

// An archive keeps histories and journals.
type archive struct {
	store    store.Store
	journal  *journal.Journal
	accepted *bounded.Cache[string, bool] // tenants whose key the upstream has taken
	writes   sync.WaitGroup
}

func newArchive(s store.Store) *archive {
	return &archive{store: s, journal: journal.New(s), accepted: bounded.New[string, bool](tenantsBytes)}
}

// An archiver makes one request's writes, beside its calls to the upstream.
type archiver struct {
	*archive
	x        *exchange
	ref      store.Ref
	snapshot store.Snapshot

	saved           <-chan error // nil until the write has begun
	noted           []<-chan error
	settled, missed bool
}

// begin saves the history at once if the caller is known. A stranger's waits
// for the upstream to accept the key, or anyone could fill the store.
func (s *archive) begin(x *exchange, made *prepared) *archiver {
	snapshot := store.Snapshot{Format: made.request.Format.Name(), Messages: made.request.History.Elements(), Time: x.start}
	a := &archiver{archive: s, x: x, ref: made.ref, snapshot: snapshot}
	_, known := s.accepted.Get(x.caller.Tenant)
	if known || x.caller.Name != "" {
		a.save()
	}
	return a
}

// saveUnlessRefused takes the upstream's status, which is zero if there was none.
func (a *archiver) saveUnlessRefused(status int) {
	if a.saved != nil || status == http.StatusUnauthorized || status == http.StatusForbidden {
		return
	}
	if status == http.StatusOK {
		a.accepted.Put(a.ref.Tenant, true, len(a.ref.Tenant))
	}
	a.save()
}

func (a *archiver) save() {
	a.saved = a.write("store", func(ctx context.Context) error { return a.store.Save(ctx, a.ref, a.snapshot) })
}

// note begins a write to the journal, if there is one.
func (a *archiver) note(write func(context.Context) error) {
	if write != nil {
		a.noted = append(a.noted, a.write("store journal", write))
	}
}

// write runs a write in the background. A client that hangs up does not stop it.
func (a *archiver) write(name string, write func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	span := a.x.tracer.step(a.x.ctx, name)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(a.x.ctx), writeTimeout)
	a.writes.Go(func() {
		defer cancel()
		err := write(ctx)
		endSpan(span, err != nil, "store_fault")
		result <- err
	})
	return result
}

// settle waits for the writes, up to settleWait.
func (a *archiver) settle() {
	a.settled = true
	if a.saved == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleWait)
	defer cancel()
	err := await(ctx, a.saved)
	a.missed = err != nil
	a.x.faults.noteStore(err)
	for _, noted := range a.noted {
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
