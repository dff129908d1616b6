package config

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/models"
)

// unknownBudget is automatic mode's limit for a model whose window is not known.
const unknownBudget = 64_000

// Automatic reports whether neither a budget nor a window is set.
func (e Eviction) Automatic() bool { return e.Budget == 0 && e.Window == 0 }

// Weighs reports whether price and pauses decide when to compact. In automatic
// mode they do, unless nothing is known of the model.
func (e Eviction) Weighs(model models.Model) bool {
	return e.Automatic() && (model.HasInputPrice() || model.Window > 0 || e.CacheTTL > 0)
}

// TokenBudget returns the most tokens in a prompt for a model of which nothing
// is known: the window less the reserve if one is set, and otherwise the budget.
func (e Eviction) TokenBudget() int {
	if e.Window > 0 {
		return e.lessReserve(e.Window)
	}
	return cmp.Or(e.Budget, unknownBudget)
}

// BudgetFor returns the most tokens in a prompt for a model. Its window, less the
// reserve, is a ceiling on every budget.
func (e Eviction) BudgetFor(model models.Model) int {
	switch {
	case model.Window == 0:
		return e.TokenBudget()
	case e.Automatic():
		return e.lessReserve(model.Window)
	default:
		return min(e.TokenBudget(), e.lessReserve(model.Window))
	}
}

func (e Eviction) lessReserve(window int) int {
	return max(1, window-int(float64(window)*e.ReplyReserve))
}

// entryFor returns the first entry of Models that matches, or the zero Model.
func (c Config) entryFor(name string) Model {
	for _, entry := range c.Models {
		if matches(entry.Name, name) {
			return entry
		}
	}
	return Model{}
}

// ForModel applies the first entry of Models that matches to e, which is the
// general settings or an arm's. A budget, window or ratio of e's own stays.
func (c Config) ForModel(e Eviction, model string) Eviction {
	entry := c.entryFor(model)
	inherited := !e.ownBudget && e.Budget == c.Budget && e.Window == c.Window
	if inherited && entry.Budget+entry.Window > 0 {
		e.Budget, e.Window = entry.Budget, entry.Window
	}
	if entry.TokenRatio > 0 && e.TokenRatio == c.TokenRatio {
		e.TokenRatio = entry.TokenRatio
	}
	return e
}

// NamesWindow reports whether an entry of Models says what a model's window is.
func (c Config) NamesWindow(name string) bool { return c.entryFor(name).Window > 0 }

// Model returns what is known of a model: the settings, and else the catalogue.
func (c Config) Model(name string) models.Model { return c.Served(name, 0) }

// Served is [Config.Model] for a server that runs the model with a window of its
// own, or 0. The model's window is its entry's, else the server's, else the
// catalogue's. The general window is a ceiling on that.
func (c Config) Served(name string, served int) models.Model {
	entry := c.entryFor(name)
	model := models.Find(cmp.Or(entry.SameAs, name))
	if window := cmp.Or(entry.Window, served); window > 0 {
		model.Window, model.WindowSource = window, models.FromSettings
	}
	model = model.Within(cmp.Or(c.Window, c.ceiling))
	return model.With(c.Prices.givenFor(name))
}

// General returns the prices of a model that neither the catalogue nor an entry has.
func (p Prices) General() models.Price { return models.Model{}.With(p.general().given()).Price }

// givenFor returns the prices that are set for a model: those of its entry, and
// then the general ones.
func (p Prices) givenFor(name string) models.Given {
	given := p.general().given()
	given.Currency = p.Currency
	at := slices.IndexFunc(p.Models, func(entry ModelPrice) bool { return matches(entry.Name, name) })
	if at < 0 {
		return given
	}
	own := p.Models[at].given()
	if own.Input.Set { // the general cache prices go with the general price of input
		given.CacheRead, given.CacheWrite = models.Amount{}, models.Amount{}
	}
	given.Input, given.Output = cmp.Or(own.Input, given.Input), cmp.Or(own.Output, given.Output)
	given.CacheRead, given.CacheWrite = cmp.Or(own.CacheRead, given.CacheRead), cmp.Or(own.CacheWrite, given.CacheWrite)
	return given
}

func (p ModelPrice) given() models.Given {
	amount := func(value float64, named bool) models.Amount {
		return models.Amount{Value: value, Set: named || value != 0}
	}
	return models.Given{
		Input: amount(p.Input, p.named.input), Output: amount(p.Output, p.named.output),
		CacheRead: amount(p.CacheRead, p.named.cacheRead), CacheWrite: amount(p.CacheWrite, p.named.cacheWrite),
	}
}

func (p Prices) general() ModelPrice {
	return ModelPrice{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite, named: p.named}
}

// matches ignores case. Unlike path.Match, its * also matches the slash in a
// name such as openai/gpt-5.
func matches(pattern, name string) bool {
	pattern, name = strings.ToLower(pattern), strings.ToLower(name)
	literal, pattern, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, literal)
	if !starred {
		return ok && name == ""
	}
	for ok {
		if literal, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(name, literal)
		}
		_, name, ok = strings.Cut(name, literal)
	}
	return false
}
