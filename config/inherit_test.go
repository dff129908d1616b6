package config

import (
	"strings"
	"testing"

	"winnow/internal/models"
)

const experimentFile = `
window: 8000
protect_tools: [read]
experiment:
  arms:
    - {name: control, policy: full}
    - {name: tight, budget: 500, recall: false, protect_tools: []}
    - {name: same, window: 8000}
models:
  - {name: "big-*", budget: 90000, token_ratio: 1.2}
  - {name: "*", window: 4000}
`

func TestArmsInheritWhatTheyDoNotName(t *testing.T) {
	c := sources{file: experimentFile, flags: "--recent 9"}.mustLoad(t)
	control, tight := c.Eviction, c.Eviction
	control.Policy = "full"
	tight.Budget, tight.Window, tight.Recall, tight.ProtectTools, tight.ownBudget = 500, 0, false, nil, true
	equal(t, "the arms", c.Experiment.Arms[:2], []Arm{{"control", 1, control}, {"tight", 1, tight}})
	equal(t, "recent, from the flag", c.Experiment.Arms[1].Recent, 9)
	equal(t, "the name", c.Experiment.Name, "default")
}

func TestCachePricesFollowInput(t *testing.T) {
	c := sources{flags: "--prices-input 10", file: `
prices:
  cache_write: 11
  models:
    - {name: local, input: 0, output: 0}
    - {name: "big*", input: 20}
    - {name: wordy, output: 50}
`}.mustLoad(t)
	for model, want := range map[string]models.Price{
		"other": {Input: 10, Output: 4, CacheRead: 1, CacheWrite: 11},
		"local": {Input: 0, Output: 0, CacheRead: 0, CacheWrite: 0},
		"big-2": {Input: 20, Output: 4, CacheRead: 2, CacheWrite: 25},
		"wordy": {Input: 10, Output: 50, CacheRead: 1, CacheWrite: 11},
	} {
		equal(t, "the prices of "+model, c.Model(model).Price, want)
	}
}

func TestOnePriceThatIsSetChangesOnlyItself(t *testing.T) {
	const model = "claude-opus-5-6"
	for _, tt := range []struct {
		flags, currency string
		want            models.Price
	}{
		{"--prices-cache-read 0.05", "USD", models.Price{Input: 4, Output: 20, CacheRead: 0.05, CacheWrite: 5, CacheWriteHour: 8, Search: 10}},
		{"--prices-output 0", "USD", models.Price{Input: 4, CacheRead: 0.2, CacheWrite: 5, CacheWriteHour: 8, Search: 10}},
		{"--prices-input 3 --prices-currency usd", "USD", models.Price{Input: 3, Output: 20, CacheRead: 0.2, CacheWrite: 5, CacheWriteHour: 8, Search: 10}},
		{"--prices-input 2 --prices-output 9 --prices-currency eur", "EUR", models.Price{Input: 2, Output: 9, CacheRead: 0.1, CacheWrite: 2.5, CacheWriteHour: 4, Search: 5}},
		{"--prices-input 1 --prices-output 0 --prices-cache-read 0.05 --prices-cache-write 2", "", models.Price{Input: 1, CacheRead: 0.05, CacheWrite: 2}},
	} {
		got := sources{flags: tt.flags}.mustLoad(t).Model(model)
		equal(t, "the prices with "+tt.flags, got.Price, tt.want)
		equal(t, "the currency with "+tt.flags, got.Currency, tt.currency)
	}
	unknown := sources{flags: "--prices-cache-read 0.05 --prices-currency usd"}.mustLoad(t).Model("who")
	equal(t, "an unknown model's currency", unknown.Currency, models.Guess)
	inputOnly := sources{flags: "--prices-input 3"}.mustLoad(t)
	equal(t, "the currency with no price of output", inputOnly.Model("who").Currency, models.Guess)
	equal(t, "whether a compaction is weighed", inputOnly.Weighs(inputOnly.Model("who")), true)
}

func TestNoPriceIsInventedInACurrency(t *testing.T) {
	for file, missing := range map[string]string{
		"{currency: eur, input: 3}":                                 "prices.output",
		"{currency: eur, models: [{name: a, output: 3}]}":           "prices.models[0].input",
		"{currency: usd, input: 1, output: 2, models: [{name: a}]}": "",
		"{currency: usd, models: [{name: a, input: 0, output: 0}]}": "",
	} {
		_, err := sources{file: "prices: " + file}.load(t)
		if err == nil != (missing == "") || err != nil && !strings.Contains(err.Error(), missing) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
