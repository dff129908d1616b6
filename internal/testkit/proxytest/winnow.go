package proxytest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/store"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

// Key is the credential that requests carry unless a test sets another.
const Key = "test-key"

// A Winnow is a whole winnow on loopback.
type Winnow struct {
	URL string // of the main listener, without /v1
	// AdminURL needs no token unless the test sets admin_token: it adds the owner's.
	AdminURL string
	Store    store.Store
	// Stop ends it as a shutdown does. The test's end calls it too.
	Stop func()

	t      testing.TB
	client provider.Client
	log    testenv.Log
}

// Start runs a winnow with a store of its own in front of an upstream. change
// may be nil. It shares the clock of the upstream's cache, so to advance that
// clock is a pause for both.
func Start(t testing.TB, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	return StartOn(t, storetest.File(t), upstream, change)
}

// StartOn is Start on a given store, as for a replica or a restart.
func StartOn(t testing.TB, kept store.Store, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	return start(t, app.Options{Store: kept}, upstream, change)
}

// StartAsRun is Start for a winnow that serves one agent, as under winnow run.
func StartAsRun(t testing.TB, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	return start(t, app.Options{Store: storetest.File(t), AgentLives: true}, upstream, change)
}

func start(t testing.TB, options app.Options, upstream *Upstream, change func(*config.Config)) *Winnow {
	t.Helper()
	settings := config.Default()
	settings.Upstream = upstream.URL
	if change != nil {
		change(&settings)
	}
	w := &Winnow{Store: options.Store, t: t}
	options.Config, options.Logger = settings, slog.New(slog.NewJSONHandler(&w.log, nil))
	options.Now, options.AfterFunc = upstream.Cache.Time, upstream.afterFunc
	made, err := app.New(t.Context(), options)
	if err != nil {
		t.Fatalf("starting winnow: %v", err)
	}
	var forOperators http.Handler = made.Admin
	if settings.AdminToken == "" {
		forOperators = testenv.WithBearer(made.Admin.Token, made.Admin)
	}
	main, admin := httptest.NewServer(made.Proxy), httptest.NewServer(forOperators)
	w.URL, w.AdminURL, w.client = main.URL, admin.URL, provider.NewClient(main.URL, Key)
	w.Stop = sync.OnceFunc(func() {
		w.client.HTTP.CloseIdleConnections()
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
	reply, err := w.client.Open(ctx, method, path, body, header...)
	if err != nil {
		w.t.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// Do is Open, and reads the reply.
func (w *Winnow) Do(method, path string, body []byte, header ...string) Response {
	w.t.Helper()
	return provider.Read(w.Open(context.Background(), method, path, body, header...)) //nolint:bodyclose // Read does
}

// Post sends a prompt.
func (w *Winnow) Post(dialect Dialect, prompt Prompt, header ...string) Response {
	w.t.Helper()
	return w.Do(http.MethodPost, provider.Route(dialect, prompt), dialect.Encode(prompt), header...)
}

// Ask sends a prompt, and fails the test unless a well-formed answer comes.
func (w *Winnow) Ask(dialect Dialect, prompt Prompt, header ...string) Answer {
	w.t.Helper()
	answer, err := w.client.Ask(context.Background(), dialect, prompt, header...)
	if err != nil {
		w.t.Fatalf("%v:\n%.4000s", err, answer.Body)
	}
	return answer
}

// Log returns what has been logged, as JSON lines. After Stop it is complete.
func (w *Winnow) Log() string { return w.log.String() }
