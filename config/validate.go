package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"winnow/internal/models"
)

// Validate returns the first setting that is not allowed, with what is.
func (c Config) Validate() error {
	return cmp.Or(
		c.checkAddresses(),
		c.checkCredentials(),
		c.checkAccess(),
		c.Eviction.Validate(),
		checkEntries("models", c.Models, Model.check),
		require(c.Retention >= 0, "retention", c.Retention, "0, to keep for ever, or more"),
		require(c.MaxBody > 0, "max_body", c.MaxBody, "more than 0"),
		require(c.MaxInFlight >= c.MaxBody, "max_in_flight", c.MaxInFlight, "at least max_body, which is "+format(c.MaxBody)),
		atLeast(1, "max_messages", c.MaxMessages),
		require(c.ParseCache >= 0, "parse_cache", c.ParseCache, "0 or more"),
		require(c.ShutdownTimeout >= 0, "shutdown_timeout", c.ShutdownTimeout, "0 or more"),
		oneOf("log_level", c.LogLevel),
		oneOf("log_format", c.LogFormat),
		c.Experiment.check(),
		require(currencyCode.MatchString(c.Prices.Currency), "prices.currency", c.Prices.Currency, "a code of three letters, such as USD or EUR"),
		within("prices", c.Prices.general().checkAmounts()),
		checkEntries("prices.models", c.Prices.Models, ModelPrice.check),
		within("memory", c.Memory.check()),
	)
}

// Validate returns the first setting that is not allowed, with what is.
func (e Eviction) Validate() error {
	return cmp.Or(
		oneOf("policy", e.Policy),
		require(e.Budget >= 0, "budget", e.Budget, "1 or more"),
		atLeast(1, "keep", e.Keep),
		require(e.CacheTTL >= 0, "cache_ttl", e.CacheTTL, "more than 0"),
		atLeast(0, "window", e.Window),
		require(e.ReplyReserve >= 0 && e.ReplyReserve < 1, "reply_reserve", e.ReplyReserve, "at least 0 and below 1"),
		atLeast(1, "recent", e.Recent),
		require(e.Fill > 0 && e.Fill <= 1, "fill", e.Fill, "above 0 and at most 1"),
		require(e.RecallRounds >= 1, "recall_rounds", e.RecallRounds, "1 or more; to switch recall off, set recall to false"),
		checkPatterns("protect_patterns", e.ProtectPatterns),
		require(e.ProtectShare >= 0 && e.ProtectShare <= 1, "protect_share", e.ProtectShare, "from 0 to 1"),
		checkRatio("token_ratio", e.TokenRatio),
	)
}

func checkPatterns(key string, patterns []string) error {
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return require(false, key, pattern, fmt.Sprintf("a regular expression in RE2 syntax (%v)", err))
		}
	}
	return nil
}

func checkRatio(key string, ratio float64) error {
	return require(ratio == 0 || ratio >= 0.1 && ratio <= 20, key, ratio, "from 0.1 to 20, or 0")
}

func (m Model) check() error {
	return cmp.Or(
		checkModelName(m.Name),
		atLeast(0, "budget", m.Budget),
		atLeast(0, "window", m.Window),
		require(m.Budget == 0 || m.Window == 0, "budget", m.Budget, "left out when the entry has a window"),
		checkRatio("token_ratio", m.TokenRatio),
		require(m.SameAs == "" || models.Find(m.SameAs).Name != "", "same_as", m.SameAs, "a name in the list that `winnow models` prints"),
	)
}

var currencyCode = regexp.MustCompile(`^([A-Z]{3})?$`)

func checkModelName(name string) error {
	return require(name != "", "name", name, "a model's name, in which * matches any text")
}

func (p ModelPrice) check() error {
	return cmp.Or(checkModelName(p.Name), p.checkAmounts())
}

func (p ModelPrice) checkAmounts() error {
	return cmp.Or(
		atLeast(0, "input", p.Input),
		atLeast(0, "output", p.Output),
		atLeast(0, "cache_read", p.CacheRead),
		atLeast(0, "cache_write", p.CacheWrite),
	)
}

// An arm's name goes into a header and a metric's label.
var armName = regexp.MustCompile(`^[ -~]{1,64}$`)

func (e Experiment) check() error {
	if err := atLeast(0, "experiment.tolerance", e.Tolerance); err != nil {
		return err
	}
	if len(e.Arms) > 0 && !slices.ContainsFunc(e.Arms, func(arm Arm) bool { return arm.Weight != 0 }) {
		return faulty("experiment.arms", "at least one arm must have a weight above 0")
	}
	taken := distinct{}
	return checkEntries("experiment.arms", e.Arms, func(arm Arm) error {
		return cmp.Or(
			require(armName.MatchString(arm.Name), "name", arm.Name, "1 to 64 printable ASCII characters"),
			require(taken.add(arm.Name), "name", arm.Name, "different from the other arms' names"),
			atLeast(0, "weight", arm.Weight),
			arm.Validate(),
		)
	})
}

func (m Memory) check() error {
	return cmp.Or(
		checkBaseURL("base_url", m.BaseURL),
		checkSecret("key", m.Key),
		atLeast(1, "max_tokens", m.MaxTokens),
		require(m.Deadline > 0, "deadline", m.Deadline, "more than 0"),
		require(m.Idle > 0, "idle", m.Idle, "more than 0"),
		atLeast(1, "queue_limit", m.QueueLimit),
	)
}

func (c Config) checkCredentials() error {
	if c.UpstreamKey != "" && len(c.Clients) == 0 {
		return faulty("upstream_key", "needs clients in the file, or anyone who can reach winnow could use the key at your expense")
	}
	names, keys := distinct{}, distinct{}
	return cmp.Or(
		checkSecret("upstream_key", c.UpstreamKey),
		checkSecret("admin_token", c.AdminToken),
		checkEntries("clients", c.Clients, func(client Client) error {
			return cmp.Or(
				require(client.Name != "" && !strings.ContainsFunc(client.Name, unicode.IsControl), "name", client.Name, "a name on one line"),
				require(names.add(client.Name), "name", client.Name, "different from the other clients' names"),
				checkClientKeys("keys", client.Keys, keys),
			)
		}),
	)
}

func checkClientKeys(key string, secrets []string, taken distinct) error {
	if len(secrets) == 0 || slices.Contains(secrets, "") {
		return faulty(key, "must list at least one key, and no key may be empty")
	}
	for i, secret := range secrets {
		if !taken.add(secret) {
			return faulty(key, "key %d is listed twice; each key must name one client", i+1)
		}
	}
	return checkSecret(key, strings.Join(secrets, ""))
}

func checkSecret(key, secret string) error {
	if strings.ContainsFunc(secret, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return faulty(key, "has a line break or an invisible character in it, so it cannot go in a header")
	}
	return nil
}

type distinct map[string]bool

// add reports whether text is new.
func (d distinct) add(text string) bool {
	isNew := !d[text]
	d[text] = true
	return isNew
}
