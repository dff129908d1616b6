package replay

import (
	"cmp"
	"maps"
	"slices"

	"winnow/internal/history/plan"
	"winnow/internal/models"
)

// A run is dearer past the first of these bills, and clearly so past the second.
const (
	dearerBill        = 1.00001 // beyond rounding
	clearlyDearerBill = 1.02
)

// figures is one trial over all the runs. The answer and every row of every table
// are made from these, so they cannot disagree. A share of nothing is nil.
type figures struct {
	Policy  string `json:"policy"`
	Budget  *int   `json:"budget"` // nil in automatic mode
	Default bool   `json:"default,omitempty"`

	Totals []saving `json:"totals"` // by currency
	Agents []saving `json:"agents"` // by currency and agent

	// These repeat the first of Totals.
	TotalBill  float64  `json:"total_bill"`
	MedianBill float64  `json:"median_bill"`
	Dearer     *float64 `json:"dearer"`

	Tokens          *float64 `json:"tokens"`
	Compactions     int      `json:"compactions"`
	RunsCompacted   int      `json:"runs_over_budget"`
	StepsOverBudget int      `json:"steps_over_budget"`

	Needed     needCounts `json:"needed"`
	Kept       needCounts `json:"kept"`
	FarValues  *float64   `json:"far_values"`
	FarLines   *float64   `json:"far_lines"`
	NearValues *float64   `json:"near_values"`
	storyFigures

	Runs []runSaving `json:"runs,omitzero"`

	coding bool // some run is a coding agent's
}

// A saving sums up runs in one currency.
type saving struct {
	Agent    string `json:"agent,omitempty"`
	Currency string `json:"currency"`
	Runs     int    `json:"runs"`
	cost
	Parts         map[string]partCost `json:"parts"`
	MedianBill    float64             `json:"median_bill"`
	Dearer        int                 `json:"dearer"`
	ClearlyDearer int                 `json:"dearer_by_2_percent"`
	WorstBill     float64             `json:"worst_bill"`
	Compactions   int                 `json:"compactions"`

	untouched    int // runs with no compaction
	notYetPaying int // those that ended before one would have paid
}

type partCost struct {
	Cost       float64 `json:"cost"`
	WithWinnow float64 `json:"with_winnow"`
}

// A runSaving is one run's calls in one currency.
type runSaving struct {
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Model    string `json:"model"`
	Steps    int    `json:"steps"`
	Length   int    `json:"length"`
	Currency string `json:"currency"`
	cost
	Bill        float64    `json:"bill"`
	Compactions int        `json:"compactions"`
	Needed      needCounts `json:"needed"`
	Kept        needCounts `json:"kept"`

	lastCause plan.Cause
}

// newFigures sums up a trial. It returns nil if the trial was not played on every run.
func newFigures(t *trial, runs []played) *figures {
	f := &figures{Policy: t.serve.Policy, Runs: []runSaving{}}
	if !t.serve.Automatic() {
		f.Budget = new(t.serve.TokenBudget())
	}
	var story storyCounts
	var sent, whole float64
	for _, run := range runs {
		o, wasPlayed := run.outcomes[t]
		if !wasPlayed {
			return nil
		}
		for _, currency := range slices.Sorted(maps.Keys(o.costs)) {
			c := o.costs[currency]
			f.Runs = append(f.Runs, runSaving{run.name, run.agent, run.model, run.steps, run.length, currency, c, c.bill(), o.compactions, o.needed, o.kept, o.lastCause})
		}
		f.Needed.add(o.needed)
		f.Kept.add(o.kept)
		story.add(o.story)
		f.coding = f.coding || run.agent != ""
		sent, whole = sent+float64(o.tokens), whole+run.tokens
		f.Compactions, f.StepsOverBudget = f.Compactions+o.compactions, f.StepsOverBudget+o.overBudget
		if o.compactions > 0 {
			f.RunsCompacted++
		}
	}
	f.Tokens, f.storyFigures = share(sent, whole), story.figures()
	f.FarValues = share(f.Kept.FarValues, f.Needed.FarValues)
	f.FarLines = share(f.Kept.FarLines, f.Needed.FarLines)
	f.NearValues = share(f.Kept.NearValues, f.Needed.NearValues)
	f.Totals = group(f.Runs, func(runSaving) string { return "" })
	f.Agents = group(f.Runs, func(run runSaving) string { return cmp.Or(run.Agent, "other") })
	main := f.main()
	f.TotalBill, f.MedianBill, f.Dearer = main.bill(), main.MedianBill, share(main.Dearer, main.Runs)
	return f
}

// main returns the total in the currency that the report speaks of.
func (f *figures) main() saving {
	if len(f.Totals) == 0 {
		return saving{Currency: models.Guess, MedianBill: 1}
	}
	return f.Totals[0]
}

// group sums runs by currency and agent. Guessed prices come last, and within a
// currency the agent that cost most comes first.
func group(runs []runSaving, agentOf func(runSaving) string) []saving {
	members := map[[2]string][]runSaving{}
	for _, run := range runs {
		key := [2]string{agentOf(run), run.Currency}
		members[key] = append(members[key], run)
	}
	groups := []saving{}
	for key, runs := range members {
		groups = append(groups, sum(key[0], key[1], runs))
	}
	order := func(g saving) string {
		if g.Currency == models.Guess {
			return "~"
		}
		return g.Currency
	}
	slices.SortFunc(groups, func(a, b saving) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Agent, b.Agent))
	})
	return groups
}

func sum(agent, currency string, runs []runSaving) saving {
	s := saving{Agent: agent, Currency: currency, Runs: len(runs), Parts: map[string]partCost{}}
	var bills []float64
	for _, run := range runs {
		s.add(run.cost)
		s.Compactions, bills = s.Compactions+run.Compactions, append(bills, run.Bill)
		if run.Compactions == 0 {
			s.untouched++
			if run.lastCause == plan.NotYetPaying {
				s.notYetPaying++
			}
		}
		if run.Bill > dearerBill {
			s.Dearer++
		}
		if run.Bill > clearlyDearerBill {
			s.ClearlyDearer++
		}
	}
	slices.Sort(bills)
	s.MedianBill, s.WorstBill = (bills[(len(bills)-1)/2]+bills[len(bills)/2])/2, bills[len(bills)-1]
	for p, named := range partNames {
		s.Parts[named.name] = partCost{s.was[p], s.now[p]}
	}
	return s
}

func share[N int | float64](part, whole N) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// orOne reads a share of nothing as nothing lost, or nothing saved.
func orOne(share *float64) float64 {
	if share == nil {
		return 1
	}
	return *share
}
