package replay

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"winnow/replay/transcript"
)

// reportVersion rises when a field of the JSON changes its meaning.
const reportVersion = 2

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
	Default     *figures        `json:"default"`
	Policies    []*figures      `json:"policies"` // with the given settings
	Budgets     []*figures      `json:"budgets"`  // by policy, then by budget
}

type settings struct {
	Budget    *int    `json:"budget"` // nil in automatic mode
	Recent    int     `json:"recent"`
	Fill      float64 `json:"fill"`
	EveryTurn bool    `json:"every_turn"`
	Recall    bool    `json:"recall"`
}

// savings is the answer to "what would it have saved me?": the runs as they
// really ran, against the proxy with the given settings.
type savings struct {
	*figures

	Sessions      int       `json:"sessions"`
	Subagents     int       `json:"subagents"`
	Estimated     int       `json:"estimated"` // runs whose logs report no usage
	Trimmed       int       `json:"trimmed"`   // stored runs that winnow had compacted
	From          time.Time `json:"from,omitzero"`
	To            time.Time `json:"to,omitzero"`
	Unpriced      []string  `json:"unpriced_models"`
	UnpricedCalls int       `json:"unpriced_calls"` // steps that lack a usage, in logs that have one for most

	longest           int     // prompt
	tokens, preambles float64 // of all prompts, and of their system prompts and tools
}

// datedFrom tells a log's own dates from times that count from a run's start.
var datedFrom = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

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
	s.Unpriced, s.UnpricedCalls = append(s.Unpriced, run.unpriced...), s.UnpricedCalls+run.unpricedCalls
	s.longest, s.tokens, s.preambles = max(s.longest, run.length), s.tokens+run.tokens, s.preambles+run.preambles
}

func (r *Replay) summarise(set *transcript.Set, runs []played) summary {
	of := map[*trial]*figures{}
	for _, t := range r.trials {
		of[t] = newFigures(t, runs)
	}
	given := r.options.Settings
	s := summary{
		Version: reportVersion, Settings: settings{of[r.served].Budget, given.Recent, given.Fill, given.EveryTurn, given.Recall},
		Runs: len(runs), Repeats: set.Repeats, BadRecords: append([]*transcript.RecordError{}, set.Bad...),
		Savings: savings{figures: of[r.served], Unpriced: []string{}}, Default: of[r.standard], Budgets: []*figures{},
	}
	for _, run := range runs {
		s.Steps += run.steps
		s.Savings.note(run)
	}
	slices.Sort(s.Savings.Unpriced)
	s.Savings.Unpriced = slices.Compact(s.Savings.Unpriced)
	if s.Default == nil {
		return s
	}
	s.Default.Default = true
	for _, t := range r.compared {
		s.Policies = append(s.Policies, of[t])
	}
	for _, t := range r.rungs {
		if f := of[t]; f != nil {
			s.Budgets = append(s.Budgets, f)
			if !slices.Contains(r.compared, t) {
				f.Runs = nil
			}
		}
	}
	if !r.options.Quick {
		s.Recommended, s.NoAdvice = recommend(s.Default, s.rows()[1:], s.Steps)
	}
	return s
}

// curve returns a policy's budgets up to the first that no run passes.
func (s summary) curve(policy string) []*figures {
	var curve []*figures
	for _, f := range s.Budgets {
		if f.Policy == policy && (len(curve) == 0 || curve[len(curve)-1].Compactions > 0) {
			curve = append(curve, f)
		}
	}
	return curve
}

// rows returns what the tables compare, each once, with the default first.
func (s summary) rows() []*figures {
	var rows []*figures
	for _, f := range slices.Concat([]*figures{s.Default}, s.Policies, s.curve(s.Savings.Policy)) {
		if !slices.Contains(rows, f) {
			rows = append(rows, f)
		}
	}
	return rows
}

// WriteJSON writes the report for scripts.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.summary)
}
