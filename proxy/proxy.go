// Package proxy is winnow's main listener: it forwards requests to the
// upstream, keeps their prompts within budget and answers the model's recalls.
//
// The store and the tracer may fail at any time; a request is served anyway.
package proxy

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/view"
	"winnow/internal/view/journal"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
)

// The limits of what the proxy remembers.
const (
	planBytes    = 32 << 20
	tenantsBytes = 1 << 20
)

// Options is what a proxy is made of.
type Options struct {
	Config config.Config
	Store  store.Store
	Logger *slog.Logger         // nil logs nothing
	Tracer trace.TracerProvider // nil traces nothing

	Observers []turn.Observer
	Adders    []turn.Adder
	// Routes are mounted under /winnow, where the caller is known.
	Routes []func(chi.Router)
	// OnDelete runs when a caller deletes a conversation, stored or not.
	OnDelete []turn.Eraser
}

// A Proxy is the handler of the main listener.
type Proxy struct {
	options  Options
	router   chi.Router
	upstream *upstream
	tracer   tracer
	policies *policies

	memo     *wire.Memo
	plans    *view.Plans
	journal  *journal.Journal
	accepted *bounded.Cache[string, bool] // tenants whose key the upstream has taken
	inFlight *semaphore.Weighted          // bytes of request bodies
	writes   sync.WaitGroup               // to the store
}

// New returns a proxy. It does not close the store.
func New(options Options) (*Proxy, error) {
	if options.Store == nil {
		return nil, errors.New("the proxy needs a store")
	}
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	p := &Proxy{
		options: options, tracer: newTracer(options.Tracer), memo: wire.NewMemo(int(options.Config.ParseCache)),
		plans: view.NewPlans(planBytes), journal: journal.New(options.Store),
		accepted: bounded.New[string, bool](tenantsBytes), inFlight: semaphore.NewWeighted(int64(options.Config.MaxInFlight)),
	}
	var err error
	if p.upstream, err = newUpstream(options.Config); err != nil {
		return nil, err
	}
	if p.policies, err = newPolicies(options.Config); err != nil {
		return nil, err
	}
	p.route()
	return p, nil
}

func (p *Proxy) route() {
	p.router = chi.NewRouter()
	p.router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		apierror.Write(w, apierror.New(http.StatusNotFound, "unknown_route",
			"no route for %s %q; a client's base URL must end in /v1", r.Method, r.URL.Path))
	})
	p.router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		apierror.Write(w, apierror.New(http.StatusMethodNotAllowed, "method_not_allowed", "%q does not take %s", r.URL.Path, r.Method))
	})
	p.router.Group(func(r chi.Router) {
		r.Use(caller.Identify(p.options.Config.Clients))
		for _, pattern := range []string{"/v1", "/v1/*", "/openai/*", "/w/{workspace}/v1/*", "/w/{workspace}/openai/*"} {
			r.HandleFunc(pattern, p.forward)
		}
		r.Route("/winnow", func(r chi.Router) {
			r.Get("/conversations", p.listConversations)
			r.Get("/conversations/*", p.getConversation)
			r.Delete("/conversations/*", p.deleteConversation)
			for _, mount := range p.options.Routes {
				mount(r)
			}
		})
	})
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.router.ServeHTTP(w, r) }

// Close waits for writes to the store. Call it when no request is open.
func (p *Proxy) Close() {
	p.writes.Wait()
	p.upstream.transport.CloseIdleConnections()
}

// forward serves every route that belongs to the upstream.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	x := p.newExchange(w, r)
	defer x.finish()
	if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		x.refuse(apierror.New(http.StatusBadRequest, "invalid_path", "the path %q leaves the base URL", r.URL.Path))
		return
	}
	for _, format := range formats.All {
		if r.Method == http.MethodPost && strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), format.Path()) {
			x.manage(format)
			return
		}
	}
	x.passThrough()
}
