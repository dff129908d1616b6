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
	Format wire.Format
	// Maker names the maker of the API, as traces spell it.
	Maker string

	// path matches the end of a request's path. Its group, if it has one, is the model.
	path *regexp.Regexp
	// streamed and unstreamed are how the path ends, if that is what asks for a stream.
	streamed, unstreamed string
	// framing tells how a stream that is asked for at a URL is framed. Nil means [SSE].
	framing func(*url.URL) Framing
	// keyHeader carries a key that winnow holds, if the client sent no key of its
	// own in any header. Empty means Authorization.
	keyHeader string
}

// A root is the first segment of paths that belong to the upstream.
type root struct {
	path string
	// replaced means that the upstream's base URL stands in for the root. Otherwise
	// the whole path is added to the base URL.
	replaced bool
}

// Patterns returns the router's patterns for all that belongs to the upstream.
func Patterns() []string {
	var patterns []string
	for _, root := range roots {
		if root.replaced {
			patterns = append(patterns, root.path)
		}
		patterns = append(patterns, root.path+"/*")
	}
	return patterns
}

// A Route is what a request's method and URL say about it.
type Route struct {
	Endpoint   // with no Format if winnow only forwards the request
	wire.Given // what the path says in place of the body
	Framing    Framing
}

// Find returns the route of a request.
func Find(r *http.Request) Route {
	route := Route{Framing: SSE{}}
	for _, endpoint := range table {
		match := endpoint.path.FindStringSubmatch(r.URL.Path)
		if match == nil || r.Method != http.MethodPost {
			continue
		}
		route.Endpoint = *endpoint
		if len(match) > 1 {
			route.Model = match[1]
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
	failure, format := apierror.From(err), Find(r).Format
	if format == nil && r.Header.Get("Anthropic-Version") != "" && !strings.HasPrefix(r.URL.Path, "/winnow/") {
		format = messages.Format
	}
	if format == nil {
		apierror.Write(w, failure)
		return
	}
	failure.WriteAs(w, format.ErrorBody(failure))
}
