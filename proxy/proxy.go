// Package proxy is winnow's main listener: it forwards requests to the
// upstream, keeps their prompts within budget and answers the model's recalls.
//
// A chat request is served even if the store or the tracer fails. The exception is a
// request that uses a held key and names a reply that the provider stores. If the store
// fails, winnow cannot check who owns that reply, and refuses the request.
package proxy

import (
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/internal/session"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/audit"
	"winnow/internal/web/caller"
	"winnow/internal/wire"
	"winnow/proxy/endpoint"
	"winnow/proxy/internal/admission"
)

const planBytes = 32 << 20

// ErrShutdown is the cause with which to cancel a request's context at shutdown. The
// client is then told that winnow stopped before its reply was complete.
var ErrShutdown = apierror.New(http.StatusServiceUnavailable, "shutting_down", "the reply outlasted shutdown_timeout; send the request again")

// Options holds the settings and the dependencies of a proxy.
type Options struct {
	Config config.Config
	Store  store.Store
	Logger *slog.Logger         // nil logs nothing
	Tracer trace.TracerProvider // nil traces nothing
	// Propagator reads and writes a trace's headers. It is needed with Tracer.
	Propagator propagation.TextMapPropagator
	// Network may change how each upstream is reached, such as the HTTP proxy and the
	// certificates. If Network is nil, winnow's own environment variables decide.
	Network func(*http.Transport)
	// Subscription means that requests carry a person's login, and are not billed by the
	// token. winnow then uses the login only for the client's requests and their hidden
	// rounds. For example, it sends no pings.
	Subscription bool
	// Now and AfterFunc are the clock by which pauses are measured and pings are sent. If
	// Now is nil, both use the real clock.
	Now       func() time.Time
	AfterFunc func(wait time.Duration, run func()) (stop func() bool)
	// AgentLives means that winnow serves one agent, and exits when that agent does.
	AgentLives bool

	Observers []turn.Observer
	// RetryStep is called with a request's record and its encoded form if the store failed
	// to save them, so that the save can be tried again. It may be nil.
	RetryStep func(*turn.Record, store.EncodedStep)
	Adders    []turn.Adder
	// Routes are mounted under /winnow. Their handlers run after the caller has been
	// identified.
	Routes []func(chi.Router)
	// The functions in OnDelete run when a caller asks to delete a conversation. They run
	// even if the store has no history for that conversation, since data such as facts may
	// still exist.
	OnDelete []turn.Eraser
	// The functions in OnDeleteUser run once when an end user is deleted, before that
	// user's conversations are deleted.
	OnDeleteUser []turn.UserEraser
}

// A Proxy is the handler of the main listener.
type Proxy struct {
	options  Options
	router   atomic.Pointer[chi.Mux] // made anew when the clients change
	routing  routing
	tracer   tracer
	policies policies

	memo     *wire.Memo
	plans    *session.Plans
	windows  *bounded.Cache[string, toldWindow]
	archive  *archive
	warmer   *warmer
	inFlight *admission.Pool // bytes of request bodies
}

// New returns a proxy. The settings must already have been validated. The proxy never
// closes the store.
func New(options Options) (*Proxy, error) {
	if options.Now == nil {
		options.Now = time.Now
		options.AfterFunc = func(wait time.Duration, run func()) func() bool { return time.AfterFunc(wait, run).Stop }
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	routing, err := newRouting(options.Config, options.Network)
	if err != nil {
		return nil, err
	}
	policies, err := newPolicies(options.Config)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		options: options, routing: routing, tracer: newTracer(options.Tracer, options.Propagator), policies: policies,
		memo: wire.NewMemo(int(options.Config.ParseCache)), plans: session.NewPlans(planBytes), windows: bounded.New[string, toldWindow](windowBytes),
		warmer: newWarmer(), archive: newArchive(options.Store, options.Config), inFlight: admission.NewPool(int64(options.Config.MaxInFlight)),
	}
	p.SetKeys(options.Config)
	return p, nil
}

// SetKeys takes the list of clients and the upstreams' keys from the settings, and
// applies them to every request from now on.
func (p *Proxy) SetKeys(settings config.Config) {
	p.routing.setKeys(settings)
	p.archive.notesOrigins.Store(len(settings.Upstreams) > 0 || settings.HoldsKey())
	p.router.Store(p.newRouter(settings))
}

func (p *Proxy) newRouter(settings config.Config) *chi.Mux {
	router := chi.NewRouter()
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		endpoint.WriteError(w, r, apierror.New(http.StatusNotFound, "unknown_route",
			"no route for %s %q; a client's base URL must usually end in /v1. Anthropic's and Google's clients add the version themselves, but Anthropic's client for Vertex AI does not", r.Method, r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		endpoint.WriteError(w, r, apierror.New(http.StatusMethodNotAllowed, "method_not_allowed", "%q does not take %s", r.URL.Path, r.Method))
	})
	router.Group(func(r chi.Router) {
		r.Use(caller.Identify(settings.Clients, p.refuseKey))
		if settings.HoldsKey() {
			// Clients' keys are not passed on. An upstream that saw such a key could use it to
			// call winnow, and so spend the held key.
			r.Use(caller.Withhold(settings.Clients))
		}
		for _, base := range bases {
			for _, pattern := range endpoint.Patterns() {
				r.With(declineCodexSocket).HandleFunc(base+pattern, p.forward)
			}
		}
		r.Route("/winnow", func(r chi.Router) {
			r.Get("/conversations", withStore(p.listConversations))
			r.Get("/conversations/*", withStore(p.getConversation))
			r.Delete("/conversations/*", withStore(p.deleteConversation))
			r.Delete("/users/*", withStore(p.deleteUser))
			for _, mount := range p.options.Routes {
				mount(r)
			}
		})
	})
	return router
}

func (p *Proxy) refuseKey(w http.ResponseWriter, r *http.Request, err error) {
	audit.Log(p.options.Logger, r, audit.Refused, slog.String("listener", "main"))
	endpoint.WriteError(w, r, err)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.router.Load().ServeHTTP(w, r) }

// Close waits for writes to the store. Call it when no request is open.
func (p *Proxy) Close() {
	p.warmer.close()
	p.archive.writes.Wait()
	for _, upstream := range p.routing.byName {
		upstream.Transport.CloseIdleConnections()
	}
}
