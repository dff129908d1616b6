// Package replay measures policies on recorded runs: how much of the old text
// that an agent went on to use was still in view, and what the prompts cost.
//
// It drives the proxy's own view. The same runs and options give the
// same report, on any number of cores.
package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"winnow/config"
	"winnow/internal/view"
	"winnow/policy"
	"winnow/replay/transcript"
)

// Options say what to measure.
type Options struct {
	Settings config.Eviction // its Policy is not read
	Policies []string
	// Quick measures only the settings' budget, so nothing is recommended.
	Quick bool
	// Page gathers what [Report.WriteHTML] draws.
	Page bool
}

// ladder is the budgets from which one is recommended.
var ladder = []int{4000, 8000, 16_000, 32_000, 64_000, 128_000, 256_000}

// A Replay is options that have been checked.
type Replay struct {
	options Options
	advised string  // the policy for which a budget is recommended
	trials  []trial // each policy at the settings' budget, then the ladder
}

// New loads the policies.
func New(options Options) (*Replay, error) {
	if len(options.Policies) == 0 {
		return nil, errors.New("name at least one policy")
	}
	options.Settings.Budget = options.Settings.TokenBudget()
	r := &Replay{options: options, advised: config.Default().Policy}
	for _, name := range options.Policies {
		if slices.ContainsFunc(r.trials, func(t trial) bool { return t.name == name }) {
			continue
		}
		settings := options.Settings
		settings.Policy = name
		if err := settings.Validate(); err != nil {
			return nil, err
		}
		loaded, err := policy.New(settings)
		if err != nil {
			return nil, err
		}
		r.trials = append(r.trials, trial{name, loaded, view.Settings{Budget: settings.Budget, Ratio: 1, Recall: settings.Recall}})
	}
	if !slices.Contains(options.Policies, r.advised) {
		r.advised = options.Policies[len(options.Policies)-1]
	}
	for _, t := range slices.Clone(r.trials) {
		for _, t.settings.Budget = range ladder {
			if r.climbs(t.name) && t.settings.Budget != options.Settings.Budget {
				r.trials = append(r.trials, t)
			}
		}
	}
	return r, nil
}

// climbs reports whether a policy is tried at each budget of the ladder.
func (r *Replay) climbs(policy string) bool {
	return !r.options.Quick && (policy == r.advised || r.options.Page)
}

// A played is all that is remembered of a run.
type played struct {
	name      string
	steps     int
	length    int
	untouched outcome
	outcomes  []outcome // by trial
	portrait  *portrait
	err       error
}

// Run replays the runs.
func (r *Replay) Run(ctx context.Context, runs *transcript.Set) (*Report, error) {
	var all []played
	var portraits []*portrait
	for run, err := range transcript.Map(ctx, runs, r.play) {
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

func (r *Replay) play(run *transcript.Run) played {
	budget := r.options.Settings.Budget
	smallest := slices.MinFunc(r.trials, func(a, b trial) int { return a.settings.Budget - b.settings.Budget })
	s := newScript(run, smallest.settings.Budget)
	p := played{name: run.Name, steps: len(s.steps), length: s.length(), untouched: s.untouched()}
	if r.options.Page && p.length > budget {
		p.portrait = newPortrait(run.Name, s)
	}
	for _, t := range r.trials {
		var drawing *picture
		if p.portrait != nil && t.settings.Budget == budget {
			drawing = &picture{Policy: t.name}
			p.portrait.Pictures = append(p.portrait.Pictures, drawing)
		}
		o, err := s.play(t, drawing)
		if drawing != nil {
			drawing.Bill, drawing.Needed, drawing.Kept = o.bill/p.untouched.bill, o.needed.total(), o.kept.total()
		}
		p.outcomes, p.err = append(p.outcomes, o), cmp.Or(p.err, err)
	}
	return p
}
