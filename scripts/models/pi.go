package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"winnow/internal/models"
)

var piMakers = []string{"anthropic", "openai", "google", "xai", "deepseek", "mistral", "moonshotai", "zai", "minimax"}

// For OpenAI's long models pi gives as the window the size at which the price
// rises, to keep its own prompts below that. This is the real one.
const openAILongWindow = 1_050_000

type piCost struct {
	Input, Output, CacheRead, CacheWrite float64
	InputTokensAbove                     int
	Tiers                                []piCost
}

func readPi(folder string) ([]models.Entry, error) {
	var entries []models.Entry
	for _, maker := range piMakers {
		data, err := os.ReadFile(filepath.Join(folder, "dist", "providers", "data", maker+".json"))
		if err != nil {
			return nil, err
		}
		var byAPI map[string]map[string]struct {
			ID, Type      string
			ContextWindow int
			Cost          piCost
		}
		if err := json.Unmarshal(data, &byAPI); err != nil {
			return nil, err
		}
		for _, api := range slices.Sorted(maps.Keys(byAPI)) {
			for _, key := range slices.Sorted(maps.Keys(byAPI[api])) {
				m := byAPI[api][key]
				entry := models.Entry{Name: m.ID, Window: m.ContextWindow, Price: m.Cost.price(maker)}
				if len(m.Cost.Tiers) > 0 {
					entry.LongFrom, entry.LongPrice = m.Cost.Tiers[0].InputTokensAbove, m.Cost.Tiers[0].price(maker)
				}
				if maker == "openai" && entry.Window == entry.LongFrom {
					entry.Window = openAILongWindow
				}
				if m.Type == "chat" {
					entries = append(entries, entry)
				}
			}
		}
	}
	return entries, nil
}

func (c piCost) price(maker string) models.Price {
	price := complete(models.Price{Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite})
	if maker == "anthropic" {
		price.CacheWriteHour = 2 * c.Input
	}
	return price
}
