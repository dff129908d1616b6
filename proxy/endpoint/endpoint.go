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
	// Watcher reads the replies. A row of the table sets Watcher only if the row has no
	// Format, since a Format is a Watcher too.
	Watcher wire.Watcher
	// The field Requires is set if the route also takes other vendors' bodies. The field
	// names a JSON member that is present only if the body is in this endpoint's Format.
	Requires string
	// Ends means that a complete stream on this route always has a finish reason. If a
	// stream ends without a finish reason, winnow adds an error event, even to a stream
	// that it otherwise passes on unchanged.
	Ends bool
	// Maker is the company that designed the API, in the spelling that traces use.
	Maker string

	// path matches the end of a request's path. If the pattern has a capturing group, the
	// group captures the model's name.
	path *regexp.Regexp
	// notModel is a word that can stand where the path has the model's name, but that
	// names another service, such as "count-tokens" on Vertex AI. A path with this word
	// does not match the endpoint.
	notModel string
	// streamed and unstreamed are the two endings of the path, for an API in which the
	// path says whether the reply is streamed.
	streamed, unstreamed string
	// framing returns the framing of the stream that a URL asks for. If the function is
	// nil, the framing is [SSE].
	framing func(*url.URL) Framing
	// keyHeader names the header in which winnow sends a held key. Empty means
	// Authorization. If the client sent a key of its own, winnow uses the client's header
	// for the held key instead.
	keyHeader string
	// writeError writes an error in the endpoint's own shape. If it is nil, errors have
	// the format's shape.
	writeError func(http.ResponseWriter, *apierror.Error)
}

// A root is the first segment, such as /v1, of the paths that winnow forwards to the
// upstream.
type root struct {
	path string
	// replaced means that the root is removed from a path before the path is added to the
	// upstream's base URL. Otherwise the whole path is added to the base URL.
	replaced bool
	// The function host, if not nil, is given the upstream's host, and returns the host
	// that serves the paths under this root.
	host func(string) string
}

// Patterns returns the router's patterns for all the paths that winnow forwards to the
// upstream.
func Patterns() []string {
	var patterns []string
	for _, root := range roots {
		patterns = append(patterns, root.path, root.path+"/*")
	}
	return patterns
}

// A Route is what a request's method and URL say about it.
type Route struct {
	Endpoint // zero on a route that winnow knows nothing of
	// Given holds what some APIs put in the path and not in the body, such as the model's
	// name.
	wire.Given
	Framing  Framing
	Regional bool // the path keeps the call within one region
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

// Unstreamed returns the path on which the same model gives a reply that is not
// streamed.
func (r Route) Unstreamed(path string) string {
	if !r.Stream {
		return path
	}
	return strings.TrimSuffix(strings.TrimSuffix(path, "/"), r.streamed) + r.unstreamed
}

// WriteError answers a request with an error of winnow's own, in the shape that its
// client expects. A client of Anthropic's API gets that API's shape on every route
// except those under /winnow/.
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
