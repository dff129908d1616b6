package replay

import (
	"strings"
	"testing"
)

func TestAdviceIsTheCheapestBudgetThatIsShownToKeepEnough(t *testing.T) {
	at := func(budget, runs, kept, needed int, bill float64, over int) figures {
		return figures{
			Budget: budget, RunsOverBudget: runs, StepsOverBudget: over, ownBill: bill,
			FarValues: share(kept, needed), Kept: needCounts{FarValues: kept}, Needed: needCounts{FarValues: needed},
		}
	}
	tests := []struct {
		name    string
		tried   []figures
		partial bool
		budget  int // 0 for none
		says    string
	}{
		{"cheapest", []figures{at(1, 9, 90, 100, 0.3, 0), at(2, 9, 96, 100, 0.7, 0), at(3, 9, 99, 100, 0.6, 0)}, false, 3, "99 of 100 far values and"},
		{"must fit", []figures{at(1, 9, 99, 99, 0.3, 2), at(2, 9, 99, 99, 0.5, 1)}, false, 2, "cost 0.50"},
		{"must save", []figures{at(1, 9, 50, 100, 0.3, 0), at(2, 9, 99, 99, 1.1, 0), at(3, 0, 0, 0, 1, 0)}, false, 0, "none is shown"},
		{"no far values", []figures{at(1, 9, 0, 0, 0.3, 0)}, false, 0, "20 far values"},
		{"one run", []figures{at(1, 1, 99, 99, 0.3, 0)}, false, 0, "5 runs"},
		{"tools unknown", []figures{at(1, 9, 99, 99, 0.3, 0)}, true, 0, "lack the tool definitions"},
	}
	for _, tt := range tests {
		advice, says := recommend(tt.tried, []played{{steps: 100, partial: tt.partial}})
		budget := 0
		if advice != nil {
			budget, says = advice.Budget, advice.Reason
		}
		if budget != tt.budget || !strings.Contains(says, tt.says) {
			t.Errorf("%s: got %d and %q, want %d and %q", tt.name, budget, says, tt.budget, tt.says)
		}
	}
}
