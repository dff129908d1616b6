package config

import (
	"strings"

	"winnow/internal/models"
)

// TokenBudget returns the most tokens in a prompt: the window less the reserve
// for the reply if a window is set, and otherwise the budget.
func (e Eviction) TokenBudget() int {
	if e.Window > 0 {
		return max(1, e.Window-int(float64(e.Window)*e.ReplyReserve))
	}
	return e.Budget
}

// ForModel applies the first entry of Models that matches to e, which is the
// general settings or an arm's. A budget, window or ratio of e's own stays.
func (c Config) ForModel(e Eviction, model string) Eviction {
	for _, entry := range c.Models {
		if !matches(entry.Name, model) {
			continue
		}
		inherited := !e.ownBudget && e.Budget == c.Budget && e.Window == c.Window
		switch {
		case inherited && entry.Window > 0:
			e.Window = entry.Window
		case inherited && entry.Budget > 0:
			e.Budget, e.Window = entry.Budget, 0
		}
		if entry.TokenRatio > 0 && e.TokenRatio == c.TokenRatio {
			e.TokenRatio = entry.TokenRatio
		}
		break
	}
	return e
}

// ForModel returns the prices of the first entry of Models that matches, or
// else the general ones.
func (p Prices) ForModel(model string) models.Price {
	for _, entry := range p.Models {
		if matches(entry.Name, model) {
			return models.Price{Input: entry.Input, Output: entry.Output, CacheRead: entry.CacheRead, CacheWrite: entry.CacheWrite}
		}
	}
	return models.Price{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
}

func (p Prices) general() ModelPrice {
	return ModelPrice{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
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
