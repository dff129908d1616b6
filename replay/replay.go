// Package replay plays recorded runs through winnow: what they would have cost,
// and how much of the old text that an agent went on to use was still in view.
//
// It drives the proxy's own view. The same runs and options give the
// same report, on any number of cores.
package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"winnow/config"
	"winnow/internal/models"
	"winnow/internal/session"
	"winnow/policy"
	"winnow/replay/transcript"
)

// Options say what to measure.
type Options struct {
	Settings config.Config
	// Policies are compared at one budget. The savings are those of the settings'
	// policy if it is among them, and else of the last. With none, nothing is compared.
	Policies []string
	// Quick tries no other budgets, so none is recommended.
	Quick bool
	// Page gathers what [Report.WriteHTML] draws.
	Page bool
}

// ladder is the budgets from which one is recommended.
var ladder = []int{4000, 8000, 16_000, 32_000, 64_000, 128_000, 256_000}

// A Replay is options that have been checked.
type Replay struct {
	options Options
	budget  int     // at which the policies are compared
	served  trial   // whose savings are reported, and for which a budget is recommended
	trials  []trial // each policy at the budget, then the ladder
}

// New loads the policies.
func New(options Options) (*Replay, error) {
	r := &Replay{options: options, budget: options.Settings.TokenBudget()}
	for _, name := range options.Policies {
		if slices.ContainsFunc(r.trials, func(t trial) bool { return t.name == name }) {
			continue
		}
		t, err := r.newTrial(name)
		if err != nil {
			return nil, err
		}
		r.trials = append(r.trials, t)
	}
	served := options.Settings.Policy
	if len(options.Policies) > 0 && !slices.Contains(options.Policies, served) {
		served = options.Policies[len(options.Policies)-1]
	}
	var err error
	r.served, err = r.newTrial(served)
	if err != nil {
		return nil, err
	}
	r.served.serve = &r.options.Settings
	for _, t := range slices.Clone(r.trials) {
		for _, t.settings.Budget = range ladder {
			if r.climbs(t.name) && t.settings.Budget != r.budget {
				r.trials = append(r.trials, t)
			}
		}
	}
	return r, nil
}

func (r *Replay) newTrial(name string) (trial, error) {
	settings := r.options.Settings.Eviction
	settings.Policy = name
	if err := settings.Validate(); err != nil {
		return trial{}, err
	}
	loaded, err := policy.New(settings)
	return trial{name: name, policy: loaded, settings: session.Settings{Budget: r.budget, Ratio: 1, Recall: settings.Recall}}, err
}

// climbs reports whether a policy is tried at each budget of the ladder.
func (r *Replay) climbs(policy string) bool {
	return !r.options.Quick && (policy == r.served.name || r.options.Page)
}

// A played is all that is remembered of a run.
type played struct {
	name, agent, model string
	subagent, trimmed  bool
	from, to           time.Time
	unpriced           []string // models
	measured           bool     // the log reports usage
	partial            bool     // it lacks the tools, or much else of each prompt

	steps     int
	length    int
	untouched outcome
	served    outcome
	outcomes  []outcome // by trial
	portrait  *portrait
	err       error
}

func describe(s *script) played {
	p := played{
		name: s.Name, agent: s.Agent, model: s.Model, subagent: s.Subagent, trimmed: s.Trimmed, measured: s.actual.measured,
		steps: len(s.steps), length: s.length(), untouched: s.untouched(),
		partial: s.LacksTools || s.actual.unlogged > mostUnlogged,
	}
	for _, c := range s.actual.calls {
		p.from, p.to = cmp.Or(p.from, c.time), cmp.Or(c.time, p.to)
		if c.model.Source == models.Guessed && !c.unbilled && !slices.Contains(p.unpriced, c.name) {
			p.unpriced = append(p.unpriced, c.name)
		}
	}
	return p
}

// Run replays the runs.
func (r *Replay) Run(ctx context.Context, runs *transcript.Set) (*Report, error) {
	var all []played
	var portraits []*portrait
	for run, err := range transcript.Map(ctx, runs, func(run *transcript.Run) played { return r.play(ctx, run) }) {
		if err := cmp.Or(err, run.err); err != nil {
			return nil, err
		}
		if run.portrait != nil {
			portraits, run.portrait = longestPortraits(portraits, run.portrait), nil
		}
		all = append(all, run)
	}
	return &Report{summary: r.summarise(runs, all), portraits: portraits}, nil
}

func (r *Replay) play(ctx context.Context, run *transcript.Run) played {
	s := newScript(run, r.options.Settings)
	p := describe(s)
	p.served, p.err = s.play(ctx, r.served, nil)
	if r.options.Page && p.length > r.budget {
		p.portrait = newPortrait(run.Name, s)
	}
	for _, t := range r.trials {
		var drawing *picture
		if p.portrait != nil && t.settings.Budget == r.budget {
			drawing = &picture{Policy: t.name}
			p.portrait.Pictures = append(p.portrait.Pictures, drawing)
		}
		o, err := s.play(ctx, t, drawing)
		if drawing != nil {
			drawing.Bill, drawing.Needed, drawing.Kept = o.bill/p.untouched.bill, o.needed.total(), o.kept.total()
		}
		p.outcomes, p.err = append(p.outcomes, o), cmp.Or(p.err, err)
	}
	return p
}
