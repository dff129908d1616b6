package proxy

import (
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"winnow/config"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/proxy/internal/resend"
)

// An upstream is an API that an agent used before.
type upstream struct {
	name      string // empty for the general one
	base      *url.URL
	key       *atomic.Pointer[string] // to an empty one when the client's key is passed on
	transport *resend.Transport
	// chosen means that winnow picked it. The caller's credentials were meant
	// for another, so it gets none of them.
	chosen bool
}

func newUpstream(settings config.Upstream, network func(*http.Transport)) (*upstream, error) {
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
		WriteBufferSize:     64 << 10,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     50 * time.Second,
	}
	if network != nil {
		network(transport)
	}
	return &upstream{name: settings.Name, base: base, key: new(atomic.Pointer[string]), transport: resend.New(transport)}, nil
}

func (u *upstream) holdsKey() bool { return *u.key.Load() != "" }

func (u *upstream) unaddressed() *upstream {
	chosen := *u
	chosen.chosen = true
	return &chosen
}

var azureBase = regexp.MustCompile(`^/openai(/v1|/deployments/[^/]+)?`)

// target maps a client's escaped path to the upstream. The base replaces /v1.
// Azure's clients name the whole path from /openai on.
func (u *upstream) target(path, query string) *url.URL {
	base := strings.TrimSuffix(u.base.EscapedPath(), "/")
	path = strings.TrimPrefix(path, "/v1")
	if u.chosen {
		path = azureBase.ReplaceAllString(path, "")
		given, _ := url.ParseQuery(query) // what cannot be read may be a key, and stays behind
		maps.DeleteFunc(given, func(name string, _ []string) bool { return caller.IsCredential(name) })
		query = given.Encode()
	}
	if strings.HasPrefix(path, "/openai/") {
		if at := strings.Index(base+"/", "/openai/"); at >= 0 {
			base = base[:at]
		}
	}
	target := url.URL{Scheme: u.base.Scheme, Host: u.base.Host, RawPath: base + path, RawQuery: query}
	target.Path, _ = url.PathUnescape(target.RawPath) // both halves were valid
	if u.base.RawQuery != "" {
		given, _ := url.ParseQuery(query) // what cannot be read still goes on
		for pair := range strings.SplitSeq(u.base.RawQuery, "&") {
			if name, _, _ := strings.Cut(pair, "="); !given.Has(name) {
				target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+pair, "&")
			}
		}
	}
	return &target
}

// prepare makes a client's header fit for the upstream.
func (u *upstream) prepare(header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, headerPrefix) || u.chosen && namesAccount(name) {
			delete(header, name)
		}
	}
	if _, named := header["User-Agent"]; !named {
		header.Set("User-Agent", "") // or Go would add its own
	}
	key := *u.key.Load()
	if key == "" {
		return
	}
	// The key goes in the header that the client chose for its own.
	carrier := "Authorization"
	if strings.HasSuffix(u.base.Hostname(), ".azure.com") && u.chosen {
		carrier = "Api-Key"
	}
	if header.Get("Anthropic-Version") != "" {
		carrier = "X-Api-Key"
	}
	for _, name := range caller.CredentialHeaders {
		if values, named := header[name]; named && values == nil || header.Get(name) != "" { // see caller.Withhold
			carrier = name
		}
		header.Del(name)
	}
	if carrier == "Authorization" {
		header.Set(carrier, "Bearer "+key)
	} else {
		header.Set(carrier, key)
	}
}

func namesAccount(header string) bool {
	return caller.IsCredential(header) || header == "Cookie" || header == "Openai-Organization" || header == "Openai-Project" ||
		header == "X-Portkey-Config" // which may hold a provider's key
}

// wantsCacheKey reports whether agents give this provider a prompt_cache_key.
// They tell by its URL, and so stop behind a proxy. Others refuse the member.
func (u *upstream) wantsCacheKey() bool {
	return strings.Contains(u.base.Host+u.base.Path, "api.openai.com")
}

func (u *upstream) unreachable(err error) *apierror.Error {
	return apierror.New(http.StatusBadGateway, "upstream_unreachable", "the upstream %s did not answer: %v", u.base.Host, err)
}

func brokenOff(err error) *apierror.Error {
	return apierror.New(http.StatusBadGateway, "upstream_broke_off", "the upstream's reply broke off: %v", err)
}

func isFault(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
