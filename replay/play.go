package replay

import (
	"fmt"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/view"
	"winnow/internal/view/journal"
	"winnow/policy"
)

// typical prices a token of input at 1.
var typical = models.Typical(1e6)

// planBytes holds the plans of one trial on one run, of which one is in use.
const planBytes = 64 << 20

// A trial is a policy at a budget.
type trial struct {
	name     string
	policy   *policy.Policy
	settings view.Settings
}

// An outcome is what one trial made of one run.
type outcome struct {
	needed, kept needCounts
	tokens       int
	bill         float64
	compactions  int
	overBudget   int // steps whose view was too large
}

func (o *outcome) pay(tokens, cached int) {
	o.tokens += tokens
	o.bill += typical.Cost(models.Cached(float64(tokens), float64(cached)))
}

// untouched returns the outcome of no eviction.
func (s *script) untouched() outcome {
	var o outcome
	before := 0
	for _, at := range s.steps {
		o.pay(at.tokens, before)
		before = at.tokens
	}
	return o
}

// play sends each step through the proxy's view. The picture may be nil.
func (s *script) play(t trial, drawing *picture) (outcome, error) {
	if s.length() <= t.settings.Budget {
		return s.untouched(), nil
	}
	var (
		o       outcome
		planner = view.Planner{Policy: t.policy, Plans: view.NewPlans(planBytes)}
		current = &prompt{script: s, fixed: s.History.Fixed}
		made    *plan.Plan // that current follows
		cached  int
	)
	for n, at := range s.steps {
		request := *s.Request
		request.History = history.New(s.History.Messages[:at.messages], s.History.Fixed, s.History.Encoding)
		v := view.New(&request, planner, t.settings, journal.Entry{})
		if v.Plan != made {
			sent, err := s.parser.Parse(s.Format, v.Body())
			if err != nil {
				return o, fmt.Errorf("%s: reading the view at step %d: %w", s.Name, n+1, err)
			}
			previous := current
			current, made = &prompt{script: s, sent: sent.History.Messages, covers: at.messages, fixed: sent.History.Fixed}, v.Plan
			cached = min(cached, current.cached(v.Tokens, at, previous, s.steps[max(n-1, 0)]))
			o.compactions++
			drawing.compacted(n, made)
		}
		if at.tokens > t.settings.Budget {
			o.checkNeeds(current, n, drawing)
		}
		if v.OverBudget() {
			o.overBudget++
		}
		o.pay(v.Tokens, cached)
		drawing.sent(v.Tokens)
		cached = v.Tokens
	}
	return o, nil
}

func (o *outcome) checkNeeds(p *prompt, n int, drawing *picture) {
	at := p.script.steps[n]
	for _, wanted := range at.needs {
		o.needed.add(wanted.kind)
		if p.keeps(wanted, at) {
			o.kept.add(wanted.kind)
		} else {
			drawing.lost(n, wanted)
		}
	}
}
