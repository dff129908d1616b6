package main

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"winnow/internal/models"
)

var genAIMakers = []string{"anthropic", "openai", "google", "x-ai", "deepseek", "mistral", "moonshotai", "zai", "zhipuai", "minimax", "cohere", "meta"}

type genAIModel struct {
	ID       string
	Match    nameRule
	Window   int             `json:"context_window"`
	Prices   json.RawMessage // a priceList, or a []datedPrices
	Variants []datedPrices   `json:"price_variants"`
}

type nameRule struct {
	Equals     string
	StartsWith string     `json:"starts_with"`
	Or         []nameRule `json:"or_"`
	And        []nameRule `json:"and_"`
}

type datedPrices struct {
	Constraint struct {
		StartDate string `json:"start_date"`
	}
	Prices priceList
	When   struct { // of a variant
		Speed       string
		ServiceTier string `json:"service_tier"`
	}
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

// dumpGenAI prints the data that is compiled into the package. Of its values,
// JSON lacks only dates and decimals.
const dumpGenAI = `import genai_prices, genai_prices.data, json
plain = lambda v: vars(v) if hasattr(v, "__dict__") else str(v) if hasattr(v, "isoformat") else float(v)
print(json.dumps({"version": genai_prices.__version__, "providers": genai_prices.data.providers}, default=plain))`

// readGenAI reads the Python package, as the one for JavaScript lags behind it.
func readGenAI(folder string) (string, []models.CatalogueEntry, error) {
	if _, err := run(folder, "python3", "-m", "pip", "install", "--quiet", "--target", ".", "genai-prices"); err != nil {
		return "", nil, err
	}
	var data struct {
		Version   string
		Providers []struct {
			ID     string
			Models []genAIModel
		}
	}
	if err := runJSON(folder, &data, "python3", "-c", dumpGenAI); err != nil {
		return "", nil, err
	}
	var entries []models.CatalogueEntry
	for _, provider := range data.Providers {
		for _, m := range provider.Models {
			resold := provider.ID != "anthropic" && strings.HasPrefix(m.ID, "claude") ||
				provider.ID == "google" && (strings.Contains(m.ID, "stral") || strings.Contains(m.ID, "/"))
			if resold || !slices.Contains(genAIMakers, provider.ID) {
				continue
			}
			rates, err := m.rates(provider.ID)
			if err != nil {
				return "", nil, err
			}
			if provider.ID == "zhipuai" { // converted from yuan, and only for the shortest prompts
				rates = nil
			}
			entries = append(entries, models.CatalogueEntry{Name: m.ID, Aliases: m.Match.names(), Window: m.Window, Rates: rates})
		}
	}
	return data.Version, entries, nil
}

func (r nameRule) names() []string {
	names := []string{r.Equals, strings.TrimRight(r.StartsWith, "-@")}
	for _, part := range slices.Concat(r.Or, r.And) {
		names = append(names, part.names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// rates returns one rate for each day on which a price changed.
func (m genAIModel) rates(maker string) ([]models.Rate, error) {
	var standard []datedPrices
	if json.Unmarshal(m.Prices, &standard) != nil {
		standard = make([]datedPrices, 1)
		if err := json.Unmarshal(m.Prices, &standard[0].Prices); err != nil {
			return nil, err
		}
	}
	days := map[string]bool{"": true}
	for _, d := range slices.Concat(standard, m.Variants) {
		days[d.Constraint.StartDate] = true
	}
	// A tier's first date is only when the source looked it up. So this goes back
	// in time, and a tier keeps its multiple on the days before that.
	var rates []models.Rate
	tiers := map[models.Tier]float64{}
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(days))) {
		prices := standard[0].Prices
		for _, d := range standard { // the last wins, so prices that go by the hour are the peak's
			if d.Constraint.StartDate <= day {
				prices = d.Prices
			}
		}
		rate := models.Rate{Price: prices.at(maker, 0)}
		if rate.Price.Input == 0 {
			break
		}
		if long := prices["input_mtok"].Tiers; len(long) > 0 {
			rate.LongFrom, rate.LongPrice = long[0].Start, prices.at(maker, 1)
		}
		for _, v := range slices.Backward(m.Variants) { // here the first wins
			if tier := models.TierNamed(v.When.Speed + v.When.ServiceTier); tier != "" && v.Constraint.StartDate <= day {
				tiers[tier] = math.Round(1000*v.Prices["input_mtok"].Base/rate.Price.Input) / 1000
			}
		}
		rate.Tiers = maps.Clone(tiers)
		if len(rates) > 0 {
			if rate.From = rates[0].From; reflect.DeepEqual(rate, rates[0]) {
				rates = rates[1:]
			}
		}
		rate.From = day
		rates = slices.Insert(rates, 0, rate)
	}
	return rates, nil
}

func (l priceList) at(maker string, tier int) models.Price {
	of := func(kind string) float64 {
		price := l[kind+"_mtok"]
		if tier > 0 && len(price.Tiers) >= tier {
			return price.Tiers[tier-1].Price
		}
		return price.Base
	}
	return complete(maker, models.Price{
		Input: of("input"), Output: of("output"), CacheRead: of("cache_read"), CacheWrite: of("cache_write"), CacheWriteHour: of("cache_write_1h"),
		Search: l["web_searches_kcount"].Base,
	})
}
