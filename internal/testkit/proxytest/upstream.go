package proxytest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// replyTokens is the size that the upstream reports for every reply.
const replyTokens = 7

// A Reply is what a scripted model says.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	PromptTokens    int // reported in place of the request's count
	// Handler, if set, writes the whole reply itself.
	Handler http.HandlerFunc
}

func (r Reply) message() Message {
	return Message{Role: "assistant", Text: r.Text, Reasoning: r.Reasoning, Calls: r.Calls}
}

// Raw returns a reply of exactly these bytes.
func Raw(status int, contentType, body string) Reply {
	return Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}}
}

// A Model answers a request. It may be called concurrently.
type Model func(*Request) Reply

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

// An Upstream is a provider on loopback. A request that it can read and that a
// provider would refuse fails the test.
type Upstream struct {
	URL string // the base URL, ending in /v1

	t        testing.TB
	mu       sync.Mutex // guards what follows
	model    Model
	requests []*Request
	served   int
}

// NewUpstream starts an upstream. A nil model always says "ok".
func NewUpstream(t testing.TB, model Model) *Upstream {
	t.Helper()
	u := &Upstream{t: t}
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
	if u.model = model; model == nil {
		u.model = Script(Reply{Text: "ok"})
	}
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

func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := &Request{Method: r.Method, URI: r.RequestURI, Header: r.Header}
	request.Body, _ = io.ReadAll(r.Body) // a short body shows in the checks
	if at := slices.IndexFunc(Dialects, func(d Dialect) bool { return strings.HasSuffix(r.URL.Path, d.Path()) }); at >= 0 {
		request.Dialect = Dialects[at]
		u.check(request)
	}
	u.mu.Lock()
	u.requests, u.served = append(u.requests, request), u.served+1
	model, id := u.model, fmt.Sprintf("reply-%d", u.served)
	u.mu.Unlock()

	reply := model(request)
	if reply.Handler != nil {
		reply.Handler(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if request.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	reply.PromptTokens = cmp.Or(reply.PromptTokens, request.Tokens())
	_, _ = w.Write(cmp.Or[Dialect](request.Dialect, Chat{}).Render(reply, id, request.Stream))
}

// UncheckedHeader, on a request, lets a test send what a provider would refuse.
const UncheckedHeader = "X-Test-Unchecked"

func (u *Upstream) check(request *Request) {
	err := request.Dialect.decode(request)
	if err == nil && request.Previous == "" {
		err = request.Valid()
	}
	if err != nil && request.Header.Get(UncheckedHeader) == "" {
		u.t.Errorf("the upstream got an invalid request: %v\n%.2000s", err, request.Body)
	}
}
