package config

import (
	"strings"
	"testing"
)

func TestErrorNamesKeyValueSourceAndWhatIsAllowed(t *testing.T) {
	const allowed = "): must be one of full, recent, mask, lre, excerpt"
	sources{flags: "--policy lru"}.mustRefuse(t, `policy = "lru" (from --policy`+allowed)
	sources{env: variables{"WINNOW_POLICY": "lru"}}.mustRefuse(t, `policy = "lru" (from WINNOW_POLICY`+allowed)
	sources{file: "#\npolicy: lru"}.mustRefuse(t, `policy = "lru" (from `, "winnow.yaml, line 2"+allowed)
}

func TestValuesOutOfRangeAreRefused(t *testing.T) {
	for flag := range strings.FieldsSeq(`
		budget=0 keep=0 cache-ttl=-1s prices-currency=EURO window=-1 reply-reserve=1 recent=0 fill=0 fill=50 recall-rounds=0 protect-share=1.5
		protect-patterns=a( token-ratio=0.01 retention=-1s max-body=0 max-in-flight=1MiB max-messages=0
		shutdown-timeout=-1s log-level=trace log-format=xml prices-input=-1 prices-cache-write=-1
		memory-max-tokens=0 memory-deadline=0s memory-idle=0s memory-queue-limit=0 memory-base-url=llm.test
		listen=8484 listen=:99999 listen=http://localhost:1 admin-listen=127.0.0.1:8484
		upstream=llm.test/v1 upstream=ftp://llm.test upstream=http:// upstream=http://127.0.0.1:8484/v1
		upstream=https://llm.test/v1/chat/completions`) {
		name, value, _ := strings.Cut(flag, "=")
		sources{flags: "--" + flag}.mustRefuse(t, `"`+value+`" (from --`+name+"): must be")
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	for content, want := range map[string][]string{
		"upstream_key: hunter2":                                          {"upstream_key", "needs clients"},
		"upstream: https://me:hunter2@llm.test/v1":                       {"https://...@llm.test/v1", "no user or password"},
		"upstream: llm.test/v1?key=hunter2":                              {"llm.test/v1?..."},
		`tls_cert: a.pem`:                                                {"tls_cert", "tls_key"},
		`{admin_token: hunter2, metrics_token: hunter2}`:                 {"metrics_token", "must differ"},
		`{store: none, memory: {model: m}}`:                              {"memory.model", "needs a store"},
		`allow_origins: ["http://localhost:3000/"]`:                      {"allow_origins", "no path"},
		`allow_hosts: ["proxy:443"]`:                                     {"allow_hosts", "no scheme or port"},
		`allow_routes: [v1/files]`:                                       {"allow_routes", "/v1/files*"},
		`admin_token: "hunter\n2"`:                                       {"admin_token", "line break"},
		"clients:\n- keys: [hunter2]":                                    {"clients[0].name", "line 2"},
		"clients:\n- name: a":                                            {"clients[0].keys", "line 2", "at least one key"},
		"clients: [{name: a, keys: x}, {name: a, keys: y}]":              {"clients[1].name", "different"},
		"clients: [{name: a, keys: hunter2}, {name: b, keys: hunter2}]":  {"clients[1].keys", "twice"},
		"models: [{budget: 5}]":                                          {"models[0].name"},
		"models: [{name: m, budget: 5, window: 9}]":                      {"models[0].budget", "window"},
		"prices: {models: [{name: m, output: -1}]}":                      {"prices.models[0].output", "0 or more"},
		"experiment:\n  arms:\n  - name: a\n  - {name: b, policy: best}": {"experiment.arms[1].policy", "line 4", "one of"},
		"experiment: {arms: [{name: a}, {name: a}]}":                     {"experiment.arms[1].name", "different"},
		"experiment: {arms: [{policy: full}]}":                           {"experiment.arms[0].name"},
		"experiment: {arms: [{name: a, weight: 0}]}":                     {"weight above 0"},
		"experiment: {arms: [{name: a, weight: 9}, {name: b}]}":          {"experiment.arms[1].weight", "every arm"},
		"experiment: {arms: [{name: a, budget: 1, window: 2}]}":          {"experiment.arms[0].budget", "one or the other"},
	} {
		sources{file: content}.mustRefuse(t, want...)
	}
}

func TestAnOpenAdminListenerNeedsAToken(t *testing.T) {
	for _, address := range []string{":9000", "0.0.0.0:9000", "[::]:9000", "localhost.example.com:9000"} {
		sources{flags: "--admin-listen " + address}.mustRefuse(t, "admin_listen", address, "admin_token")
		sources{flags: "--admin-token t --admin-listen " + address}.mustLoad(t)
	}
	for _, address := range []string{"localhost:9000", "[::1]:9000", "127.0.0.1:0"} {
		sources{flags: "--listen 127.0.0.1:0 --admin-listen " + address}.mustLoad(t)
	}
}

func TestEvictionValidatesOnItsOwn(t *testing.T) {
	e := Default().Eviction
	if err := e.Validate(); err != nil {
		t.Errorf("the defaults: %v", err)
	}
	e.Budget = -3
	if err := e.Validate(); err == nil || err.Error() != `budget = "-3": must be 1 or more` {
		t.Errorf("a negative budget gave the error %v", err)
	}
}
