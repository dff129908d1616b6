// Package endpoint knows how each provider is reached: its URLs, the framing of
// its streams and its credentials. What a body means is left to the formats of
// package wire, and several endpoints may share one format.
package endpoint

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// An Endpoint is a route on which a provider takes requests in one format.
type Endpoint struct {
	Format wire.Format // nil if winnow only forwards the requests
	// Watcher reads the replies. The table needs it only where there is no Format.
	Watcher wire.Watcher
	// Requires is set if the route also takes other vendors' bodies. It names a member
	// that only a body in Format has.
	Requires string
	// Ends means that a complete stream on this route always has a finish reason. If one
	// ends without it, winnow adds an error event, even to a stream that it otherwise
	// passes on unchanged.
	Ends bool
	// Maker names the maker of the API, as traces spell it.
	Maker string

	// path matches the end of a request's path. Its group, if it has one, is the model.
	path *regexp.Regexp
	// notModel is a name in the model's place that leads to another service.
	notModel string
	// streamed and unstreamed are the two endings of the path, for an API in which the
	// path says whether the reply is streamed.
	streamed, unstreamed string
	// framing tells how a stream that is asked for at a URL is framed. Nil means [SSE].
	framing func(*url.URL) Framing
	// keyHeader carries a key that winnow holds, if the client sent no key of its
	// own in any header. Empty means Authorization.
	keyHeader string
	// writeError answers in the endpoint's own shape. Nil means the format's.
	writeError func(http.ResponseWriter, *apierror.Error)
}

// A root is the first segment of paths that belong to the upstream.
type root struct {
	path string
	// replaced means that the upstream's base URL stands in for the root. Otherwise
	// the whole path is added to the base URL.
	replaced bool
	// host, if not nil, returns the host that serves these paths in place of the upstream's.
	host func(string) string
}

// Patterns returns the router's patterns for all that belongs to the upstream.
func Patterns() []string {
	var patterns []string
	for _, root := range roots {
		patterns = append(patterns, root.path, root.path+"/*")
	}
	return patterns
}

// A Route is what a request's method and URL say about it.
type Route struct {
	Endpoint   // zero on a route that winnow knows nothing of
	wire.Given // what the path says in place of the body
	Framing    Framing
	Regional   bool // the path keeps the call within one region
}

// Billed reports whether providers charge for a request on this route.
func (r Route) Billed(request *http.Request) bool {
	path := request.URL.Path
	return r.Watcher != nil || request.Method == http.MethodPost && billedUnseen.MatchString(path) && !strings.Contains(path, "/count-tokens:")
}

// Find returns the route of a request.
func Find(r *http.Request) Route {
	route := Route{Framing: SSE{}}
	for _, endpoint := range table {
		match := endpoint.path.FindStringSubmatch(r.URL.Path)
		if match == nil || r.Method != http.MethodPost || len(match) > 1 && match[1] == endpoint.notModel {
			continue
		}
		route.Endpoint = *endpoint
		if route.Format != nil {
			route.Watcher = route.Format
		}
		if len(match) > 1 {
			location := vertexLocation(r.URL.Path)
			route.Model, route.Regional = match[1], location != "" && location != "global"
		}
		route.Stream = endpoint.streamed != "" && strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), endpoint.streamed)
		if route.Stream && endpoint.framing != nil {
			route.Framing = endpoint.framing(r.URL)
		}
		return route
	}
	if r.Header.Get("Anthropic-Version") != "" {
		route.keyHeader = messages.keyHeader
	}
	return route
}

// Unstreamed returns the path on which the same model gives a whole reply.
func (r Route) Unstreamed(path string) string {
	if !r.Stream {
		return path
	}
	return strings.TrimSuffix(strings.TrimSuffix(path, "/"), r.streamed) + r.unstreamed
}

// WriteError answers a request with an error of winnow's own, in the shape that
// its client expects. A client of Anthropic's API gets that API's shape on every
// route but winnow's own.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	switch failure, route := apierror.From(err), Find(r); {
	case route.writeError != nil:
		route.writeError(w, failure)
	case route.Watcher != nil:
		failure.WriteAs(w, route.Watcher.ErrorBody(failure))
	case r.Header.Get("Anthropic-Version") != "" && !strings.HasPrefix(r.URL.Path, "/winnow/"):
		failure.WriteAs(w, messages.Format.ErrorBody(failure))
	default:
		apierror.Write(w, failure)
	}
}
