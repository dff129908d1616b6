package main

import (
	"strings"
	"testing"
)

func TestModelsShowsWhatWouldBeUsedAndItsSource(t *testing.T) {
	for args, wants := range map[string][]string{
		"":                          {"claude-opus-5-6 1000000 4 0.2 5 20 USD catalogue", "genai-prices"},
		"anthropic/claude-opus-5.6": {"model claude-opus-5-6", "1000000 tokens, from the catalogue", "5 (8 for an hour)", "when it pays"},
		"gpt-6.2-sol":               {"past 272000 input 4,", "30m"},
		"qwen3:8b":                  {"not in the catalogue", "prices unknown", "budget 64000"},
		"gpt-4o --window 8000 --prices-input 1 --prices-output 3 --prices-currency eur": {"8000 tokens, from the settings", "input 1,", "unit EUR", "source settings", "budget 6000"},
	} {
		var out strings.Builder
		root := rootCommand()
		root.SetOut(&out)
		root.SetArgs(strings.Fields("models " + args))
		if err := root.Execute(); err != nil {
			t.Fatal(err)
		}
		for _, want := range wants {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("models %s lacks %q:\n%.2000s", args, want, &out)
			}
		}
	}
}
