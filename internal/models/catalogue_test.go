package models

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestFindKnowsHowGatewaysSpellAName(t *testing.T) {
	for want, spellings := range map[string][]string{
		"claude-sonnet-4-5": {
			"claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5", "Claude-Sonnet-4.5", "claude-sonnet-4-5@20250929",
			"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
			"arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
			"openrouter/anthropic/claude-sonnet-4.5:thinking", "databricks-claude-sonnet-4-5", "anthropic:claude-sonnet-4-5",
		},
		"claude-opus-4-6":   {"claude-opus-4-6[1m]", "anthropic.claude-opus-4-6-v1", "vertex_ai/claude-opus-4-6@default"},
		"gpt-4o":            {"gpt-4o-2024-08-06", "azure/gpt-4o", " GPT-4o "},
		"gpt-4o-2024-05-13": {"openai/gpt-4o-2024-05-13"},
		"gpt-5.5":           {"gpt-5-5", "openai.gpt-5.5", "gpt-5.5-2026-04-23"},
		"gemini-2.5-pro":    {"models/gemini-2.5-pro", "google/gemini-2.5-pro"},
		"deepseek-v4-pro":   {"deepseek/deepseek-v4-pro"},
		"": {
			"", "prod", "gpt-5.5-turbo", "claude-opus-9", "gpt-4all", "ft:gpt-4o:acme::x1", "deepseek-r1:8b", "ollama/deepseek-r1",
			"deepseek/deepseek-v4-pro:free", "gpt-oss-20b", strings.Repeat("gpt-4o", 1<<20),
		},
	} {
		for _, name := range spellings {
			got := Find(name)
			if got.Name != want || (want == "") != (got.Currency == Guess && got.Source == Guessed && got.Window == 0) {
				t.Errorf("Find(%.80q) = %q in %s from %s, want %q", name, got.Name, got.Currency, got.Source, want)
			}
		}
	}
}

// These are the makers' list prices. A refresh that changes one deserves a look.
func TestTheCatalogueHasTheCurrentModels(t *testing.T) {
	const minute = time.Minute
	for name, want := range map[string]struct {
		input, read, write, hour float64
		window, longFrom         int
		ttl                      time.Duration
	}{
		"gpt-6.2-sol":       {2, 0.1, 2.5, 5, 1_050_000, 272_000, 30 * minute},
		"gpt-6.1-sol":       {2, 0.1, 2.5, 5, 1_050_000, 272_000, 30 * minute},
		"gpt-5.5":           {5, 0.5, 5, 0, 1_000_000, 272_000, 24 * time.Hour},
		"claude-fable-5-2":  {8, 0.2, 10, 16, 1_000_000, 0, 5 * minute},
		"claude-opus-5-6":   {4, 0.2, 5, 8, 1_000_000, 0, 5 * minute},
		"claude-opus-5-5":   {4, 0.2, 5, 8, 1_000_000, 0, 5 * minute},
		"claude-sonnet-5-6": {2, 0.1, 2.5, 4, 1_000_000, 0, 5 * minute},
		"claude-haiku-5-5":  {0.1, 0.01, 0.125, 0.2, 1_000_000, 100_000, 5 * minute},
		"gemini-4-argon":    {4, 0.2, 4, 0, 1_048_576, 0, 0},
		"deepseek-v4-pro":   {1.32, 0.044, 1.32, 0, 1_000_000, 0, 0},
		"grok-4.7":          {2, 0.5, 2, 0, 500_000, 200_000, 0},
	} {
		m, got := Find(name), want
		got.input, got.read, got.write, got.hour = m.Price.Input, m.Price.CacheRead, m.Price.CacheWrite, m.Price.CacheWriteHour
		got.window, got.longFrom, got.ttl = m.Window, m.LongFrom, m.CacheTTL
		if got != want || m.Currency != Dollars {
			t.Errorf("%s is %+v in %q, want %+v", name, got, m.Currency, want)
		}
	}
}

func TestEveryEntryAnswersToItsNames(t *testing.T) {
	for _, e := range Catalogue().Models {
		for _, name := range append([]string{e.Name}, e.Aliases...) {
			if got := Find(name).Name; got != e.Name {
				t.Errorf("%s finds %q, want %s", name, got, e.Name)
			}
		}
		for i, r := range e.Rates {
			if r.Price.CacheRead == 0 || r.Price.CacheRead > r.Price.Input || r.LongFrom > 0 && r.LongPrice.Input < r.Price.Input || i > 0 && r.From <= e.Rates[i-1].From {
				t.Errorf("%s has odd prices: %+v", e.Name, r)
			}
		}
	}
}

func TestAPriceHoldsFromItsDay(t *testing.T) {
	for _, tt := range []struct {
		model, at string
		want      float64
	}{
		{"gemini-3.8-flash", "2026-12-31T23:59:59Z", 0.75},
		{"gemini-3.8-flash", "2026-12-31T19:00:00-05:00", 1.5},
		{"gpt-5.6-sol", "2026-08-20T12:00:00Z", 5},
		{"gpt-5.6-sol", "2026-11-30T12:00:00Z", 4},
		{"gpt-5.6-sol", "2026-12-01T12:00:00Z", 5},
		{"deepseek-reasoner", "2027-01-01T12:00:00Z", 0.14},
		{"claude-mythos-5-2", "2027-01-01T12:00:00Z", 8},
	} {
		at, _ := time.Parse(time.RFC3339, tt.at)
		if got := Find(tt.model).For(Service{Time: at}).Price.Input; got != tt.want {
			t.Errorf("%+v: got %g", tt, got)
		}
	}
}

func TestAKnownWindowIsNoKnownPrice(t *testing.T) {
	if m := Find("z-ai/glm-4-plus"); m.Window != 128_000 || m.Currency != Guess || m.Source != Guessed {
		t.Errorf("got %+v", m)
	}
}

func TestCost(t *testing.T) {
	haiku := Find("claude-haiku-5-5")
	for _, tt := range []struct {
		name string
		bill Bill
		want float64 // in millionths
	}{
		{"each kind has its price", Reported(100_000, 60_000, 30_000, 10_000, 1000), 1000 + 600 + 2500 + 2000 + 500},
		{"a long prompt costs more, whole", Cached(100_001, 100_000), 5000 + 0.625},
		{"a cache of an hour", Cached(1000, 0).Lasting(time.Hour), 200},
		{"a cache of five minutes", Cached(1000, 0).Lasting(5 * time.Minute), 125},
		{"another prompt writes in the same way", Reported(1000, 0, 1000, 1000, 0).Resized(3000, 1000), 10 + 400},
	} {
		if got := 1e6 * haiku.Cost(tt.bill); math.Abs(got-tt.want) > 1e-6 {
			t.Errorf("%s: cost %g, want %g", tt.name, got, tt.want)
		}
	}
}

func TestImages(t *testing.T) {
	for _, tt := range []struct {
		model, detail       string
		width, height, want int
	}{
		{"gpt-4o", "", 1024, 1024, 765},
		{"unknown", "low", 1024, 1024, 85},
		{"gpt-5", "", 1024, 1024, 630},
		{"gpt-4o-mini", "", 1024, 1024, 25501},
		{"gpt-6.2-sol", "original", 2880, 1800, 6156},
		{"gpt-6-astra", "auto", 3840, 2160, 9792},
		{"gpt-6-astra", "low", 3840, 2160, 173},
		{"gpt-6-astra", "original", 3840, 2160, 9792},
		{"gpt-6.2-sol", "high", 2880, 1800, 3000},
		{"claude-opus-5-6", "", 1000, 1000, 1296},
		{"claude-opus-9", "", 8000, 8000, 4784},
		{"claude-opus-5-6", "", math.MaxInt32, math.MaxInt32, 4784},
	} {
		if got := Find(tt.model).Images.Tokens(tt.width, tt.height, tt.detail); got != tt.want {
			t.Errorf("%+v: got %d", tt, got)
		}
	}
}
