package main

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"winnow/internal/models"
)

var genAIMakers = []string{"anthropic", "openai", "google", "x-ai", "deepseek", "mistral", "moonshotai", "zai", "zhipuai", "minimax", "cohere", "meta"}

type genAIModel struct {
	ID     string
	Match  nameRule
	Window int             `json:"context_window"`
	Prices json.RawMessage // a priceList, or a []datedPrices
}

type nameRule struct {
	Equals     string
	StartsWith string `json:"starts_with"`
	Or, And    []nameRule
}

type datedPrices struct {
	Constraint struct {
		StartDate string `json:"start_date"`
	}
	Prices priceList
}

type priceList map[string]tieredPrice

type tieredPrice struct {
	Base  float64
	Tiers []struct {
		Start int
		Price float64
	}
}

func (t *tieredPrice) UnmarshalJSON(data []byte) error {
	type plain tieredPrice
	if data[0] == '{' {
		return json.Unmarshal(data, (*plain)(t))
	}
	return json.Unmarshal(data, &t.Base)
}

func readGenAI(folder string) ([]models.Entry, error) {
	// The data is compiled into the package's script. This asks for no update.
	const dump = `require("./dist/index.cjs").waitForUpdate().then((data) => console.log(JSON.stringify(data)))`
	var providers []struct {
		ID     string
		Models []genAIModel
	}
	if err := runJSON(folder, &providers, "node", "-e", dump); err != nil {
		return nil, err
	}
	var entries []models.Entry
	for _, provider := range providers {
		for _, m := range provider.Models {
			resold := provider.ID != "anthropic" && strings.HasPrefix(m.ID, "claude")
			if resold || !slices.Contains(genAIMakers, provider.ID) {
				continue
			}
			prices, err := m.current()
			if err != nil {
				return nil, err
			}
			entry := models.Entry{Name: m.ID, Aliases: m.Match.names(), Window: m.Window, Price: prices.at(0)}
			if tiers := prices["input_mtok"].Tiers; len(tiers) > 0 {
				entry.LongFrom, entry.LongPrice = tiers[0].Start, prices.at(1)
			}
			if provider.ID == "zhipuai" { // converted from yuan, and only for the shortest prompts
				entry.Price, entry.LongFrom, entry.LongPrice = models.Price{}, 0, models.Price{}
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (r nameRule) names() []string {
	names := []string{r.Equals, strings.TrimRight(r.StartsWith, "-@")}
	for _, part := range slices.Concat(r.Or, r.And) {
		names = append(names, part.names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// current returns today's prices. The last that apply win, so where they go by
// the hour these are the peak's.
func (m genAIModel) current() (priceList, error) {
	var prices priceList
	var dated []datedPrices
	if json.Unmarshal(m.Prices, &dated) != nil {
		err := json.Unmarshal(m.Prices, &prices)
		return prices, err
	}
	for _, d := range dated {
		if d.Constraint.StartDate <= time.Now().UTC().Format(time.DateOnly) {
			prices = d.Prices
		}
	}
	return prices, nil
}

func (l priceList) at(tier int) models.Price {
	of := func(kind string) float64 {
		price := l[kind+"_mtok"]
		if tier > 0 && len(price.Tiers) >= tier {
			return price.Tiers[tier-1].Price
		}
		return price.Base
	}
	return complete(models.Price{
		Input: of("input"), Output: of("output"), CacheRead: of("cache_read"), CacheWrite: of("cache_write"), CacheWriteHour: of("cache_write_1h"),
	})
}
