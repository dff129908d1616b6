package proxytest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

// Key is the credential that requests carry unless a test sets another.
const Key = "test-key"

// A Winnow is a whole winnow on loopback.
type Winnow struct {
	URL      string // of the main listener, without /v1
	AdminURL string
	Store    store.Store
	// Stop ends it as a shutdown does. The test's end calls it too.
	Stop func()

	t      testing.TB
	client *http.Client
	log    testenv.Log
}

// Start runs a winnow with a store of its own in front of an upstream. change
// may be nil.
func Start(t testing.TB, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	return StartOn(t, storetest.File(t), upstream, change)
}

// StartOn is Start on a given store, as for a replica or a restart.
func StartOn(t testing.TB, kept store.Store, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	settings := config.Default()
	settings.Upstream = upstream.URL
	if change != nil {
		change(&settings)
	}
	w := &Winnow{Store: kept, t: t, client: &http.Client{Transport: &http.Transport{DisableCompression: true}}}
	made, err := app.New(t.Context(), app.Options{Config: settings, Store: kept, Logger: slog.New(slog.NewJSONHandler(&w.log, nil))})
	if err != nil {
		t.Fatalf("starting winnow: %v", err)
	}
	main, admin := httptest.NewServer(made.Proxy), httptest.NewServer(made.Admin)
	w.URL, w.AdminURL = main.URL, admin.URL
	w.Stop = sync.OnceFunc(func() {
		w.client.CloseIdleConnections()
		main.Close()
		admin.Close()
		if err := made.Close(context.Background()); err != nil {
			t.Errorf("closing winnow: %v", err)
		}
	})
	t.Cleanup(w.Stop)
	return w
}

// Budget returns a change that sets the budget.
func Budget(tokens int) func(*config.Config) { return func(c *config.Config) { c.Budget = tokens } }

// Open sends a request to a path on the main listener, or to a whole URL, and
// leaves the reply unread. The header is pairs of name and value.
func (w *Winnow) Open(ctx context.Context, method, path string, body []byte, header ...string) *http.Response {
	w.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = w.URL + path
	}
	request, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+Key)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := w.client.Do(request)
	if err != nil {
		w.t.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// A Response is a reply that has been read.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	Err    error // of reading the body
}

// Number returns a header's value, or 0.
func (r Response) Number(name string) int {
	number, _ := strconv.Atoi(r.Header.Get(name))
	return number
}

// Failure returns the error in the body, which is zero if there is none.
func (r Response) Failure() APIError {
	var body struct{ Error APIError }
	_ = json.Unmarshal(r.Body, &body)
	return body.Error
}

// Do is Open, and reads the reply.
func (w *Winnow) Do(method, path string, body []byte, header ...string) Response {
	w.t.Helper()
	reply := w.Open(context.Background(), method, path, body, header...)
	defer reply.Body.Close()
	read, err := io.ReadAll(reply.Body)
	return Response{Status: reply.StatusCode, Header: reply.Header, Body: read, Err: err}
}

// Post sends a prompt.
func (w *Winnow) Post(dialect Dialect, prompt Prompt, header ...string) Response {
	w.t.Helper()
	return w.Do(http.MethodPost, "/v1"+dialect.Path(), dialect.Encode(prompt), header...)
}

// An Answer is a model's reply as a client has assembled it.
type Answer struct {
	Message
	Response
	ID           string
	PromptTokens int
	Report       Report
	Comments     int // in the stream
}

// A Report is the member that winnow adds to a reply with hidden rounds.
type Report struct {
	Rounds           int `json:"recall_rounds"`
	PromptTokens     int `json:"hidden_prompt_tokens"`
	CompletionTokens int `json:"hidden_completion_tokens"`
}

// An APIError is an error in OpenAI's shape.
type APIError struct {
	Message, Type string
	Code          string
}

func (f *APIError) Error() string { return f.Code + ": " + f.Message }

// Ask sends a prompt, and fails the test unless a well-formed answer comes.
func (w *Winnow) Ask(dialect Dialect, prompt Prompt, header ...string) Answer {
	w.t.Helper()
	reply := w.Post(dialect, prompt, header...)
	answer, err := dialect.Assemble(reply.Body, prompt.Stream)
	if err != nil || reply.Err != nil || reply.Status != http.StatusOK {
		w.t.Fatalf("status %d, %v, %v:\n%.4000s", reply.Status, reply.Err, err, reply.Body)
	}
	answer.Response = reply
	return answer
}

// Log returns what has been logged, as JSON lines. After Stop it is complete.
func (w *Winnow) Log() string { return w.log.String() }
