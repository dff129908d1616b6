package replay

import (
	"cmp"
	"fmt"
	"slices"
)

// What a recommended budget must keep in view.
const (
	enoughFarValues  = 0.95
	enoughFarLines   = 0.80
	enoughNearValues = 0.99
	// mostOverBudget is the share of all steps that may fail to fit.
	mostOverBudget = 0.01
)

type recommendation struct {
	Policy string `json:"policy"`
	Budget int    `json:"budget"`
	Reason string `json:"reason"`
}

// orOne reads a share of nothing as nothing lost, or nothing saved.
func orOne(share *float64) float64 {
	if share == nil {
		return 1
	}
	return *share
}

// recommend picks the cheapest budget that keeps enough. The tried ones are in
// rising order, and of equals it takes the least.
func recommend(tried []figures, steps int) *recommendation {
	enough := slices.DeleteFunc(slices.Clone(tried), func(f figures) bool {
		return orOne(f.FarValues) < enoughFarValues || orOne(f.FarLines) < enoughFarLines ||
			orOne(f.NearValues) < enoughNearValues || float64(f.StepsOverBudget) > mostOverBudget*float64(steps)
	})
	bar := fmt.Sprintf("%.0f%% of far values, %.0f%% of far lines and %.0f%% of near values",
		100*enoughFarValues, 100*enoughFarLines, 100*enoughNearValues)
	if len(enough) == 0 {
		best := slices.MinFunc(tried, func(a, b figures) int {
			return cmp.Or(cmp.Compare(a.StepsOverBudget, b.StepsOverBudget), cmp.Compare(orOne(b.FarValues), orOne(a.FarValues)))
		})
		return &recommendation{best.Policy, best.Budget, "No budget tried fits and keeps " + bar + "; this one comes nearest."}
	}
	best := slices.MinFunc(enough, func(a, b figures) int { return cmp.Compare(orOne(a.TotalBill), orOne(b.TotalBill)) })
	reason := fmt.Sprintf("It is the cheapest that keeps %s. All runs together cost %.2f of what they would with no eviction.",
		bar, orOne(best.TotalBill))
	if best.RunsOverBudget == 0 {
		reason = "It leaves these runs untouched: no smaller budget both saves money and keeps " + bar + "."
	}
	return &recommendation{best.Policy, best.Budget, reason}
}

// payoff says in words from what length of run the budget pays.
func (f figures) payoff() string {
	switch pays := f.PaysFrom; {
	case f.RunsOverBudget == 0:
		return fmt.Sprintf("No run passes %s tokens, so that budget changes nothing.", thousands(f.Budget))
	case pays == nil:
		return fmt.Sprintf("With %s, a budget of %s does not pay at any length of run seen here.", f.Policy, thousands(f.Budget))
	default:
		text := fmt.Sprintf("With %s, a budget of %s pays for runs that reach %s tokens (%.1f times the budget): %d of %d such runs cost less",
			f.Policy, thousands(f.Budget), thousands(pays.Length), float64(pays.Length)/float64(f.Budget), pays.LongerCheaper, pays.Longer)
		if pays.Shorter > 0 {
			text += fmt.Sprintf(", against %d of the %d shorter ones that pass it", pays.ShorterCheaper, pays.Shorter)
		}
		return text + "."
	}
}
