package replay

import (
	"cmp"
	"fmt"
	"slices"
)

// What another setting must show, to be recommended in place of the default.
const (
	leastRuns      = 5    // that it compacts
	leastGain      = 0.05 // of the default's bill
	mostLost       = 0.02 // of each share that the default keeps in view
	mostOverBudget = 0.01 // of all steps
)

type recommendation struct {
	Policy  string `json:"policy"`
	Budget  *int   `json:"budget"` // nil in automatic mode
	Default bool   `json:"default"`
	Reason  string `json:"reason"`
}

func (r *recommendation) String() string {
	setting := "--policy " + r.Policy
	switch {
	case r.Default:
		setting = "the default settings"
	case r.Budget != nil:
		setting += fmt.Sprint(" --budget ", *r.Budget)
	}
	return "Recommended: " + setting + ". " + r.Reason
}

// recommend picks the cheapest setting that is clearly better than the default,
// and else the default. If that would cost more than no winnow, it says so.
func recommend(standard *figures, others []*figures, steps int) (advice *recommendation, whyNone string) {
	var cheaper, better []*figures
	for _, f := range others {
		if f.TotalBill <= (1-leastGain)*min(standard.TotalBill, 1) {
			cheaper = append(cheaper, f)
			if f.drawback(standard, steps) == "" {
				better = append(better, f)
			}
		}
	}
	byBill := func(a, b *figures) int { return cmp.Compare(a.TotalBill, b.TotalBill) }
	if len(better) > 0 {
		best := slices.MinFunc(better, byBill)
		return &recommendation{best.Policy, best.Budget, false, fmt.Sprintf(
			"It changes the bill by %s where the default changes it by %s, makes no more runs dearer, and keeps about as much in view.",
			change(best.TotalBill), change(standard.TotalBill))}, ""
	}
	reason := fmt.Sprintf("No other setting that was tried is %.0f%% cheaper.", 100*leastGain)
	if len(cheaper) > 0 {
		cheapest := slices.MinFunc(cheaper, byBill)
		reason = fmt.Sprintf("Each clearly cheaper setting has a drawback. The cheapest, %s, %s.", cheapest.label(), cheapest.drawback(standard, steps))
	}
	if standard.TotalBill > clearlyDearerBill {
		return nil, "No setting is recommended, as the default would have cost more than no winnow. " + reason
	}
	return &recommendation{standard.Policy, nil, true, reason}, ""
}

// drawback says what speaks against a setting, or nothing.
func (f *figures) drawback(standard *figures, steps int) string {
	if float64(f.StepsOverBudget) > mostOverBudget*float64(steps) {
		return "cannot fit " + counted(f.StepsOverBudget, "step") + " in its budget"
	}
	usual := standard.shares()
	for i, kept := range f.shares() {
		if orOne(kept.share) < orOne(usual[i].share)-mostLost {
			return fmt.Sprintf("keeps only %s of %s in view", percent(kept.share), kept.label)
		}
	}
	switch {
	case f.main().ClearlyDearer > standard.main().ClearlyDearer:
		return "makes " + counted(f.main().ClearlyDearer, "run") + " more than 2% dearer"
	case f.RunsCompacted < leastRuns:
		return "compacts only " + counted(f.RunsCompacted, "run") + ", which is too few to go by"
	}
	return ""
}
