package policy

import (
	"reflect"
	"testing"

	"winnow/internal/history/plan"
)

func TestResumingMakesTheSamePlans(t *testing.T) {
	p := newPolicy(t, "excerpt")
	resuming := p.Resuming()
	for seed := range uint64(12) {
		g := newGenerator(seed)
		run := g.history(40)
		terms := plan.Terms{Budget: 1000 << g.IntN(4), Offer: plan.ByTool}
		for units := 1; units <= len(run.Units); units += 1 + g.IntN(4) {
			h, cut := run.Prefix(units), plan.Cut{Units: units, Reserve: g.IntN(terms.Budget * 4 / 5)}
			if g.oneIn(10) { // the client went back, and the budget changed
				cut.Units, terms.Budget = 1+g.IntN(units), terms.Budget+g.IntN(2)*300
			}
			if got, want := resuming.Plan(h, terms, cut), p.Plan(h, terms, cut); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %+v: the plan is %s, and %s when read from the start", seed, cut, shape(h, got), shape(h, want))
			}
		}
	}
}
