package app

import (
	"crypto/x509"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"

	"winnow/internal/web/apierror"
	"winnow/internal/web/audit"
	"winnow/internal/web/caller"
	"winnow/internal/web/local"
)

// DashboardLink returns an address of the dashboard. Unless admin_token is set,
// it holds the admin token, so it must never go into a log.
func (a *App) DashboardLink(listeners Listeners) string {
	link := a.scheme() + local.Address(listeners.Admin.Addr().String()) + "/"
	if a.config.AdminToken != "" {
		return link
	}
	return link + "#token=" + a.Admin.Token
}

// guardKeyless protects what an agent with no key has stored, which any user of
// the machine could otherwise ask for. The admin token stands for "no key".
func (a *App) guardKeyless(next http.Handler) http.Handler {
	if len(a.config.Clients) > 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/winnow/"):
		case a.Admin.IsOperator(r):
			r = r.Clone(r.Context())
			r.Header.Del("Authorization")
			audit.Log(a.logger, r, audit.Access(r), slog.String("listener", "main"))
		case caller.HasNoKey(r) && r.URL.Path != "/winnow/outcomes": // a score neither holds text nor gives any
			audit.Log(a.logger, r, audit.Refused, slog.String("listener", "main"))
			apierror.Write(w, apierror.New(http.StatusUnauthorized, "invalid_api_key",
				"send the key that your agent sends; if it sends none, send the admin token, whose file the log names at the start"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// A publisher knows where the admin token has been left for the user's commands.
type publisher struct {
	enabled bool

	mu        sync.Mutex
	addresses []string
}

// publish returns the file that holds the admin listener's token, if there is one.
func (a *App) publish(listeners Listeners) (tokenFile string) {
	if !a.publisher.enabled {
		return ""
	}
	a.publisher.mu.Lock()
	for _, listener := range []net.Listener{listeners.Main, listeners.Admin} {
		if listener != nil {
			a.publisher.addresses = append(a.publisher.addresses, listener.Addr().String())
		}
	}
	a.publisher.mu.Unlock()
	return a.writeTokenFiles()
}

func (a *App) writeTokenFiles() (last string) {
	var leaf *x509.Certificate
	if certificate := a.certificate.Load(); certificate != nil {
		leaf = certificate.Leaf
	}
	a.publisher.mu.Lock()
	defer a.publisher.mu.Unlock()
	for _, address := range a.publisher.addresses {
		var err error
		if last, err = local.Publish(address, a.Admin.Token, leaf); err != nil {
			if a.config.AdminToken == "" { // a server that has one often has no home folder
				a.logger.Warn("the admin token could not be saved, so other commands cannot reach the admin listener; set admin_token", "error", err)
			}
			return ""
		}
	}
	return last
}

func (a *App) withdraw() {
	a.publisher.mu.Lock()
	defer a.publisher.mu.Unlock()
	for _, address := range a.publisher.addresses {
		local.Withdraw(address, a.Admin.Token)
	}
	a.publisher.addresses = nil
}
