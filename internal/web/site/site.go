// Package site keeps out the web pages that a user's browser has open. Such a
// page can send requests to any port of the user's machine.
package site

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/base/loopback"
	"winnow/internal/web/apierror"
)

// CheckHost refuses a Host that is neither local nor allowed. An outsider can
// point a name at 127.0.0.1, and the browser then takes their page for winnow's own.
func CheckHost(r *http.Request, allowHosts []string) error {
	if name := hostName(r); loopback.Host(name) || config.MatchesAny(allowHosts, name) {
		return nil
	}
	return apierror.New(http.StatusForbidden, "forbidden_host",
		"the host %.256q is not local; if it is a name of this winnow or of a proxy in front of it, add it to allow_hosts", hostName(r))
}

func hostName(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

// Foreign reports whether a browser says that the request comes from another
// site's page. Another port of the same host is another site. The answer can be
// trusted only for a Host that [CheckHost] accepts.
func Foreign(r *http.Request, allowHosts []string) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		_, host, _ := strings.Cut(origin, "://")
		// A reverse proxy may have replaced the Host that the page used.
		return host == "" || !strings.EqualFold(host, r.Host) && !config.MatchesAny(allowHosts, host)
	}
	// A browser sends no Origin for an image, a script or a link.
	return !slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

// looksLikeABrowser is for a GET over plain HTTP, which has neither Origin nor
// Sec-Fetch-Site when a page sends it to its own host.
func looksLikeABrowser(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) &&
		(r.Referer() != "" || strings.HasPrefix(r.UserAgent(), "Mozilla/") || r.Header.Get("Sec-Fetch-Site") != "")
}
