package proxy

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/store"
	"winnow/internal/web/apierror"
)

// If winnow holds a key, all clients use that one key. Without checks, they could all
// reach the files, jobs and replies that the provider stores for the key. This file
// limits the requests on which a held key may be spent.

// modelRoutes are the routes on which a held key may be spent by default. Each path is
// written without its base, which is /v1, /v1beta or Azure's /openai. See routeParts for
// the placeholders.
var modelRoutes = compileRoutes(
	// OpenAI, and the servers that copy it
	"POST {segments}/chat/completions",
	"POST /(completions|embeddings|responses|responses/compact|responses/input_tokens)",
	"GET /models(/{model})?",
	// These routes reach a stored reply. checkSpending checks that the reply is the
	// client's own.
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
	// Some servers take the method from one of these headers, and ignore the request's
	// real method.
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

// storedReplies returns the ids of the provider's stored replies that a request names. A
// body may have the member previous_response_id more than once. Servers differ in which
// occurrence they read, so all the values are returned.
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

// checkSpending refuses a request that is not a call to a model, unless allow_routes
// permits it. It also refuses a request that refers to something that the provider
// stores for another client.
func (p *Proxy) checkSpending(x *exchange, body rawjson.Value) error {
	defer x.work()()
	whole, path := x.decodedPath()
	isModelCall := modelRoutes.MatchString(x.r.Method+" "+path) && !strings.Contains(path, "..")
	switch {
	case slices.ContainsFunc(methodHeaders, func(name string) bool { return x.r.Header.Get(name) != "" }):
		return invalidHeader("a header that overrides the method cannot be used with a key that winnow holds")
	case x.r.Header.Get("Upgrade") != "" && path == "/responses": // this status makes Codex use HTTP
		return apierror.New(http.StatusUpgradeRequired, "websocket_refused", "winnow does not allow a WebSocket to the Responses API with a key that it holds; use POST")
	case !isModelCall && !p.allowsRoute(x.r.Method, whole):
		return apierror.New(http.StatusForbidden, "route_not_allowed",
			"the key that winnow holds is spent only on model calls; the operator can add %q to allow_routes", clip(x.r.Method+" "+whole))
	}
	var named references
	hasPrompt := x.route.Watcher != nil || mayChain(x)
	if hasPrompt && (!body.IsObject() || named.read(body, rawjson.SkipSpace(body, 0), "", 0) < 0) {
		return apierror.New(http.StatusBadRequest, "invalid_json", "the request body is not JSON in an encoding that winnow reads")
	}
	named.replies = append(named.replies, storedReplies(x, body)...)
	return p.checkReferences(x, named)
}

func (p *Proxy) allowsRoute(method, path string) bool {
	allowed := p.options.Config.AllowRoutes
	return config.MatchesAny(allowed, path) || config.MatchesAny(allowed, method+" "+path)
}

// checkReferences refuses a request that names a stored thing which may belong to
// another client.
func (p *Proxy) checkReferences(x *exchange, named references) error {
	for _, route := range named.routes {
		if !p.allowsRoute(http.MethodGet, route) {
			return apierror.New(http.StatusForbidden, "route_not_allowed",
				"the request names something that the provider stores for all clients; the operator can add %q to allow_routes", clip("GET "+route))
		}
	}
	for _, reply := range named.replies {
		if err := p.checkOwner(x, reply, originRef(x, reply), x.upstream.Name); err != nil {
			return err
		}
	}
	for _, item := range named.items {
		if err := p.checkOwner(x, item, itemRef(item), x.caller.Tenant); err != nil {
			return err
		}
	}
	// A reasoning item with an id and no text refers to reasoning that the provider
	// stores. But even clients that send their whole history send such items, and their
	// requests must work when winnow's store is failing or has no note of the item. So the
	// item is refused only if it is known to belong to another client.
	for _, item := range named.reasoning {
		owner, known, err := p.archive.origin(x, itemRef(item))
		if err != nil {
			break
		}
		if known && owner != x.caller.Tenant {
			return notYours(item)
		}
	}
	return nil
}

// checkOwner refuses a stored reply or item unless winnow's note about it, which is
// stored at ref, holds the expected name. The argument "want" is that name: the
// upstream's name for a reply, and the caller's tenant for an item.
func (p *Proxy) checkOwner(x *exchange, id string, ref store.Ref, want string) error {
	if p.options.Config.Store == config.NoStore {
		return apierror.New(http.StatusForbidden, "response_not_yours",
			"with store: none, winnow cannot tell which client made the stored response or item %q; send the whole history", clip(id))
	}
	switch noted, known, err := p.archive.origin(x, ref); {
	case err != nil:
		return apierror.New(http.StatusServiceUnavailable, "store_unavailable", "winnow cannot tell which client made the stored response, as the store failed: %v", err)
	case !known || noted != want:
		return notYours(id)
	}
	return nil
}

func notYours(id string) error {
	return apierror.New(http.StatusForbidden, "response_not_yours",
		"a stored response and its items are only for the client that made them, and winnow has no record that this client made %q", clip(id))
}
