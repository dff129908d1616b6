// Package replay plays recorded runs through winnow: what they would have cost,
// and how much of the old text that an agent went on to use was still in view.
//
// It drives the proxy's own view. The same runs and options give the
// same report, on any number of cores.
package replay

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"winnow/config"
	"winnow/internal/models"
	"winnow/policy"
	"winnow/replay/transcript"
)

// Options say what to measure.
type Options struct {
	Settings config.Config
	// Policies are compared with each other and with the default. The savings are
	// those of the settings' policy if it is among them, and else of the last.
	// With none, nothing is compared.
	Policies []string
	// Quick tries no other budgets, so nothing is recommended.
	Quick bool
	// Page gathers what [Report.WriteHTML] draws.
	Page bool
}

// ladder is the budgets that are tried for a recommendation.
var ladder = []int{4000, 8000, 16_000, 32_000, 64_000, 128_000, 256_000}

// A Replay is options that have been checked.
type Replay struct {
	options Options
	trials  []*trial // each once, though it may have several of the roles below

	served   *trial   // whose savings are the answer
	standard *trial   // the default settings; nil if nothing is compared
	compared []*trial // each policy, with the given settings
	rungs    []*trial // budgets of the ladder, by policy
}

// New loads the policies.
func New(options Options) (*Replay, error) {
	r := &Replay{options: options}
	var failure error
	add := func(settings config.Eviction) *trial {
		t, err := r.trialOf(settings)
		failure = cmp.Or(failure, err)
		return t
	}
	given := options.Settings.Eviction
	if n := len(options.Policies); n > 0 && !slices.Contains(options.Policies, given.Policy) {
		given.Policy = options.Policies[n-1]
	}
	r.served = add(given)
	for _, name := range options.Policies {
		settings := given
		settings.Policy = name
		t := add(settings)
		if slices.Contains(r.compared, t) {
			continue
		}
		r.compared = append(r.compared, t)
		if options.Quick || name != given.Policy && !options.Page {
			continue
		}
		for _, budget := range ladder {
			settings.Budget, settings.Window = budget, 0
			r.rungs = append(r.rungs, add(settings))
		}
	}
	if len(options.Policies) > 0 {
		// These two describe the upstream, and are no choice of how to evict.
		standard := config.Default().Eviction
		standard.CacheTTL, standard.TokenRatio = given.CacheTTL, given.TokenRatio
		r.standard = add(standard)
	}
	return r, failure
}

// trialOf returns the trial of some settings, and adds it if it is new.
func (r *Replay) trialOf(settings config.Eviction) (*trial, error) {
	for _, t := range r.trials {
		if reflect.DeepEqual(t.serve.Eviction, settings) {
			return t, nil
		}
	}
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	loaded, err := policy.New(settings)
	t := &trial{serve: r.options.Settings, policy: loaded}
	t.serve.Eviction, r.trials = settings, append(r.trials, t)
	return t, err
}

// A played is all that is remembered of a run.
type played struct {
	name, agent, model string
	subagent, trimmed  bool
	from, to           time.Time
	unpriced           []string // models
	measured           bool     // the log reports usage
	unpricedCalls      int

	steps     int
	length    int     // of the largest prompt, by the upstream's count
	tokens    float64 // of all prompts
	preambles float64 // how many of those were the system prompt and tools

	outcomes map[*trial]outcome
	portrait *portrait
	err      error
}

func describe(s *script) played {
	p := played{
		name: s.Name, agent: s.Agent, model: s.Model, subagent: s.Subagent, trimmed: s.Trimmed, measured: s.actual.measured,
		unpricedCalls: s.actual.unpriced, steps: len(s.steps), outcomes: map[*trial]outcome{},
	}
	for _, c := range s.actual.calls {
		p.from, p.to = cmp.Or(p.from, c.time), cmp.Or(c.time, p.to)
		p.length, p.tokens, p.preambles = max(p.length, int(c.bill.Input)), p.tokens+c.bill.Input, p.preambles+min(s.actual.preamble, c.bill.Input)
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
	var pictures []*picture
	for _, t := range r.trials {
		compared := slices.Contains(r.compared, t)
		// A budget that cannot hold the system prompt and tools is no candidate, and is slow to play.
		if t != r.served && t != r.standard && !compared && s.actual.preamble >= float64(t.serve.Budget) {
			continue
		}
		var drawing *picture
		if r.options.Page && compared {
			drawing = &picture{Policy: t.serve.Policy}
			pictures = append(pictures, drawing)
		}
		o, err := s.play(ctx, t, drawing)
		if drawing != nil {
			drawing.Bill, drawing.Needed, drawing.Kept = o.costs.bill(), o.needed.total(), o.kept.total()
		}
		p.outcomes[t], p.err = o, cmp.Or(p.err, err)
	}
	if slices.ContainsFunc(pictures, func(drawn *picture) bool { return len(drawn.Compactions) > 0 }) {
		p.portrait = newPortrait(s, pictures)
	}
	return p
}
