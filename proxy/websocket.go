package proxy

import (
	"net/http"
	"strings"

	"winnow/internal/web/apierror"
	"winnow/proxy/endpoint"
)

// errUseHTTP has status 426, the only status that makes Codex switch to HTTP at once. On
// any other status, Codex tries the WebSocket seven times.
var errUseHTTP = apierror.New(http.StatusUpgradeRequired, "use_http", "winnow cannot trim a history over a WebSocket; send the request over HTTP")

// declineCodexSocket makes Codex use HTTP, because over a WebSocket its history would
// stay with the provider. winnow recognises Codex by the header Originator. Other
// clients keep their WebSocket, since they may be unable to use HTTP.
//
// Every Codex session gets this refusal, so it is not recorded as a failure.
func declineCodexSocket(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" && r.Header.Get("Originator") != "" && strings.HasSuffix(r.URL.Path, "/responses") {
			endpoint.WriteError(w, r, errUseHTTP)
			return
		}
		next.ServeHTTP(w, r)
	})
}
