package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5/middleware"

	"winnow/config"
	"winnow/internal/base/loopback"
	"winnow/internal/web/apierror"
	"winnow/internal/web/audit"
	"winnow/internal/web/site"
)

// guard keeps stored text from the network, from the machine's other users, and
// from web pages that the operator's browser has open.
func (h *Handler) guard(w http.ResponseWriter, r *http.Request) {
	settings := h.settings.Load()
	if err := checkSite(settings, r); err != nil {
		apierror.Write(w, err)
		return
	}
	if !h.admits(settings, r) {
		audit.Log(h.logger, r, audit.Refused, slog.String("listener", "admin"))
		refuseToken(w, settings)
		return
	}
	if !isAPI(r) || slices.Contains(routesOfFigures, r.URL.Path) {
		h.router.ServeHTTP(w, r)
		return
	}
	reply := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
	defer func() { h.audit(r, reply.Status()) }()
	h.router.ServeHTTP(reply, r)
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/api/") }

// isPage reports whether a request is for a page or its files. These are the
// binary's own, and fetch all that they show from the API.
func (h *Handler) isPage(r *http.Request) bool {
	return r.Method == http.MethodGet && (r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, "/assets/") ||
		slices.ContainsFunc(h.pages, func(page Page) bool { return r.URL.Path == "/"+page.Name }))
}

func checkSite(settings *config.Config, r *http.Request) error {
	// Any other listener has an admin_token, which a browser sends only to the host that asked for it.
	if loopback.Address(settings.AdminListen) {
		if err := site.CheckHost(r, settings.AllowHosts); err != nil {
			return err
		}
	} else if r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return nil // whatever Host a proxy has put in
	}
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && !isAPI(r)
	if site.Foreign(r, settings.AllowHosts) && !followsLink {
		return apierror.New(http.StatusForbidden, "forbidden_origin",
			"the request comes from another site's page (Origin %.256q); if that is a proxy in front of winnow, add its name to allow_hosts", r.Header.Get("Origin"))
	}
	return nil
}

func (h *Handler) admits(settings *config.Config, r *http.Request) bool {
	switch {
	case h.IsOperator(r):
		return true
	case r.URL.Path == "/metrics" && settings.MetricsToken != "":
		return presents(r, settings.MetricsToken)
	}
	// With admin_token the pages need it too, so that a browser asks for it.
	return settings.AdminToken == "" && (r.URL.Path == "/metrics" || h.isPage(r))
}

// IsOperator reports whether a request carries admin_token or [Handler.Token].
func (h *Handler) IsOperator(r *http.Request) bool {
	return presents(r, h.Token) || presents(r, h.settings.Load().AdminToken)
}

func presents(r *http.Request, token string) bool {
	_, presented, _ := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		presented = strings.TrimSpace(bearer)
	}
	// Sums have one length, so the time taken says nothing about the token's.
	got, want := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func refuseToken(w http.ResponseWriter, settings *config.Config) {
	challenge, advice := `Bearer realm="winnow"`,
		"this needs the admin token, which is new at each start: open the link that winnow printed, or run `winnow dashboard` for another"
	if settings.AdminToken != "" {
		// Basic makes a browser ask for the token, and resend it by itself.
		challenge, advice = `Basic realm="winnow", charset="UTF-8"`, "send the admin token as a bearer token, or as the password with any user name"
	}
	w.Header().Set("WWW-Authenticate", challenge)
	apierror.Write(w, apierror.New(http.StatusUnauthorized, "invalid_admin_token", "%s", advice))
}

var (
	// These routes hold no stored text, and the dashboard asks for them all the time.
	routesOfFigures = []string{"/api/stats", "/api/experiments"}
	// These parameters say what was read. Others may hold a search or an end user's id.
	auditedParameters = []string{"tenant", "id", "step", "index", "workspace"}
)

func (h *Handler) audit(r *http.Request, status int) {
	details, query := []slog.Attr{slog.String("listener", "admin"), slog.Int("status", status)}, r.URL.Query()
	for _, name := range auditedParameters {
		if query.Has(name) {
			details = append(details, audit.Text(name, query.Get(name)))
		}
	}
	audit.Log(h.logger, r, audit.Access(r), details...)
}
