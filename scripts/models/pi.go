package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"winnow/internal/models"
)

const piPackage = "@earendil-works/pi-ai"

var piMakers = []string{"anthropic", "openai", "google", "xai", "deepseek", "mistral", "moonshotai", "zai", "minimax"}

// For OpenAI's long models pi gives as the window the size at which the price
// rises, to keep its own prompts below that. This is the real one.
const openAILongWindow = 1_050_000

type piCost struct {
	Input, Output, CacheRead, CacheWrite float64
	InputTokensAbove                     int
	Tiers                                []piCost
}

func readPi(folder string) (string, []models.CatalogueEntry, error) {
	var packed []struct{ Version, Filename string }
	if err := runJSON(folder, &packed, "npm", "pack", "--json", piPackage+"@latest"); err != nil {
		return "", nil, err
	}
	if _, err := run(folder, "tar", "-xzf", packed[0].Filename); err != nil {
		return "", nil, err
	}
	var entries []models.CatalogueEntry
	for _, maker := range piMakers {
		data, err := os.ReadFile(filepath.Join(folder, "package", "dist", "providers", "data", maker+".json"))
		if err != nil {
			return "", nil, err
		}
		var byAPI map[string]map[string]struct {
			ID, Type      string
			ContextWindow int
			Cost          piCost
		}
		if err := json.Unmarshal(data, &byAPI); err != nil {
			return "", nil, err
		}
		for _, api := range slices.Sorted(maps.Keys(byAPI)) {
			for _, key := range slices.Sorted(maps.Keys(byAPI[api])) {
				m := byAPI[api][key]
				entry, rate := models.CatalogueEntry{Name: m.ID, Window: m.ContextWindow}, models.Rate{Price: m.Cost.price(maker)}
				if len(m.Cost.Tiers) > 0 {
					rate.LongFrom, rate.LongPrice = m.Cost.Tiers[0].InputTokensAbove, m.Cost.Tiers[0].price(maker)
				}
				if maker == "openai" && entry.Window == rate.LongFrom {
					entry.Window = openAILongWindow
				}
				if rate.Price.Input > 0 {
					entry.Rates = []models.Rate{rate}
				}
				if m.Type == "chat" {
					entries = append(entries, entry)
				}
			}
		}
	}
	return packed[0].Version, entries, nil
}

func (c piCost) price(maker string) models.Price {
	return complete(maker, models.Price{Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite})
}
