// Package admin is the operators' listener: health checks, the guards in front
// of everything else, and the frame into which features put routes and pages.
package admin

import (
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/go-chi/chi/v5"

	"winnow/config"
	"winnow/internal/web/apierror"
)

// A Handler serves the admin listener. Add every route and page before it
// serves its first request.
type Handler struct {
	// Token is an admin token that is made for this process. It opens what
	// admin_token opens, so that a user has nothing to set up.
	Token string

	settings atomic.Pointer[config.Config]
	logger   *slog.Logger
	router   chi.Router
	api      chi.Router
	pages    []Page
	draining atomic.Bool
}

// New returns the handler for settings that are valid. The logger gets the audit lines.
func New(settings config.Config, logger *slog.Logger) *Handler {
	h := &Handler{Token: rand.Text(), logger: logger, router: chi.NewRouter(), api: chi.NewRouter()}
	h.SetKeys(settings)
	h.router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		apierror.Write(w, apierror.New(http.StatusNotFound, "not_found", "the admin listener has no route %q", r.URL.Path))
	})
	h.router.Mount("/api", h.api)
	h.router.Get("/assets/{file}", http.FileServerFS(embedded).ServeHTTP)
	h.router.Get("/"+icon, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=3600") // or a browser fetches it whenever the page's address changes
		http.ServeFileFS(w, r, embedded, icon)
	})
	return h
}

// SetKeys applies the settings' tokens to every request from now on.
func (h *Handler) SetKeys(settings config.Config) { h.settings.Store(&settings) }

// API adds routes under /api, behind the guards.
func (h *Handler) API(routes func(chi.Router)) { h.api.Group(routes) }

// Handle adds a route outside /api, behind the guards.
func (h *Handler) Handle(path string, handler http.Handler) { h.router.Handle(path, handler) }

// Drain makes /readyz fail from now on, so that a balancer sends no more.
func (h *Handler) Drain() { h.draining.Store(true) }

// The policy allows the dashboard's own files only. Trusted types make the
// browser refuse innerHTML and its like, so text cannot become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")

	// Neither check asks the store or the upstream: winnow serves without the
	// first, and restarting it cannot mend the second.
	switch {
	case r.URL.Path == "/readyz" && h.draining.Load():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case r.URL.Path == "/readyz", r.URL.Path == "/healthz":
		header.Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "ok\n")
	default:
		h.guard(w, r)
	}
}
