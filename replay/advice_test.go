package replay

import (
	"strings"
	"testing"
)

func TestRecommendPicksTheCheapestBudgetThatKeepsEnough(t *testing.T) {
	at := func(budget int, farValues, totalBill float64, over int) figures {
		return figures{Budget: budget, RunsOverBudget: 1, FarValues: &farValues, TotalBill: &totalBill, StepsOverBudget: over}
	}
	untouched := figures{Budget: 9, TotalBill: new(1.0)}
	tests := []struct {
		tried  []figures
		budget int
		reason string
	}{
		{[]figures{at(1, 0.9, 0.3, 0), at(2, 0.96, 0.7, 0), at(3, 0.99, 0.6, 0), untouched}, 3, "cost 0.60"},
		{[]figures{at(1, 1, 0.3, 2), at(2, 1, 0.5, 1), untouched}, 2, "cheapest"},
		{[]figures{at(1, 0.5, 0.3, 0), at(2, 1, 1.1, 0), untouched}, 9, "untouched"},
		{[]figures{at(1, 0.9, 0.3, 50), at(2, 0.5, 0.4, 0), at(3, 0.8, 0.5, 0)}, 3, "No budget tried"},
	}
	for _, tt := range tests {
		if got := recommend(tt.tried, 100); got.Budget != tt.budget || !strings.Contains(got.Reason, tt.reason) {
			t.Errorf("got %+v, want %d for %q", got, tt.budget, tt.reason)
		}
	}
}
