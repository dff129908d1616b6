package endpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/proxy/internal/resend"
)

// An Upstream is the API to which winnow forwards requests.
type Upstream struct {
	// Name is empty for the general upstream, which the setting "upstream" gives.
	Name      string
	Base      *url.URL
	Transport *resend.Transport

	key    *atomic.Pointer[string] // points to "" if the client's own key is passed on
	signer *Signer                 // nil if winnow signs nothing
	// client describes the client's own AWS signature, which the signer replaces. It is
	// zero if winnow signs with credentials that it holds for all clients (sign_aws).
	client claim
	// chosen means that winnow picked this upstream, and the client did not name it. The
	// client's credentials were meant for another upstream, so they are not sent to this
	// upstream.
	chosen bool
}

// NewUpstream returns an upstream that uses the API key from its settings. If the function
// "network" is not nil, it is called to adjust the HTTP transport.
func NewUpstream(settings config.Upstream, network func(*http.Transport)) (*Upstream, error) {
	base, err := url.Parse(settings.URL)
	if err != nil {
		return nil, errors.New("the upstream is not a URL")
	}
	// Nothing limits the wait for a reply: a reasoning model may be silent for
	// many minutes, and a client that gives up cancels the call.
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     50 * time.Second,
	}
	if network != nil {
		network(transport)
	}
	u := &Upstream{Name: settings.Name, Base: base, Transport: resend.New(transport), key: new(atomic.Pointer[string])}
	u.SetKey(settings.Key)
	if settings.SignAWS {
		u.signer = NewSigner()
	}
	return u, nil
}

// SetKey changes the key that winnow holds. If the key is empty, the client's key is
// passed on.
func (u *Upstream) SetKey(key string) { u.key.Store(&key) }

// HoldsKey reports whether calls to the upstream spend credentials that winnow holds for its clients.
func (u *Upstream) HoldsKey() bool { return *u.key.Load() != "" || u.Signs() && u.client == claim{} }

// Signs reports whether winnow signs the calls to the upstream for AWS. To sign a call,
// winnow needs its whole body.
func (u *Upstream) Signs() bool { return u.signer != nil }

// KeepsSignature reports whether a request is forwarded with its client's AWS signature.
// Any edit of such a request would make the signature invalid.
func (u *Upstream) KeepsSignature(header http.Header) bool {
	return strings.HasPrefix(header.Get("Authorization"), "AWS4-") && !u.Signs() && !u.HoldsKey() && !u.chosen
}

// Unaddressed returns a copy of the upstream for a request that winnow routed to it,
// although the client did not name it. The copy passes on none of the client's
// credentials.
func (u *Upstream) Unaddressed() *Upstream {
	chosen := *u
	chosen.chosen = true
	return &chosen
}

var azureBase = regexp.MustCompile(`^/openai(/v1|/deployments/[^/]+)?`)

// Target returns the upstream's URL for a client's request. The path must be escaped,
// and must begin with its root, such as /v1.
func (u *Upstream) Target(path, query string) *url.URL {
	base := strings.TrimSuffix(u.Base.EscapedPath(), "/")
	host := u.Base.Host
	if at := slices.IndexFunc(roots, func(r root) bool { return strings.HasPrefix(path+"/", r.path+"/") }); at >= 0 {
		if roots[at].replaced {
			path = path[len(roots[at].path):]
		}
		if roots[at].host != nil {
			host = roots[at].host(host)
		}
	}
	if u.chosen {
		path = azureBase.ReplaceAllString(path, "")
		given, _ := url.ParseQuery(query) // a part that cannot be parsed may be a key, and is dropped
		maps.DeleteFunc(given, func(name string, _ []string) bool { return caller.IsCredential(name) })
		query = given.Encode()
	}
	if strings.HasPrefix(path, "/openai/") {
		if at := strings.Index(base+"/", "/openai/"); at >= 0 {
			base = base[:at]
		}
	}
	target := url.URL{Scheme: u.Base.Scheme, Host: host, RawPath: base + path, RawQuery: query}
	// The error is ignored, because both parts of the path were validly escaped.
	target.Path, _ = url.PathUnescape(target.RawPath)
	if u.Base.RawQuery != "" {
		// A part of the query that cannot be parsed is still forwarded.
		given, _ := url.ParseQuery(query)
		for pair := range strings.SplitSeq(u.Base.RawQuery, "&") {
			if name, _, _ := strings.Cut(pair, "="); !given.Has(name) {
				target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+pair, "&")
			}
		}
	}
	return &target
}

// Prepare edits a client's headers for the upstream. It removes winnow's own headers,
// and puts in the held key if there is one.
func (u *Upstream) Prepare(route Route, header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, "X-Winnow-") || u.chosen && namesAccount(name) {
			delete(header, name)
		}
	}
	if _, named := header["User-Agent"]; !named {
		// An empty value stops Go from adding its own User-Agent.
		header.Set("User-Agent", "")
	}
	key := *u.key.Load()
	if key == "" && !u.Signs() {
		return
	}
	// These headers belong to the client's AWS signature.
	for _, name := range []string{"X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256"} {
		header.Del(name)
	}
	// If the client sent a key of its own, the held key goes in the same header.
	carrier := "Authorization"
	if strings.HasSuffix(u.Base.Hostname(), ".azure.com") && u.chosen {
		carrier = "Api-Key"
	}
	carrier = cmp.Or(route.keyHeader, carrier)
	for _, name := range caller.CredentialHeaders {
		if values, named := header[name]; named && values == nil || header.Get(name) != "" { // see caller.Withhold
			carrier = name
		}
		header.Del(name)
	}
	switch {
	case u.Signs():
	case carrier == "Authorization":
		header.Set(carrier, "Bearer "+key)
	default:
		header.Set(carrier, key)
	}
}

// Post sends a request whose header has been prepared.
func (u *Upstream) Post(ctx context.Context, target *url.URL, header http.Header, body history.Body) (*http.Response, error) {
	request := &http.Request{
		Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(body.Len()), Body: io.NopCloser(body.Reader()),
		GetBody: func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil },
	}
	return u.RoundTrip(request.WithContext(ctx))
}

// RoundTrip sends a prepared request. If winnow signs this upstream's calls, RoundTrip
// signs the request first.
func (u *Upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	if !u.Signs() {
		return u.Transport.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	if err := u.signer.sign(r, u.client); err != nil {
		return nil, err
	}
	reply, err := u.Transport.RoundTrip(r)
	if err == nil && (reply.StatusCode == http.StatusForbidden || reply.StatusCode == http.StatusUnauthorized) {
		u.signer.forget() // the credentials may have expired, and been renewed in their file
	}
	return reply, err
}

func namesAccount(header string) bool {
	return caller.IsCredential(header) || header == "Cookie" || header == "Openai-Organization" || header == "Openai-Project" ||
		header == "X-Portkey-Config" // which may hold a provider's key
}

// WantsCacheKey reports whether winnow should add a prompt_cache_key to requests. Agents
// send that JSON member only if their base URL is OpenAI's, so an agent that points at
// winnow leaves the member out. winnow adds the member only for OpenAI, because other
// providers refuse it.
func (u *Upstream) WantsCacheKey() bool {
	return strings.Contains(u.Base.Host+u.Base.Path, "api.openai.com")
}

// Unreachable describes a call that got no reply.
func (u *Upstream) Unreachable(err error) *apierror.Error {
	if unsigned, ok := errors.AsType[*apierror.Error](err); ok && unsigned.Code == codeUnsigned {
		return unsigned
	}
	return apierror.New(http.StatusBadGateway, "upstream_unreachable", "the upstream %s did not answer: %v", u.Base.Host, err)
}
