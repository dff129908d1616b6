package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"winnow/internal/models"
)

// A run is dearer past the first of these bills, and clearly so past the second.
const (
	dearerBill        = 1.00001 // beyond rounding
	clearlyDearerBill = 1.02
)

// savings is the answer to "what would it have saved me?": the runs as they
// really ran, against the proxy with the given settings.
type savings struct {
	Policy string `json:"policy"`
	Budget *int   `json:"budget"` // nil in automatic mode

	Sessions  int       `json:"sessions"`
	Subagents int       `json:"subagents"`
	Estimated int       `json:"estimated"` // runs whose logs report no usage
	Trimmed   int       `json:"trimmed"`   // stored runs that winnow had compacted
	Overfull  int       `json:"steps_over_budget"`
	From      time.Time `json:"from,omitzero"`
	To        time.Time `json:"to,omitzero"`
	Unpriced  []string  `json:"unpriced_models"`

	Totals []saving `json:"totals"` // by currency
	Agents []saving `json:"agents"` // by currency and agent

	Needed needCounts `json:"needed"`
	Kept   needCounts `json:"kept"`
	storyFigures

	Runs []runSaving `json:"runs"`
}

// A saving sums up runs in one currency.
type saving struct {
	Agent    string `json:"agent,omitempty"`
	Currency string `json:"currency"`
	Runs     int    `json:"runs"`
	cost
	Dearer        int     `json:"dearer"`
	ClearlyDearer int     `json:"dearer_by_2_percent"`
	WorstBill     float64 `json:"worst_bill"`
	Compactions   int     `json:"compactions"`
}

func (s *saving) add(run runSaving) {
	s.Runs++
	s.cost.add(run.cost)
	s.WorstBill = max(s.WorstBill, run.Bill)
	s.Compactions += run.Compactions
	if run.Bill > dearerBill {
		s.Dearer++
	}
	if run.Bill > clearlyDearerBill {
		s.ClearlyDearer++
	}
}

// A runSaving is one run's calls in one currency.
type runSaving struct {
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Model    string `json:"model"`
	Steps    int    `json:"steps"`
	Currency string `json:"currency"`
	cost
	Bill        float64 `json:"bill"`
	Compactions int     `json:"compactions"`
}

// datedFrom tells a log's own dates from times that count from a run's start.
var datedFrom = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (r *Replay) sumSavings(runs []played) savings {
	s := savings{Policy: r.served.name, Unpriced: []string{}, Runs: []runSaving{}}
	if !r.options.Settings.Automatic() {
		s.Budget = &r.budget
	}
	var story storyCounts
	for _, run := range runs {
		s.note(run)
		story.add(run.served.story)
		for _, currency := range slices.Sorted(maps.Keys(run.served.costs)) {
			c := run.served.costs[currency]
			s.Runs = append(s.Runs, runSaving{run.name, run.agent, run.model, run.steps, currency, c, c.bill(), run.served.compactions})
		}
	}
	s.storyFigures = story.figures()
	slices.Sort(s.Unpriced)
	s.Unpriced = slices.Compact(s.Unpriced)
	s.Totals = group(s.Runs, func(runSaving) string { return "" })
	s.Agents = group(s.Runs, func(run runSaving) string { return cmp.Or(run.Agent, "other") })
	return s
}

func (s *savings) note(run played) {
	if run.subagent {
		s.Subagents++
	} else {
		s.Sessions++
	}
	if run.trimmed {
		s.Trimmed++
	}
	if !run.measured && run.steps > 0 {
		s.Estimated++
	}
	if run.from.After(datedFrom) && (s.From.IsZero() || run.from.Before(s.From)) {
		s.From = run.from
	}
	if run.to.After(datedFrom) && run.to.After(s.To) {
		s.To = run.to
	}
	s.Overfull += run.served.overBudget
	s.Unpriced = append(s.Unpriced, run.unpriced...)
	s.Needed.add(run.served.needed)
	s.Kept.add(run.served.kept)
}

// group sums runs by currency and agent. Guessed prices come last, and within a
// currency the agent that cost most comes first.
func group(runs []runSaving, agentOf func(runSaving) string) []saving {
	groups := []saving{}
	for _, run := range runs {
		agent := agentOf(run)
		i := slices.IndexFunc(groups, func(g saving) bool { return g.Agent == agent && g.Currency == run.Currency })
		if i < 0 {
			i, groups = len(groups), append(groups, saving{Agent: agent, Currency: run.Currency})
		}
		groups[i].add(run)
	}
	order := func(g saving) string {
		if g.Currency == models.Guess {
			return "~"
		}
		return g.Currency
	}
	slices.SortStableFunc(groups, func(a, b saving) int { return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(b.Cost, a.Cost)) })
	return groups
}
