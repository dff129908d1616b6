package proxytest

import (
	"cmp"
	"errors"
	"net/http/httptest"
	"sync"
	"testing"

	"winnow/internal/testkit/provider"
)

// Script returns a model that gives the replies in turn, and then the last one again.
func Script(replies ...Reply) Model {
	var mu sync.Mutex
	return func(*Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	}
}

// An Upstream is a provider on loopback. A request fails the test if the upstream
// refuses it, or drops some of its reasoning.
type Upstream struct {
	provider.Upstream
	URL string // the base URL, ending in /v1

	t        testing.TB
	timers   timers
	mu       sync.Mutex // guards what follows
	model    Model
	requests []*Request
	expected error
}

// NewUpstream starts an upstream. A nil model always says "ok".
func NewUpstream(t testing.TB, model Model) *Upstream {
	t.Helper()
	u := &Upstream{t: t}
	u.Model, u.Observe = u.answer, u.observe
	u.SetModel(model)
	server := httptest.NewServer(u)
	t.Cleanup(server.Close)
	u.URL = server.URL + "/v1"
	return u
}

// SetModel changes who answers.
func (u *Upstream) SetModel(model Model) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.model = model
	if model == nil {
		u.model = Script(Reply{Text: "ok"})
	}
}

// Expect lets one kind of refusal, such as ErrBound, not fail the test.
func (u *Upstream) Expect(refusal error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.expected = refusal
}

// Take returns the requests since the last call.
func (u *Upstream) Take() []*Request {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.requests
	u.requests = nil
	return taken
}

// Last returns the latest request that has not been taken.
func (u *Upstream) Last() *Request {
	u.t.Helper()
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.requests) == 0 {
		u.t.Fatal("the upstream has had no request")
	}
	return u.requests[len(u.requests)-1]
}

func (u *Upstream) observe(request *Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.requests = append(u.requests, request)
	if fault := cmp.Or(request.Refusal, request.Dropped); fault != nil && (u.expected == nil || !errors.Is(fault, u.expected)) {
		u.t.Errorf("the upstream got an invalid request: %v\n%.2000s", fault, request.Body)
	}
}

func (u *Upstream) answer(request *Request) Reply {
	u.mu.Lock()
	model := u.model
	u.mu.Unlock()
	return model(request)
}
