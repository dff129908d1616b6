package replay

import (
	"cmp"
	"fmt"
	"slices"
)

// What a recommended budget must keep in view.
const (
	enoughFarValues  = 0.95
	enoughNearValues = 0.99
	// mostOverBudget is the share of all steps that may fail to fit.
	mostOverBudget = 0.01
)

// What counts as evidence.
const (
	leastRuns      = 5  // on which a claim about cost rests
	leastFarValues = 20 // fewer cannot show a share of 95%
	// mostUnlogged is how many tokens of each prompt a log may lack, and a budget
	// for its text still be one for its prompts.
	mostUnlogged = 1000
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

// recommend picks the cheapest budget that is shown to keep enough and to save
// money, or says why there is none. The tried ones are in rising order, and of
// equals it takes the least.
func recommend(tried []figures, runs []played) (advice *recommendation, whyNone string) {
	const noBudget = "No budget is recommended: "
	steps, partial := 0, 0
	for _, run := range runs {
		steps += run.steps
		if run.partial {
			partial++
		}
	}
	if partial > 0 {
		return nil, fmt.Sprintf(noBudget+"the logs of %s lack the tool definitions or the system prompt, which a budget must cover too.", counted(partial, "run"))
	}
	tried = slices.DeleteFunc(slices.Clone(tried), func(f figures) bool {
		return f.RunsOverBudget < leastRuns || f.Needed.FarValues < leastFarValues
	})
	if len(tried) == 0 {
		return nil, fmt.Sprintf(noBudget+"that takes %d runs that pass it, and %d far values needed in them.", leastRuns, leastFarValues)
	}
	bar := fmt.Sprintf("%.0f%% of far values and %.0f%% of near values", 100*enoughFarValues, 100*enoughNearValues)
	tried = slices.DeleteFunc(tried, func(f figures) bool {
		return *f.FarValues < enoughFarValues || orOne(f.NearValues) < enoughNearValues ||
			float64(f.StepsOverBudget) > mostOverBudget*float64(steps) || f.ownBill >= 1
	})
	if len(tried) == 0 {
		return nil, noBudget + "none is shown to fit, to save money at the models' own prices, and to keep " + bar + "."
	}
	best := slices.MinFunc(tried, func(a, b figures) int { return cmp.Compare(a.ownBill, b.ownBill) })
	kept, needed := best.Kept, best.Needed
	return &recommendation{best.Policy, best.Budget, fmt.Sprintf(
		"It keeps %s of %s and %s of %s. At the models' own prices, output included, all runs together cost %.2f of what they did.",
		thousands(kept.FarValues), counted(needed.FarValues, "far value"),
		thousands(kept.NearValues), counted(needed.NearValues, "near value"), best.ownBill)}, ""
}

// payoff says in words from what length of run the budget pays.
func (f figures) payoff() string {
	pays := f.PaysFrom
	switch {
	case f.RunsOverBudget == 0:
		return fmt.Sprintf("No run passes %s tokens, so that budget changes nothing.", thousands(f.Budget))
	case f.RunsOverBudget < leastRuns:
		return fmt.Sprintf("Too few runs pass %s tokens to tell from what length that budget pays.", thousands(f.Budget))
	case pays == nil:
		return fmt.Sprintf("With %s, these runs show no length from which a budget of %s pays.", f.Policy, thousands(f.Budget))
	default:
		text := fmt.Sprintf("With %s, a budget of %s pays for runs that reach %s tokens (%.1f times the budget): %d of %d such runs cost less",
			f.Policy, thousands(f.Budget), thousands(pays.Length), float64(pays.Length)/float64(f.Budget), pays.LongerCheaper, pays.Longer)
		if pays.Shorter > 0 {
			text += fmt.Sprintf(", against %d of the %d shorter ones that pass it", pays.ShorterCheaper, pays.Shorter)
		}
		return text + "."
	}
}
