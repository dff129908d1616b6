package config

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"winnow/internal/base/loopback"
)

const exampleUpstream = "https://api.openai.com/v1"

func (c Config) checkAddresses() error {
	if c.Upstream == "" && len(c.Upstreams) == 0 {
		return faulty("upstream", "is not set; give the base URL that the agent used before, such as --upstream %s", exampleUpstream)
	}
	_, adminPort, _ := net.SplitHostPort(c.AdminListen)
	upstream, err := url.Parse(c.Upstream)
	return cmp.Or(
		checkBaseURL("upstream", c.Upstream),
		c.checkUpstreams(),
		checkListen("listen", c.Listen),
		checkListen("admin_listen", c.AdminListen),
		require(err != nil || upstream.Host != c.Listen, "upstream", redact(c.Upstream), "the provider's address, not the one that winnow listens on"),
		require(c.AdminListen != c.Listen || adminPort == "0", "admin_listen", c.AdminListen, "different from listen"),
		require(loopback.Address(c.AdminListen) || c.AdminToken != "", "admin_listen", c.AdminListen,
			"a loopback address unless admin_token is set, since the dashboard shows every conversation"),
	)
}

// checkBaseURL allows an empty address.
func checkBaseURL(key, address string) error {
	if address == "" {
		return nil
	}
	allowed := ""
	switch parsed, err := url.Parse(address); {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		allowed = "an http:// or https:// URL, such as " + exampleUpstream
	case parsed.User != nil:
		allowed = "a URL with no user or password in it"
	case strings.HasSuffix(strings.TrimRight(parsed.Path, "/"), "/chat/completions"):
		allowed = "the base URL, without /chat/completions"
	}
	return require(allowed == "", key, redact(address), allowed)
}

var (
	userInfo = regexp.MustCompile(`(?s)^(\w+://)?.*@`)
	query    = regexp.MustCompile(`(?s)\?.*`)
)

// redact hides the parts of a URL that can hold a key, even if it does not parse.
func redact(address string) string {
	return query.ReplaceAllString(userInfo.ReplaceAllString(address, "${1}...@"), "?...")
}

func checkListen(key, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return require(err == nil, key, address, "a host and a port, such as 127.0.0.1:8484, or :8484 for every interface")
}
