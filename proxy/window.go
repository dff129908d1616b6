package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"winnow/internal/web/caller"
	"winnow/internal/wire"
	"winnow/proxy/internal/localserver"
)

const (
	// A prompt of at most fitsAnyWindow tokens is too small for the server's window to
	// matter.
	fitsAnyWindow = 1000
	windowLife    = time.Minute
	windowBytes   = 1 << 20
)

// hosted matches the hosts of well-known providers, which are never asked for a window.
var hosted = regexp.MustCompile(`(^|\.)((openai|anthropic|googleapis|azure|deepseek|groq)\.com|api\.aws|(openrouter|x|cerebras|moonshot|mistral)\.ai)$|^bedrock.*\.amazonaws\.com$`)

// A toldWindow is what a server last said of a model's window.
type toldWindow struct {
	tokens int
	asked  time.Time
	life   time.Duration
}

// localWindow returns the window with which a local server runs the request's model, or
// 0. winnow must ask the server, because Ollama silently truncates a long prompt and
// gives no refusal to learn from. winnow asks even if the model's name is in the
// catalogue, because people give local models the names of hosted ones.
func (p *Proxy) localWindow(x *exchange, request *wire.Request) int {
	if p.options.Subscription || hosted.MatchString(x.upstream.Base.Hostname()) || x.route.Model != "" || x.upstream.Signs() || request.History.Tokens() <= fitsAnyWindow {
		return 0
	}
	// The answer is remembered separately for each tenant. If one tenant's bad key makes
	// the question fail, the other tenants still learn the window.
	key := shortHash(fmt.Appendln(nil, x.caller.Tenant, x.upstream.Name, request.Model))
	told, _ := p.windows.Get(key)
	if time.Since(told.asked) < told.life {
		return told.tokens
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"winnow-window-probe"}}
	for name, values := range x.r.Header {
		if caller.IsCredential(name) {
			header[name] = values
		}
	}
	x.upstream.Prepare(x.route, header)
	server := localserver.Server{Base: *x.upstream.Base, Header: header, Transport: x.upstream.Transport}
	told.tokens, told.asked = cmp.Or(server.Window(x.ctx, request.Model), told.tokens), time.Now()
	if told.life = min(max(2*told.life, windowLife), time.Hour); told.tokens > 0 {
		// A server that reports a window is asked again after windowLife. If a server reports
		// no window, the time between questions doubles each time, up to an hour.
		told.life = windowLife
	}
	if x.ctx.Err() == nil {
		p.windows.Put(key, told, 128)
	}
	return told.tokens
}
