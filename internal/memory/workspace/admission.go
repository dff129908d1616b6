package workspace

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"winnow/internal/web/apierror"
)

const (
	maxBody = 1 << 20
	// smallBody costs about what its connection does, so it waits for nobody.
	smallBody     = 16 << 10
	heldAtOnce    = 256 << 20
	workingAtOnce = 2
	// transferDeadline keeps a stalled client from holding memory for ever.
	transferDeadline = 2 * time.Minute
)

// A Cost is what a route may take. The zero Cost is for a JSON body of up to 1 MiB.
type Cost struct {
	MaxBody int64
	Heavy   bool // even a small request may take much memory
}

// An admission bounds the memory of all requests together. A tenant's large
// requests go one at a time, and a body takes room only as it arrives, so a slow
// caller keeps nobody else waiting. Only then does the work wait for a turn.
type admission struct {
	room    *semaphore.Weighted
	working *semaphore.Weighted

	mu   sync.Mutex
	busy map[string]chan struct{} // by tenant; closed when its request ends
}

func newAdmission() *admission {
	return &admission{room: semaphore.NewWeighted(heldAtOnce), working: semaphore.NewWeighted(workingAtOnce), busy: map[string]chan struct{}{}}
}

func (a *admission) serve(w http.ResponseWriter, r *http.Request, ws Workspace, route Route) (err error) {
	limit := cmp.Or(route.Cost.MaxBody, maxBody)
	if r.ContentLength > limit {
		return errTooLarge(limit)
	}
	body := &meteredReader{from: r.Body}
	large := route.Cost.Heavy || r.ContentLength < 0 || r.ContentLength > smallBody
	if large {
		leave, err := a.enter(r.Context(), ws.Caller.Tenant)
		if err != nil {
			return err
		}
		defer leave()
		body.room = a.room
		defer func() { a.room.Release(body.held) }()
	}
	connection := http.NewResponseController(w)
	if r.ContentLength != 0 {
		_ = connection.SetReadDeadline(time.Now().Add(transferDeadline)) // a writer without deadlines has no client to stall
	}
	ws.body, err = readBody(body, limit)
	if err != nil {
		return err
	}
	if large {
		if err := a.working.Acquire(r.Context(), 1); err != nil {
			return err
		}
		ws.endTurn = sync.OnceFunc(func() { a.working.Release(1) })
		defer ws.endTurn()
	}
	return route.Handle(w, r, ws)
}

func (a *admission) enter(ctx context.Context, tenant string) (leave func(), err error) {
	for {
		a.mu.Lock()
		ended, busy := a.busy[tenant]
		if !busy {
			ended = make(chan struct{})
			a.busy[tenant] = ended
		}
		a.mu.Unlock()
		if !busy {
			return func() {
				a.mu.Lock()
				defer a.mu.Unlock()
				delete(a.busy, tenant)
				close(ended)
			}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// beginAnswer ends the turn first, as the client decides how long an answer takes.
func (w Workspace) beginAnswer(to http.ResponseWriter) {
	if w.endTurn != nil {
		w.endTurn()
	}
	_ = http.NewResponseController(to).SetWriteDeadline(time.Now().Add(transferDeadline))
}

var errNoRoom = apierror.New(http.StatusServiceUnavailable, "workspace_busy", "other uploads fill the memory that is set aside for them; send this one again")

type meteredReader struct {
	from io.Reader
	room *semaphore.Weighted // nil counts nothing
	held int64
}

func (m *meteredReader) Read(into []byte) (int, error) {
	n, err := m.from.Read(into)
	if m.room != nil {
		if !m.room.TryAcquire(int64(n)) {
			return 0, errNoRoom
		}
		m.held += int64(n)
	}
	return n, err
}
