package agent

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"

	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/web/local"
)

// Each run has a secret, which its agent sends with every request. Other local
// users must not learn it. They can read every program's arguments, and several
// agents write URLs into logs that everyone can read. So the secret travels in
// variables and private files, and it is part of the base URL only for an agent
// that keeps that URL to itself. The other agents send it in a header.
const secretHeader = "X-Winnow-Run"

var (
	errNoSecret  = apierror.New(http.StatusForbidden, "not_this_run", "this port serves only the agent that `winnow run` started; use `winnow serve` for other programs")
	errOtherUser = apierror.New(http.StatusForbidden, "not_this_run", "this port serves only programs of the user who started `winnow run`; use `winnow serve` for other users")
)

// A borrowedHeader carries the secret for an agent that cannot be given a new header.
type borrowedHeader struct {
	name  string
	value string // what the agent would have sent in it, or ""
}

// secretBase returns winnow's URL with the secret in it.
func (l *Launch) secretBase() string { return l.Base + "/" + l.secret }

// Guard lets only the agent's requests through, and takes the secret out of
// them, so that it reaches neither the log nor the provider.
func (l *Launch) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		admitted, err := l.admit(r.Clone(r.Context()))
		if err != nil {
			apierror.Write(w, err)
			return
		}
		if strings.Contains(r.URL.Path, "/upload/") {
			w = uploadWatcher{w, &l.google.uploads}
		}
		next.ServeHTTP(w, admitted)
	})
}

func (l *Launch) admit(r *http.Request) (*http.Request, error) {
	server := fmt.Sprint(r.Context().Value(http.LocalAddrContextKey))
	switch uploads := l.mendGooglePath(r); {
	case !uploads && !l.takeSecret(r):
		return nil, errNoSecret
	case local.OtherUser(r.RemoteAddr, server) != "": // in case an agent has leaked the secret after all
		return nil, errOtherUser
	case l.ChatGPTLogin:
		return l.admitChatGPT(r)
	}
	return l.withAccount(r), nil
}

// takeSecret removes the secret from a request, and reports whether it was there.
func (l *Launch) takeSecret(r *http.Request) (found bool) {
	isSecret := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(l.secret)) == 1 }
	if first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); isSecret(first) {
		r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, "/"+first), strings.TrimPrefix(r.URL.RawPath, "/"+first)
		r.RequestURI, found = r.URL.RequestURI(), true
	}
	for _, header := range []borrowedHeader{{name: secretHeader}, l.borrowed} {
		if isSecret(r.Header.Get(header.name)) {
			r.Header.Del(header.name)
			if header.value != "" {
				r.Header.Set(header.name, header.value)
			}
			found = true
		}
	}
	return found
}

// UsesForbiddenLogin reports whether a request uses a subscription's login that this run
// does not allow. An agent may switch to such a login after it has started.
func (l *Launch) UsesForbiddenLogin(r *http.Request) bool {
	return caller.HasClaudeLogin(r.Header) || caller.HasChatGPTLogin(r.Header) && !l.ChatGPTLogin
}
