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

func TestNoPriceIsInventedInACurrency(t *testing.T) {
	for file, missing := range map[string]string{
		"{currency: usd, input: 3}":                                 "prices.output",
		"{currency: usd, models: [{name: a, output: 3}]}":           "prices.models[0].input",
		"{currency: usd, input: 1, output: 2, models: [{name: a}]}": "",
		"{currency: usd, models: [{name: a, input: 0, output: 0}]}": "",
	} {
		_, err := sources{file: "prices: " + file}.load(t)
		if err == nil != (missing == "") || err != nil && !strings.Contains(err.Error(), missing) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
