// Package config holds winnow's settings, their defaults and their limits.
//
// Each setting is a key in the YAML file. One that holds a single value is also
// a flag and a WINNOW_* variable: flag beats variable beats file. To add one, give
// [Config] a field with a yaml tag, and a help tag if it is to be a flag.
package config

import "time"

// Policies names every policy, and EvictingPolicies all but the one that keeps everything.
var (
	EvictingPolicies = []string{"recent", "mask", "lre", "excerpt"}
	Policies         = append([]string{"full"}, EvictingPolicies...)
)

// choices has the values allowed for the settings that take one of a few.
var choices = map[string][]string{
	"policy":     Policies,
	"log_level":  {"debug", "info", "warn", "error"},
	"log_format": {"json", "text"},
}

// Config is everything that winnow serve can be told.
type Config struct {
	Upstream    string     `yaml:"upstream" help:"the provider's base URL, which your agent used before, such as https://api.openai.com/v1"`
	UpstreamKey string     `yaml:"upstream_key" secret:"true" help:"the provider's key, to send in place of each caller's key; needs clients in the config file"`
	SignAWS     bool       `yaml:"sign_aws" help:"sign calls to the provider with winnow's own AWS credentials; needs clients in the config file"`
	Upstreams   []Upstream `yaml:"upstreams"`
	Clients     []Client   `yaml:"clients"`

	Listen      string `yaml:"listen" help:"the address that agents connect to"`
	AdminListen string `yaml:"admin_listen" help:"the address of the dashboard, the metrics and the health checks"`
	AdminToken  string `yaml:"admin_token" secret:"true" help:"the dashboard's password; needed if --admin-listen is not a loopback address (default: a new one at each start)"`

	MetricsToken string   `yaml:"metrics_token" secret:"true" help:"a token that gives access to /metrics and nothing else"`
	TLSCert      string   `yaml:"tls_cert" path:"true" help:"a PEM file with a certificate chain; winnow then speaks only HTTPS"`
	TLSKey       string   `yaml:"tls_key" path:"true" help:"the PEM file with the private key of --tls-cert"`
	AllowOrigins []string `yaml:"allow_origins" commas:"true" help:"let web pages of this origin use winnow, such as http://localhost:3000; may be repeated"`
	AllowHosts   []string `yaml:"allow_hosts" commas:"true" help:"also accept requests for this host name, where winnow would accept only localhost; may be repeated"`
	AllowRoutes  []string `yaml:"allow_routes" commas:"true" help:"let clients use the provider's key on this route too, such as 'POST /v1/audio/*'; may be repeated"`

	Eviction `yaml:",inline"`
	Models   []Model        `yaml:"models"`
	KeepWarm *time.Duration `yaml:"keep_warm" help:"how long winnow pings the provider to keep a waiting conversation cached; 0 turns pings off (default: as long as pings are likely to save money)"`
	Observe  bool           `yaml:"observe" help:"forward every request unchanged, and report what winnow would have saved"`

	Store     string        `yaml:"store" secret:"true" path:"true" help:"where to keep conversations: a file's path, a redis:// URL, or none (default: a file in your data folder)"`
	Retention time.Duration `yaml:"retention" help:"how long a conversation is kept after its last request; 0 is for ever"`

	MaxBody         Bytes         `yaml:"max_body" help:"the largest request body, after decompression"`
	MaxInFlight     Bytes         `yaml:"max_in_flight" help:"the largest total size of the request bodies that winnow holds at once; above this size, new requests get a 503"`
	MaxMessages     int           `yaml:"max_messages" help:"the most messages in one request"`
	ParseCache      Bytes         `yaml:"parse_cache" help:"the memory in which winnow keeps parsed messages, so that it need not parse them again"`
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout" help:"how long open replies may go on after SIGTERM"`

	LogLevel  string `yaml:"log_level" help:"the lowest level that is logged"`
	LogFormat string `yaml:"log_format" help:"the log's format"`

	Experiment Experiment `yaml:"experiment"`
	Prices     Prices     `yaml:"prices"`
	Memory     Memory     `yaml:"memory"`

	// ceiling is the general window, which holds even if a stronger source sets a budget.
	ceiling int
}

// Eviction is the settings that shape a view. An experiment's arm may change
// any of them.
type Eviction struct {
	Policy       string        `yaml:"policy" help:"how to choose what stays in a shortened prompt"`
	Budget       int           `yaml:"budget" help:"a hard limit on a prompt's tokens (default: none; winnow shortens a prompt when that saves money)"`
	Window       int           `yaml:"window" help:"the model's context size in tokens; the budget is then the window minus the share that --reply-reserve gives"`
	Keep         int           `yaml:"keep" help:"the most tokens of history that stay in a shortened prompt, if neither --budget nor --window is set"`
	CacheTTL     time.Duration `yaml:"cache_ttl" help:"how long the provider keeps a prompt in its cache (default: what the request and the model imply)"`
	ReplyReserve float64       `yaml:"reply_reserve" help:"the share of the model's window that is left free for the reply"`
	Recent       int           `yaml:"recent" help:"how many of the model's latest turns stay in a shortened prompt, with their tool results, if they fit"`
	Fill         float64       `yaml:"fill" help:"how full a shortened prompt is, as a share of the budget that remains after the system prompt and tools"`
	EveryTurn    bool          `yaml:"every_turn" help:"choose again at every request what stays in the prompt, as the LRE paper does; this defeats the provider's cache"`
	Weights      string        `yaml:"weights" path:"true" help:"a weights file made by winnow train"`

	Recall       bool `yaml:"recall" help:"let the model ask for text that winnow removed; --recall=false turns this off"`
	RecallRounds int  `yaml:"recall_rounds" help:"how many times the model may ask for removed text in one request"`

	ToolKinds       []string `yaml:"tool_kinds" commas:"true" help:"say what a tool does, as NAME=KIND, where KIND is read, search, edit, write, run, plan, ask, report, load or other; may be repeated"`
	ProtectTools    []string `yaml:"protect_tools" commas:"true" help:"keep this tool's results in a shortened prompt; may be repeated"`
	ProtectPatterns []string `yaml:"protect_patterns" help:"keep tool results that match this regular expression; may be repeated"`
	ProtectShare    float64  `yaml:"protect_share" help:"the largest share of the budget that protected results may take"`

	TokenRatio float64 `yaml:"token_ratio" help:"how many tokens the provider counts for each token that winnow counts (default: learned from the replies)"`

	ownBudget bool // an arm named its budget or window, so no Model replaces it
}

// A Client is a named caller. Several keys allow rotation.
type Client struct {
	Name string   `yaml:"name"`
	Keys []string `yaml:"keys" secret:"true"`
}

// A Model gives the models that match Name a budget of their own. A * in Name
// matches any text, and a zero field keeps the general setting.
type Model struct {
	Name       string  `yaml:"name"`
	Budget     int     `yaml:"budget"`
	Window     int     `yaml:"window"`
	TokenRatio float64 `yaml:"token_ratio"`
	SameAs     string  `yaml:"same_as"` // its name in the catalogue
}

// An Experiment divides conversations among arms. Without arms there is none.
type Experiment struct {
	Name string `yaml:"name"`
	Arms []Arm  `yaml:"arms"`
	// Tolerance is the loss of mean score that is acceptable in a cheaper arm.
	Tolerance float64 `yaml:"tolerance"`
}

// An Arm is one side of an experiment. Loading fills the settings that it does
// not name from the general ones.
type Arm struct {
	Name     string  `yaml:"name"`
	Weight   float64 `yaml:"weight"`
	Eviction `yaml:",inline"`
}

// Prices are per million tokens. Each one that is set replaces only itself.
type Prices struct {
	Currency   string       `yaml:"currency" help:"the currency of the prices that you set, such as USD"`
	Input      float64      `yaml:"input" help:"the price of a million input tokens (default: the model's own)"`
	Output     float64      `yaml:"output" help:"the price of a million output tokens (default: the model's own)"`
	CacheRead  float64      `yaml:"cache_read" help:"the price of a million tokens read from the cache (default: the model's own)"`
	CacheWrite float64      `yaml:"cache_write" help:"the price of a million tokens written to the cache (default: the model's own)"`
	Models     []ModelPrice `yaml:"models"`

	named namedPrices
}

// namedPrices tells a price that was set to zero, which means free, from one that was not set.
type namedPrices struct{ input, output, cacheRead, cacheWrite bool }

// A ModelPrice is the prices of the models that match Name, as in [Model].
type ModelPrice struct {
	Name       string  `yaml:"name"`
	Input      float64 `yaml:"input"`
	Output     float64 `yaml:"output"`
	CacheRead  float64 `yaml:"cache_read"`
	CacheWrite float64 `yaml:"cache_write"`

	named namedPrices
}

// Memory is the settings of workspaces and their facts.
type Memory struct {
	BaseURL        string        `yaml:"base_url" help:"the base URL for the model calls that winnow makes for rules and facts (default: the upstream)"`
	Key            string        `yaml:"key" secret:"true" help:"the key for the model calls that winnow makes for rules and facts (default: --upstream-key, if those calls go to the upstream)"`
	Model          string        `yaml:"model" help:"the model that proposes rules, writes facts and plans searches"`
	EmbeddingModel string        `yaml:"embedding_model" help:"an embedding model, with which facts are also found by their meaning"`
	MaxTokens      int           `yaml:"max_tokens" help:"the most tokens of facts that winnow adds to one message"`
	Deadline       time.Duration `yaml:"deadline" help:"how long a request waits for facts before it goes on without them"`
	Idle           time.Duration `yaml:"idle" help:"how long a conversation must be silent before --memory-model turns its last turns into facts"`
	QueueLimit     int           `yaml:"queue_limit" help:"the most conversations that may wait for --memory-model; the turns of further conversations are stored word for word"`
	ToolOutput     bool          `yaml:"tool_output" help:"make facts from tool results too; a web page or a file could then plant a fact"`
}

// Bytes is a size, written as a number with an optional unit: 64MiB.
type Bytes int64

// Default returns the settings that apply where nothing is said.
func Default() Config {
	return Config{
		Listen:      "127.0.0.1:8484",
		AdminListen: "127.0.0.1:8485",
		Eviction: Eviction{
			Policy: "excerpt", Keep: 20_000, ReplyReserve: 0.25, Recent: 5, Fill: 0.5,
			Recall: true, RecallRounds: 8, ProtectShare: 0.25,
		},
		Retention:       30 * 24 * time.Hour,
		MaxBody:         64 << 20,
		MaxInFlight:     512 << 20,
		MaxMessages:     200_000,
		ParseCache:      128 << 20,
		ShutdownTimeout: 10 * time.Minute,
		LogLevel:        "info",
		LogFormat:       "json",
		Experiment:      Experiment{Tolerance: 0.05},
		Memory:          Memory{MaxTokens: 531, Deadline: 2 * time.Second, Idle: 2 * time.Minute, QueueLimit: 10_000},
	}
}
