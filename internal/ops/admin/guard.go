package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"winnow/internal/web/apierror"
	"winnow/internal/web/loopback"
)

// A guard keeps stored conversations from the network, and from web pages
// that the operator's browser has open.
type guard struct {
	loopback    bool
	token       string
	crossOrigin *http.CrossOriginProtection
}

func newGuard(listen, token string) (guard, error) {
	host, _, err := net.SplitHostPort(listen)
	if err != nil {
		return guard{}, fmt.Errorf("admin-listen: %w", err)
	}
	g := guard{loopback: loopback.Host(host), token: token, crossOrigin: http.NewCrossOriginProtection()}
	if !g.loopback && token == "" {
		return guard{}, fmt.Errorf("admin-listen %s is not a loopback address, so it needs --admin-token", listen)
	}
	return g, nil
}

func (g guard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.checkSite(r); err != nil {
			apierror.Write(w, err)
			return
		}
		if g.token != "" && !g.presentsToken(r) {
			// Basic makes a browser ask for the token, and resend it by itself.
			w.Header().Set("WWW-Authenticate", `Basic realm="winnow", charset="UTF-8"`)
			apierror.Write(w, apierror.New(http.StatusUnauthorized, "invalid_admin_token",
				"send the admin token as a bearer token, or as the password with any user name"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g guard) checkSite(r *http.Request) error {
	// A name that an outsider points at 127.0.0.1 would make their page same-origin.
	if g.loopback && !loopback.Host((&url.URL{Host: r.Host}).Hostname()) {
		return apierror.New(http.StatusForbidden, "forbidden_host",
			"a loopback admin listener answers to localhost and loopback addresses only, not to the host %q", r.Host)
	}
	origin := r.Header.Get("Origin")
	foreign := g.loopback && origin != "" && !strings.EqualFold(origin, "http://"+r.Host)
	// A browser attaches a remembered token to other sites' requests too, so
	// writes are checked on every listener.
	if foreign || g.crossOrigin.Check(r) != nil {
		return apierror.New(http.StatusForbidden, "forbidden_origin", "the request comes from another site's page (Origin %q)", origin)
	}
	return nil
}

func (g guard) presentsToken(r *http.Request) bool {
	_, presented, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		presented = strings.TrimSpace(token)
	}
	// Sums have one length, so the time taken says nothing about the token's.
	got, want := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
