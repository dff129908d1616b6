package proxy

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
)

// All clients share a key that winnow holds, and so they would share the files,
// jobs and replies that the provider keeps for that key. This file limits what
// such a key is spent on.

// modelRoutes are the routes that are open by default. A path begins after its
// base: /v1, /v1beta or Azure's /openai. See routeParts for the placeholders.
var modelRoutes = compileRoutes(
	// OpenAI, and the servers that copy it
	"POST {segments}/chat/completions",
	"POST /(completions|embeddings|responses|responses/compact|responses/input_tokens)",
	"GET /models(/{model})?",
	// A stored reply. checkSpending asks whose it is.
	"(GET|DELETE) /responses/{id}",
	"GET /responses/{id}/input_items",
	"POST /responses/{id}/cancel",
	// Codex's web search and memories
	"POST /(alpha/search|memories/trace_summarize)",
	// Anthropic
	"POST /messages(/count_tokens)?",
	// Bedrock
	"POST /model/{model}/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)",
	"GET /(inference-profiles|foundation-models)(/{model})?",
	// Gemini and Vertex
	"POST {vertex}/models/{id}:(generateContent|streamGenerateContent|countTokens|embedContent|batchEmbedContents|rawPredict|streamRawPredict)",
	"GET {vertex}/models(/{id})?",
)

var routeParts = strings.NewReplacer(
	"{id}", `[\w@.=-]+`,
	"{model}", `[\w@.:/+=-]+`, // may be an ARN, or OWNER/NAME
	"{segments}", `(/[\w@.-]+)*`,
	"{vertex}", `((/projects/[\w.:-]+/locations/[\w-]+)?/publishers/[\w-]+)?`,
)

func compileRoutes(routes ...string) *regexp.Regexp {
	return regexp.MustCompile("^(" + routeParts.Replace(strings.Join(routes, "|")) + ")$")
}

var (
	pathBase  = regexp.MustCompile(`^/(openai/deployments/[\w@.-]+|openai/v1|openai|v1(alpha|beta1?)?)/`)
	replyPath = regexp.MustCompile(`(?i)/responses/+([^/]+)`)
	// Some servers obey these in place of the request's method.
	methodHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}
)

// decodedPath returns the request's decoded path, with and without its base.
func (x *exchange) decodedPath() (whole, afterBase string) {
	whole, _ = url.PathUnescape(x.path) // EscapedPath is always valid
	whole = strings.TrimSuffix(whole, "/")
	return whole, pathBase.ReplaceAllString(whole, "/")
}

// mayChain reports whether the request's body can name a stored reply.
func mayChain(x *exchange) bool {
	_, path := x.decodedPath()
	return x.r.Method == http.MethodPost && slices.Contains([]string{"/responses", "/responses/compact", "/responses/input_tokens"}, path)
}

// storedReplies returns the ids of the provider's stored replies that a request
// names. A body may repeat previous_response_id, and servers differ in which one they
// read, so all are returned.
func storedReplies(x *exchange, body rawjson.Value) (ids []string) {
	if !mayChain(x) {
		if path, _ := x.decodedPath(); replyPath.MatchString(path) {
			return replyPath.FindStringSubmatch(path)[1:]
		}
		return nil
	}
	for name, value := range body.Members() {
		if strings.EqualFold(name, "previous_response_id") && !value.IsEmpty() {
			ids = append(ids, value.Text())
		}
	}
	return ids
}

// checkSpending refuses a request that is no model call, or that reaches for
// another client's stored reply.
func (p *Proxy) checkSpending(x *exchange, body rawjson.Value) error {
	defer x.work()()
	whole, path := x.decodedPath()
	isModelCall := modelRoutes.MatchString(x.r.Method+" "+path) && !strings.Contains(path, "..")
	switch {
	case slices.ContainsFunc(methodHeaders, func(name string) bool { return x.r.Header.Get(name) != "" }):
		return invalidHeader("a header that overrides the method cannot be used with a key that winnow holds")
	case x.r.Header.Get("Upgrade") != "" && path == "/responses": // this status makes Codex use HTTP
		return apierror.New(http.StatusUpgradeRequired, "websocket_refused", "a key that winnow holds is not spent on a WebSocket for responses; use POST")
	case !isModelCall && !p.allowsRoute(x.r.Method, whole):
		return apierror.New(http.StatusForbidden, "route_not_allowed",
			"the key that winnow holds is spent only on model calls; the operator can add %q to allow_routes", clip(x.r.Method+" "+whole))
	}
	if mayChain(x) {
		if err := p.checkChainingBody(body); err != nil {
			return err
		}
	}
	for _, reply := range storedReplies(x, body) {
		if err := p.checkOwner(x, reply); err != nil {
			return err
		}
	}
	return nil
}

func (p *Proxy) allowsRoute(method, path string) bool {
	allowed := p.options.Config.AllowRoutes
	return config.MatchesAny(allowed, path) || config.MatchesAny(allowed, method+" "+path)
}

// checkChainingBody refuses a body in which winnow could miss a stored reply. It
// also refuses the provider's conversations, whose owners winnow does not know.
func (p *Proxy) checkChainingBody(body rawjson.Value) error {
	if err := rawjson.Check(body); err != nil {
		return apierror.New(http.StatusBadRequest, "invalid_json", "the request body is not JSON in an encoding that winnow reads: %v", err)
	}
	for name, value := range body.Members() {
		if strings.EqualFold(name, "conversation") && !value.IsEmpty() && !p.allowsRoute(http.MethodPost, "/v1/conversations") {
			return apierror.New(http.StatusForbidden, "route_not_allowed",
				"all clients would share the provider's conversations; the operator can add \"/v1/conversations*\" to allow_routes")
		}
	}
	return nil
}

func (p *Proxy) checkOwner(x *exchange, reply string) error {
	if p.options.Config.Store == config.NoStore {
		return apierror.New(http.StatusForbidden, "response_not_yours",
			"with store: none, winnow cannot tell which client made the stored response %q; send the whole history", clip(reply))
	}
	switch name, known, err := p.archive.origin(x, reply); {
	case err != nil:
		return apierror.New(http.StatusServiceUnavailable, "store_unavailable", "winnow cannot tell which client made the stored response, as the store failed: %v", err)
	case !known || name != x.upstream.Name:
		return apierror.New(http.StatusForbidden, "response_not_yours",
			"a stored response is only for the client that made it, and winnow has no record that this client made %q", clip(reply))
	}
	return nil
}
