package replay

import (
	"strings"
	"testing"
)

func TestOnlyASettingThatIsClearlyBetterReplacesTheDefault(t *testing.T) {
	at := func(budget int, bill float64, change func(*figures)) *figures {
		f := &figures{Policy: "excerpt", Budget: &budget, TotalBill: bill, RunsCompacted: 9, FarValues: new(0.9), Totals: []saving{{}}}
		if change != nil {
			change(f)
		}
		return f
	}
	for _, tt := range []struct {
		standard float64
		others   []*figures
		want     string
	}{
		{0.8, []*figures{at(1, 0.7, nil), at(2, 0.6, nil), at(3, 0.3, func(f *figures) { f.FarValues = new(0.8) })}, "--policy excerpt --budget 2."},
		{0.8, []*figures{at(1, 0.3, func(f *figures) { f.FarValues, f.coding = new(0.1), true })}, "--budget 1."},
		{0.8, []*figures{at(1, 0.78, nil)}, "the default settings. No other"},
		{0.8, []*figures{at(1, 0.5, func(f *figures) { f.StepsOverBudget = 2 })}, "excerpt at 1, cannot fit 2 steps"},
		{0.8, []*figures{at(1, 0.5, func(f *figures) { f.OpenPlans = new(0.6) })}, "only 60% of open plans"},
		{0.8, []*figures{at(1, 0.5, func(f *figures) { f.Totals[0].ClearlyDearer = 1 })}, "makes 1 run more than 2% dearer"},
		{0.8, []*figures{at(1, 0.5, func(f *figures) { f.RunsCompacted = 4 })}, "compacts only 4 runs"},
		{1.2, []*figures{at(1, 1.1, nil)}, "No setting is recommended"},
	} {
		advice, says := recommend(at(0, tt.standard, nil), tt.others, 100)
		if advice != nil {
			says = advice.String()
		}
		if !strings.Contains(says, tt.want) {
			t.Errorf("got %q, want %q", says, tt.want)
		}
	}
}
