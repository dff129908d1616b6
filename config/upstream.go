package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
)

// An Upstream is a provider beside the general one.
type Upstream struct {
	Name    string   `yaml:"name"`
	URL     string   `yaml:"url"`
	Key     string   `yaml:"key" secret:"true"`
	SignAWS bool     `yaml:"sign_aws"`
	Models  []string `yaml:"models"` // patterns, as in [Model]
}

// Serves reports whether one of the upstream's patterns matches a model's name.
func (u Upstream) Serves(model string) bool { return MatchesAny(u.Models, model) }

// HoldsKey reports whether winnow holds a provider's key or signs for AWS, which clients can spend.
func (c Config) HoldsKey() bool {
	return c.UpstreamKey != "" || c.SignAWS || slices.ContainsFunc(c.Upstreams, func(u Upstream) bool { return u.Key != "" || u.SignAWS })
}

// An upstream's name goes into a path and a metric's label.
var upstreamName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (c Config) checkUpstreams() error {
	if c.Upstream == "" && c.UpstreamKey != "" {
		return faulty("upstream_key", "applies only to the setting upstream, which is not set; for an entry of upstreams, set key in that entry")
	}
	if c.Upstream == "" && c.Memory.BaseURL == "" && c.Memory.Model+c.Memory.EmbeddingModel != "" {
		return faulty("memory.base_url", "is needed for winnow's own model calls, as upstream is not set")
	}
	if c.Upstream == "" && c.SignAWS {
		return faulty("sign_aws", "applies only to the setting upstream, which is not set; for an entry of upstreams, set sign_aws in that entry")
	}
	if err := c.checkSigning(Upstream{Key: c.UpstreamKey, SignAWS: c.SignAWS}); err != nil {
		return err
	}
	taken := distinct{}
	return checkEntries("upstreams", c.Upstreams, func(u Upstream) error {
		if u.Key != "" && len(c.Clients) == 0 {
			return faulty("key", "needs clients in the file, or anyone who can reach winnow could use the key at your expense")
		}
		parsed, err := url.Parse(u.URL)
		return cmp.Or(
			require(upstreamName.MatchString(u.Name), "name", u.Name, "1 to 64 letters, digits, dots, hyphens or underscores"),
			require(taken.add(u.Name), "name", u.Name, "different from the other upstreams' names"),
			require(u.URL != "", "url", u.URL, "a base URL, such as "+exampleUpstream),
			checkBaseURL("url", u.URL),
			require(err != nil || parsed.Host != c.Listen, "url", redact(u.URL), "the provider's address, not the one that winnow listens on"),
			checkSecret("key", u.Key),
			c.checkSigning(u),
			require(!slices.Contains(u.Models, ""), "models", "", "names of models, in which * matches any text"),
		)
	})
}

func (c Config) checkSigning(u Upstream) error {
	switch {
	case u.SignAWS && len(c.Clients) == 0:
		return faulty("sign_aws", "needs clients in the file, or anyone who can reach winnow could use the AWS account at your expense")
	case u.SignAWS && u.Key != "":
		return faulty("sign_aws", "cannot go with a key for the same upstream; remove one of the two")
	}
	return nil
}
