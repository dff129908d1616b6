package replay

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"winnow/replay/transcript"
)

// reportVersion rises when a field of the JSON changes its meaning.
const reportVersion = 1

// A Report is the result of a replay.
type Report struct {
	summary   summary
	portraits []*portrait
}

type summary struct {
	Version    int                       `json:"version"`
	Settings   settings                  `json:"settings"`
	Runs       int                       `json:"runs"`
	Steps      int                       `json:"steps"`
	Repeats    int                       `json:"repeats"`
	BadRecords []*transcript.RecordError `json:"bad_records"`

	Savings savings `json:"savings"`

	Recommended *recommendation `json:"recommended"`
	NoAdvice    string          `json:"no_advice,omitempty"` // why nothing is recommended
	Policies    []figures       `json:"policies"`            // at the settings' budget
	Budgets     []figures       `json:"budgets"`             // by policy, then by budget

	advised string
}

type settings struct {
	Budget    int     `json:"budget"`
	Recent    int     `json:"recent"`
	Fill      float64 `json:"fill"`
	EveryTurn bool    `json:"every_turn"`
	Recall    bool    `json:"recall"`
}

func (r *Replay) summarise(set *transcript.Set, runs []played) summary {
	given := r.options.Settings
	s := summary{
		Version: reportVersion, Settings: settings{r.budget, given.Recent, given.Fill, given.EveryTurn, given.Recall},
		Runs: len(runs), Repeats: set.Repeats, BadRecords: append([]*transcript.RecordError{}, set.Bad...), Budgets: []figures{}, advised: r.served.name,
		Savings: r.sumSavings(runs),
	}
	for _, run := range runs {
		s.Steps += run.steps
	}
	for number, t := range r.trials {
		f := newFigures(t, number, runs)
		if t.settings.Budget == r.budget {
			s.Policies = append(s.Policies, f)
		}
		if r.climbs(t.name) {
			f.Runs = nil
			s.Budgets = append(s.Budgets, f)
		}
	}
	slices.SortFunc(s.Budgets, func(a, b figures) int {
		order := func(f figures) int { return slices.Index(r.options.Policies, f.Policy) }
		return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a.Budget, b.Budget))
	})
	if tried := s.curve(s.advised); len(tried) > 0 {
		s.Recommended, s.NoAdvice = recommend(tried, runs)
	}
	return s
}

// curve returns a policy's figures up to the first budget that no run passes.
func (s summary) curve(policy string) []figures {
	var curve []figures
	for _, f := range s.Budgets {
		if f.Policy == policy && (len(curve) == 0 || curve[len(curve)-1].RunsOverBudget > 0) {
			curve = append(curve, f)
		}
	}
	return curve
}

// lead returns the figures of the policy about which the report gives advice.
func (s summary) lead() figures {
	return s.Policies[slices.IndexFunc(s.Policies, func(f figures) bool { return f.Policy == s.advised })]
}

// WriteJSON writes the report for scripts.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.summary)
}
