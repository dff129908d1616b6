package proxy

import (
	"context"
	"errors"
	"net/http"
	"time"

	"winnow/internal/store"
)

const (
	// settleWait is the longest that a reply's last byte waits for the store.
	settleWait = 100 * time.Millisecond
	// writeTimeout bounds a write that the reply has stopped waiting for.
	writeTimeout = 30 * time.Second
)

var errStoreSlow = errors.New("the store did not finish writing in time")

// archiving is the state of one request's writes.
type archiving struct {
	saved   <-chan error // nil until the write has begun
	noted   []<-chan error
	settled bool
	fault   string
}

// archiveIfTrusted begins the write at once, beside the upstream call, if the
// caller is known. A stranger's waits for the upstream to accept the key, or
// anyone could fill the store.
func (x *exchange) archiveIfTrusted() {
	if _, known := x.accepted.Get(x.record.Caller.Tenant); known || x.record.Caller.Name != "" {
		x.archive()
	}
}

// archiveUnlessRefused begins a write that has waited for the upstream's
// status, which is zero if there was none.
func (x *exchange) archiveUnlessRefused(status int) {
	if x.record.History == nil || x.archiving.saved != nil || status == http.StatusUnauthorized || status == http.StatusForbidden {
		return
	}
	if status == http.StatusOK {
		x.accepted.Put(x.record.Caller.Tenant, true, len(x.record.Caller.Tenant))
	}
	x.archive()
}

func (x *exchange) archive() {
	ref := x.ref()
	snapshot := store.Snapshot{Format: x.format.Name(), Messages: x.record.History.Messages, Time: x.record.Start}
	x.archiving.saved = x.write("store", func(ctx context.Context) error { return x.options.Store.Save(ctx, ref, snapshot) })
}

// write runs a write in the background. A client that hangs up does not stop it.
func (x *exchange) write(name string, write func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	span := x.tracer.step(x.ctx, name)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.ctx), writeTimeout)
	x.writes.Go(func() {
		defer cancel()
		err := write(ctx)
		endSpan(span, err != nil, "store_fault")
		result <- err
	})
	return result
}

// settle waits, briefly, until the next turn can rely on the store. It is
// called before a reply's last byte.
func (x *exchange) settle() {
	if x.archiving.settled || x.archiving.saved == nil {
		return
	}
	x.archiving.settled = true
	defer x.work()()
	if x.page != nil && x.answered() {
		x.note(x.page.Write(x.view.Entry()))
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleWait)
	defer cancel()
	err := await(ctx, x.archiving.saved)
	x.record.ArchiveMissed = err != nil
	x.noteStoreFault(err)
	for _, noted := range x.archiving.noted {
		x.noteStoreFault(await(ctx, noted))
	}
}

// note begins a write to the journal, if there is one.
func (x *exchange) note(write func(context.Context) error) {
	if write != nil {
		x.archiving.noted = append(x.archiving.noted, x.write("store journal", write))
	}
}

// answered reports whether the upstream took the last view, so that what led to
// it is worth remembering.
func (x *exchange) answered() bool {
	last := len(x.record.Rounds) - 1
	return last >= 0 && x.record.Rounds[last].Status == http.StatusOK && !x.record.Rounds[last].Hidden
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

func (x *exchange) noteStoreFault(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		x.record.StoreFaults++
		x.archiving.fault = err.Error()
	}
}
