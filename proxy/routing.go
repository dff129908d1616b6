package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
	"winnow/proxy/endpoint"
)

// bases are the prefixes that a path may have before the API's root, such as /v1 or
// /openai.
var bases = []string{"", "/w/{workspace}", "/u/{upstream}", "/u/{upstream}/w/{workspace}", "/w/{workspace}/u/{upstream}"}

// A routing chooses among the upstreams. The general upstream, which the setting
// "upstream" gives, has the name "".
type routing struct {
	byName map[string]*endpoint.Upstream
	more   []config.Upstream
}

// upstreamsOf lists all upstreams, with the general one if it is set.
func upstreamsOf(settings config.Config) []config.Upstream {
	if settings.Upstream == "" {
		return settings.Upstreams
	}
	return append([]config.Upstream{{URL: settings.Upstream, Key: settings.UpstreamKey, SignAWS: settings.SignAWS}}, settings.Upstreams...)
}

func newRouting(settings config.Config, network func(*http.Transport)) (routing, error) {
	r := routing{byName: map[string]*endpoint.Upstream{}, more: settings.Upstreams}
	for _, entry := range upstreamsOf(settings) {
		made, err := endpoint.NewUpstream(entry, network)
		if err != nil {
			return r, err
		}
		r.byName[entry.Name] = made
	}
	return r, nil
}

func (r routing) setKeys(settings config.Config) {
	for _, entry := range upstreamsOf(settings) {
		r.byName[entry.Name].SetKey(entry.Key)
	}
}

// readBase takes the workspace and the upstream's name off the front of the path.
func (x *exchange) readBase() {
	for {
		parts := strings.SplitN(x.path, "/", 4)
		if len(parts) < 4 || parts[1] != "w" && parts[1] != "u" {
			return
		}
		name, _ := url.PathUnescape(parts[2]) // EscapedPath is always valid
		if parts[1] == "w" {
			x.workspace = name
		} else {
			x.addressed = name
		}
		x.path = "/" + parts[3]
	}
}

// The method "open" reports whether winnow has to choose the upstream from the request's
// content. That is so if the setting "upstreams" has entries, and the base URL names no
// upstream.
func (r routing) open(x *exchange) bool { return x.addressed == "" && len(r.more) > 0 }

// chooseUpstream sets the request's upstream. If the base URL names an upstream, that
// upstream is used. Otherwise, a request that refers to a stored reply goes to the
// upstream that stores the reply. Any other request goes to the first upstream that
// serves its model, or else to the general upstream. If winnow holds the chosen
// upstream's key, chooseUpstream also checks that the key may be spent on this request.
func (p *Proxy) chooseUpstream(x *exchange, body rawjson.Value) error {
	name := x.addressed
	if p.routing.open(x) {
		name = p.upstreamFor(x, body)
	}
	chosen := p.routing.byName[name]
	switch {
	case chosen == nil && name != "":
		return apierror.New(http.StatusNotFound, "unknown_upstream", "upstreams has no entry named %q", clip(name))
	case chosen == nil:
		return apierror.New(http.StatusNotFound, "unknown_upstream",
			"no entry of upstreams serves this request's model, and upstream is not set; use a base URL such as /u/%s/v1", p.routing.more[0].Name)
	case name != x.addressed:
		chosen = chosen.Unaddressed()
	}
	x.upstream = chosen.For(x.r)
	if chosen.HoldsKey() {
		return p.checkSpending(x, body)
	}
	return nil
}

func (p *Proxy) upstreamFor(x *exchange, body rawjson.Value) string {
	defer x.work()()
	if rawjson.Check(body) != nil {
		body = nil
	}
	for _, reply := range storedReplies(x, body) {
		if name, known, _ := p.archive.origin(x, originRef(x, reply)); known && p.routing.byName[name] != nil {
			return name
		}
	}
	model := cmp.Or(x.route.Model, body.Get("model").Text())
	for _, entry := range p.routing.more {
		if model != "" && entry.Serves(model) {
			return entry.Name
		}
	}
	return ""
}

// routeOther chooses the upstream of a request that winnow does not manage. It reads the
// body first in three cases: a JSON body may name a model, as in a request to count
// tokens; the body may refer to a stored reply; or winnow has to sign the body.
func (p *Proxy) routeOther(x *exchange) (release func(), err error) {
	kind := strings.ToLower(x.r.Header.Get("Content-Type"))
	namesModel := p.routing.open(x) && strings.Contains(kind, "json")
	choosesByBody := namesModel || mayChain(x)
	if x.r.ContentLength == 0 || !choosesByBody {
		if err := p.chooseUpstream(x, nil); err != nil || x.r.ContentLength == 0 || !x.upstream.Signs() {
			return func() {}, err
		}
	}
	body := p.newBody(x)
	if err := body.readFrom(x); err != nil {
		return body.share.Release, err
	}
	x.r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body.sent)), nil }
	x.r.Body, x.r.ContentLength = io.NopCloser(bytes.NewReader(body.sent)), int64(len(body.sent))
	return body.share.Release, p.chooseUpstream(x, body.decoded)
}
