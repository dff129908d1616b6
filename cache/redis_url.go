package cache

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"winnow/internal/base/bounded"
)

// A redisTarget holds the settings that a Redis URL gives.
type redisTarget struct {
	name   string // the URL without credentials or parameters
	prefix string
	// seeds are the addresses to try: the URL's host, and then each addr parameter. An
	// addr parameter names another node of the cluster or another Sentinel.
	seeds    []string
	options  redis.Options
	sentinel sentinelTarget
}

var validPrefix = regexp.MustCompile(`^[\w.:-]+$`)

// parseRedisURL reads the settings in a Redis URL. Its errors never quote text that
// could be part of a password.
func parseRedisURL(location string) (*redisTarget, error) {
	_, afterScheme, _ := strings.Cut(location, "://")
	end := strings.IndexAny(afterScheme, "/?#")
	u, err := url.Parse(location)
	if err != nil || end >= 0 && strings.Contains(afterScheme[end:], "@") || u.Hostname() == "" {
		return nil, errors.New("write it as redis://[user:password@]host[:port][/db], and percent-encode any of / ? # % & @ in the password")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("its parameters are malformed")
	}
	target := &redisTarget{name: u.Scheme + "://" + u.Host + u.Path, prefix: "winnow"}
	if query.Has("prefix") {
		if target.prefix = query.Get("prefix"); !validPrefix.MatchString(target.prefix) {
			return nil, fmt.Errorf("prefix is %q: it may hold letters, digits and _ . : -", target.prefix)
		}
	}
	others, authorities := query["addr"], query.Get("ca_file")
	target.sentinel = sentinelTarget{query.Get("master_name"), query.Get("sentinel_username"), query.Get("sentinel_password")}
	if target.sentinel.master == "" && (query.Has("master_name") || target.sentinel != sentinelTarget{}) {
		return nil, errors.New("to use Sentinel, set master_name to the name of the master")
	}
	for _, own := range []string{"prefix", "addr", "ca_file", "master_name", "sentinel_username", "sentinel_password"} {
		query.Del(own)
	}
	u.RawQuery = query.Encode()
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	for _, address := range others {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, fmt.Errorf("addr is %q: it must be host:port", address)
		}
	}
	target.seeds, target.options = append([]string{options.Addr}, others...), *options
	if authorities != "" {
		return target, target.trust(authorities)
	}
	return target, nil
}

func (t *redisTarget) trust(path string) error {
	if t.options.TLSConfig == nil {
		return errors.New("ca_file needs TLS: begin the URL with rediss://")
	}
	const maxBytes = 4 << 20
	certificates, err := bounded.ReadFile(path, maxBytes)
	if err != nil {
		return fmt.Errorf("reading ca_file: %w", err)
	}
	t.options.TLSConfig.RootCAs = x509.NewCertPool()
	if !t.options.TLSConfig.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("ca_file %s holds no PEM certificate", path)
	}
	return nil
}

// serverOptions returns the client options for one server. The timeouts are long,
// because each call is limited by its own context. One retry is enough for a connection
// that died while idle, and the breaker handles longer failures.
func (t *redisTarget) serverOptions(address string) *redis.Options {
	options := t.options
	options.Addr = address
	options.Protocol, options.DisableIdentity = 2, true
	options.ContextTimeoutEnabled, options.ReadTimeout, options.WriteTimeout = true, callLimit, callLimit
	options.MaxRetries, options.MinRetryBackoff, options.DialerRetries = 1, -1, 1
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &options
}

func (t *redisTarget) clusterClient() *redis.ClusterClient {
	o := &t.options
	return redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: t.seeds, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		ClientName: o.ClientName, PoolSize: o.PoolSize, DialTimeout: o.DialTimeout,
		Protocol: 2, DisableIdentity: true, DisableRoutingPolicies: true,
		ContextTimeoutEnabled: true, ReadTimeout: callLimit, WriteTimeout: callLimit,
		MaxRetries: -1, DialerRetries: 1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

// redact hides the passwords in a text. An error from Redis may repeat a command, and
// so may hold a password.
func (t *redisTarget) redact(text string) string {
	for _, password := range []string{t.options.Password, t.sentinel.password} {
		if password != "" {
			text = strings.ReplaceAll(text, password, "xxxxx")
		}
	}
	return text
}
