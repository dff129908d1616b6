package config

import "testing"

func TestForModelYieldsToAnArmsOwnLimit(t *testing.T) {
	c := sources{file: experimentFile}.mustLoad(t)
	for model, want := range map[string][]int{"big-1": {90000, 90000, 500, 6000}, "other": {3000, 3000, 500, 6000}} {
		got := []int{c.ForModel(c.Eviction, model).TokenBudget()}
		for _, arm := range c.Experiment.Arms {
			got = append(got, c.ForModel(arm.Eviction, model).TokenBudget())
		}
		equal(t, model+": the general budget, then each arm's", got, want)
	}
	equal(t, "the ratio in an arm with its own budget", c.ForModel(c.Experiment.Arms[1].Eviction, "big-1").TokenRatio, 1.2)
}

func TestMatches(t *testing.T) {
	tests := []struct {
		pattern, name string
		want          bool
	}{
		{"gpt-5", "GPT-5", true},
		{"gpt-5", "gpt-5-mini", false},
		{"*", "", true},
		{"*claude*", "anthropic/claude-sonnet", true},
		{"*-mini", "a-mini-b-mini", true},
		{"*-mini", "a-mini-b", false},
		{"a*b*c", "acb", false},
		{"ab*ba", "aba", false},
		{"gpt-4.1", "gpt-401", false},
	}
	for _, tt := range tests {
		if got := matches(tt.pattern, tt.name); got != tt.want {
			t.Errorf("matches(%q, %q) = %v, want %v", tt.pattern, tt.name, got, tt.want)
		}
	}
}

func TestAWindowHoldsUnderABudgetFromAStrongerSource(t *testing.T) {
	for flags, want := range map[string]int{"--budget 50000": 6000, "--budget 50000 --window 0": 50000} {
		c := sources{file: "window: 8000", flags: flags}.mustLoad(t)
		equal(t, flags, c.BudgetFor(c.Model("house-model")), want)
	}
}
