package site

import (
	"log/slog"
	"net/http"
	"strings"

	"winnow/config"
	"winnow/internal/base/loopback"
	"winnow/internal/web/apierror"
)

// Guard stands in front of every route of the main listener. It refuses web
// pages, apart from those in allow_origins, and gives these the CORS headers
// that a browser needs.
func Guard(settings config.Config, logger *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		allowed := config.MatchesAny(settings.AllowOrigins, origin)
		if err := check(settings, r, allowed); err != nil {
			// A browser hides the refusal from the page, so the log has it too.
			logger.Warn("request refused", "fault", err.Error())
			apierror.Write(w, err)
			return
		}
		if !allowed {
			next.ServeHTTP(w, r)
			return
		}
		cors := corsWriter{w, origin}
		if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
			w.Header().Set("Access-Control-Allow-Methods", method)
			w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			w.Header().Set("Access-Control-Allow-Private-Network", "true")
			w.Header().Set("Access-Control-Max-Age", "600")
			cors.WriteHeader(http.StatusNoContent)
			return
		}
		// The upstream would judge the origin again, and it does not know allow_origins.
		r = r.Clone(r.Context())
		r.Header.Del("Origin")
		cors.allow()
		next.ServeHTTP(cors, r)
	})
}

func check(settings config.Config, r *http.Request, allowedOrigin bool) error {
	origin, hostErr := r.Header.Get("Origin"), CheckHost(r, settings.AllowHosts)
	if !allowedOrigin && (Foreign(r, settings.AllowHosts) || origin != "" && hostErr != nil) {
		return apierror.New(http.StatusForbidden, "forbidden_origin",
			"the request comes from another site's page (Origin %.256q); to let that page in, add its origin to allow_origins; if the origin is a proxy in front of winnow, add the proxy's name to allow_hosts", origin)
	}
	// A container or a reverse proxy has a foreign Host too, so a chat request needs no local one.
	// With clients, every request needs a key, which a foreign page does not have.
	ownRoute := strings.HasPrefix(r.URL.Path, "/winnow/") && loopback.Address(settings.Listen)
	if len(settings.Clients) == 0 && (ownRoute || !allowedOrigin && looksLikeABrowser(r)) {
		return hostErr
	}
	return nil
}

// A corsWriter lets one origin read a reply, whatever CORS headers the upstream sent.
type corsWriter struct {
	http.ResponseWriter
	origin string
}

func (w corsWriter) allow() {
	w.Header().Set("Access-Control-Allow-Origin", w.origin)
	w.Header().Set("Access-Control-Expose-Headers", "*")
	w.Header().Del("Access-Control-Allow-Credentials") // cookies are shared by all ports of a host
}

func (w corsWriter) WriteHeader(status int) {
	w.allow()
	w.Header().Add("Vary", "Origin")
	w.ResponseWriter.WriteHeader(status)
}

func (w corsWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
