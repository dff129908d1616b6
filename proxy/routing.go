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

// bases are the base URLs of the upstreams' routes, short of /v1 or /openai.
var bases = []string{"", "/w/{workspace}", "/u/{upstream}", "/u/{upstream}/w/{workspace}", "/w/{workspace}/u/{upstream}"}

// A routing chooses among the upstreams. The general one has the empty name.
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

// open reports whether a request's content may still choose its upstream.
func (r routing) open(x *exchange) bool { return x.addressed == "" && len(r.more) > 0 }

// chooseUpstream takes the one that the base URL names, else the one that holds
// the reply which the request refers to, else the first that serves its model.
// It refuses a request on which that upstream's held key may not be spent.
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
		if name, known, _ := p.archive.origin(x, reply); known && p.routing.byName[name] != nil {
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

// routeOther chooses the upstream of a request that winnow does not manage.
// One in JSON, such as a count of tokens, may hold a prompt too, and must go
// where its model is. The body may also name a stored reply, and a signature covers it.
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
