package config

import (
	"cmp"
	"regexp"
	"slices"
)

// NoStore, as the store, keeps no text anywhere.
const NoStore = "none"

var (
	originPattern = regexp.MustCompile(`^[A-Za-z][\w+.-]*://[^/\s]*$`)
	hostPattern   = regexp.MustCompile(`^([\w*.-]+|[[:xdigit:].]*(:[[:xdigit:].]*){2,})$`)
	routePattern  = regexp.MustCompile(`^([A-Z]+ )?/[^\s?]*$`)
)

// MatchesAny reports whether a name matches one of the patterns, in which *
// matches any text. Case does not matter.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// checkAccess checks the settings that say who may reach winnow, and what it keeps.
func (c Config) checkAccess() error {
	const needsStore = "needs a store, and store is none; remove one of the two"
	switch noStore := c.Store == NoStore; {
	case c.TLSCert != "" && c.TLSKey == "":
		return faulty("tls_cert", "needs tls_key too")
	case c.TLSKey != "" && c.TLSCert == "":
		return faulty("tls_key", "needs tls_cert too")
	case c.MetricsToken != "" && c.MetricsToken == c.AdminToken:
		return faulty("metrics_token", "must differ from admin_token, or whoever reads the metrics could also read every conversation")
	case noStore && len(c.Experiment.Arms) > 0:
		return faulty("experiment.arms", needsStore)
	case noStore && c.Memory.Model != "":
		return faulty("memory.model", needsStore)
	case noStore && c.Memory.EmbeddingModel != "":
		return faulty("memory.embedding_model", needsStore)
	}
	return cmp.Or(
		checkSecret("metrics_token", c.MetricsToken),
		checkEach("allow_origins", c.AllowOrigins, originPattern, "a page's origin with no path, such as http://localhost:3000"),
		checkEach("allow_hosts", c.AllowHosts, hostPattern, "a host's name with no scheme or port, such as winnow.example"),
		checkEach("allow_routes", c.AllowRoutes, routePattern, "a path, or a method and a path, such as /v1/files* or POST /v1/audio/*"),
	)
}

func checkEach(key string, values []string, form *regexp.Regexp, allowed string) error {
	for _, value := range values {
		if !form.MatchString(value) {
			return require(false, key, value, allowed)
		}
	}
	return nil
}

// WithKeysOf returns c with the clients, keys and certificates of next, which
// are the settings that a running winnow can change. It refuses a change that
// would open winnow to everyone, or send a key to an address that it was not meant for.
func (c Config) WithKeysOf(next Config) (Config, error) {
	const restart = "this change needs a restart"
	sameAddress := func(a, b Upstream) bool { return a.Name == b.Name && a.URL == b.URL && a.SignAWS == b.SignAWS }
	switch {
	case (len(c.Clients) == 0) != (len(next.Clients) == 0):
		return c, faulty("clients", "was empty and now has entries, or the reverse; "+restart)
	case (c.TLSCert == "") != (next.TLSCert == ""):
		return c, faulty("tls_cert", "was added or removed; "+restart)
	case c.Upstream != next.Upstream:
		return c, faulty("upstream", "has changed; "+restart)
	case c.SignAWS != next.SignAWS:
		return c, faulty("sign_aws", "has changed; "+restart)
	case !slices.EqualFunc(c.Upstreams, next.Upstreams, sameAddress):
		return c, faulty("upstreams", "has changed in its names, addresses or sign_aws; "+restart)
	case c.Memory.BaseURL != next.Memory.BaseURL:
		return c, faulty("memory.base_url", "has changed; "+restart)
	}
	c.Clients, c.UpstreamKey, c.Memory.Key = next.Clients, next.UpstreamKey, next.Memory.Key
	c.AdminToken, c.MetricsToken, c.TLSCert, c.TLSKey = next.AdminToken, next.MetricsToken, next.TLSCert, next.TLSKey
	c.Upstreams = slices.Clone(c.Upstreams)
	for i := range c.Upstreams {
		c.Upstreams[i].Key = next.Upstreams[i].Key
	}
	return c, c.Validate()
}
