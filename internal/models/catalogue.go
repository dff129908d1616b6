package models

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"time"

	"winnow/internal/base/bounded"
)

// A CatalogueFile is the form of catalogue.json, which scripts/models writes.
type CatalogueFile struct {
	Sources []string         `json:"sources"` // the packages that it was taken from
	Date    string           `json:"date"`    // of the prices
	Models  []CatalogueEntry `json:"models"`
}

// A CatalogueEntry is one model of the snapshot. Its prices are its maker's, in dollars.
type CatalogueEntry struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	Window  int      `json:"window"`
	Rates   []Rate   `json:"rates,omitempty"` // oldest first; none if only the window is known
}

// A Rate is what a model costs from one day on.
type Rate struct {
	From      string `json:"from,omitempty"` // a date in UTC; empty for a model's first rate
	Price     Price  `json:"price"`
	LongFrom  int    `json:"long_from,omitempty"` // a prompt of more tokens than this costs LongPrice, whole
	LongPrice Price  `json:"long_price,omitzero"`
	// Tiers has the multiple of these prices that each other tier of service costs.
	Tiers map[Tier]float64 `json:"tiers,omitempty"`
}

// rateOn returns the rate in force at a time. A model without prices has the zero Rate.
func (e *CatalogueEntry) rateOn(at time.Time) (rate Rate) {
	if e == nil {
		return rate
	}
	day := at.UTC().Format(time.DateOnly)
	for _, r := range e.Rates {
		if r.From <= day {
			rate = r
		}
	}
	return rate
}

//go:embed catalogue.json
var snapshotJSON []byte

// Catalogue returns the embedded snapshot, which callers must not change.
var Catalogue = sync.OnceValue(func() CatalogueFile {
	var snapshot CatalogueFile
	if err := json.Unmarshal(snapshotJSON, &snapshot); err != nil {
		panic("the embedded catalogue: " + err.Error())
	}
	return snapshot
})

var byKey = sync.OnceValue(func() map[string]Model {
	found := map[string]Model{}
	for i, e := range Catalogue().Models {
		m := withFamily(Model{Name: e.Name, Window: e.Window, WindowSource: FromCatalogue, entry: &Catalogue().Models[i]}, Key(e.Name))
		for _, name := range append([]string{e.Name}, e.Aliases...) {
			found[Key(name)] = m
		}
	}
	return found
})

// maxName is longer than any model's name, a Bedrock ARN included.
const maxName = 200

// Find returns the model that a request names, at today's standard prices. One
// that the catalogue lacks has no window and typical prices, marked as a guess.
// A near name is no match: a model's successor seldom costs the same.
func Find(name string) Model {
	name = name[:min(len(name), maxName)]
	m, known := lookedUp.Get(name)
	if !known {
		m = lookUp(name)
		lookedUp.Put(strings.Clone(name), m, len(name)+512)
	}
	return m.For(Service{})
}

// lookedUp spares each request the regular expressions below.
var lookedUp = bounded.New[string, Model](256 << 10)

func lookUp(name string) Model {
	key := Key(name)
	m, known := byKey()[key]
	if !known {
		m, known = byKey()[Undated(key)]
	}
	if !known || selfHosted.MatchString(name) {
		m = withFamily(Model{}, key)
	}
	m.regional = m.regional || regionalID.MatchString(name)
	return m
}

var (
	// What gateways put around a maker's name for its model.
	gatewayPrefix = regexp.MustCompile(`^(.*/)?(([a-z-]+\.)?(anthropic|openai|deepseek|mistral|moonshotai|xai)\.|(anthropic|openai):|databricks-)?`)
	gatewaySuffix = regexp.MustCompile(`(-v\d+:\d+|-v1|@default|@latest|\[1m\]|:(thinking|nitro|floor|online))+$`)
	dateSuffix    = regexp.MustCompile(`-(20\d{6}|20\d\d-\d\d-\d\d|latest)$`)
	// On one's own machine neither the maker's price holds nor its window.
	selfHosted = regexp.MustCompile(`(?i)^(ollama|ollama_chat|hosted_vllm|vllm|lm_?studio|local)/`)

	separators = strings.NewReplacer(".", "-", "_", "-", "@", "-", " ", "-")
)

// Key reduces a model's name to what all its spellings share.
func Key(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	name = name[len(gatewayPrefix.FindString(name)):]
	return separators.Replace(gatewaySuffix.ReplaceAllString(name, ""))
}

// Undated returns a key without the date of its release.
func Undated(key string) string { return dateSuffix.ReplaceAllString(key, "") }
