package replay

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/policy"
)

// What a token costs at a provider that charges for writing to its cache.
const (
	cachedPrice = 0.1
	freshPrice  = 1.25
)

func price(tokens, cached int) float64 {
	return cachedPrice*float64(cached) + freshPrice*float64(tokens-cached)
}

// A trial is a policy at a budget.
type trial struct {
	name   string
	policy *policy.Policy
	budget int
}

// An outcome is what one trial made of one run.
type outcome struct {
	needed, kept [needKinds]int
	tokens       int
	bill         float64
	compactions  int
	overBudget   int // steps whose view was too large
}

// untouched returns the outcome of no eviction.
func (s *script) untouched() outcome {
	var o outcome
	before := 0
	for _, at := range s.steps {
		o.tokens += at.tokens
		o.bill += price(at.tokens, before)
		before = at.tokens
	}
	return o
}

// play replays the run as the proxy would serve it. The picture may be nil.
func (s *script) play(t trial, offer plan.Offer, drawing *picture) outcome {
	if s.length() <= t.budget {
		return s.untouched()
	}
	var (
		o        outcome
		cut      plan.Cut
		hadCalls bool
		terms    = plan.Terms{Budget: t.budget, Offer: offer}
		current  = newView(s, nil)
	)
	for n, at := range s.steps {
		previous := current
		if at.tokens > t.budget {
			h := s.historyAt(n)
			if next := t.policy.Cut(h, terms); next != cut || h.HasCalls != hadCalls {
				cut, hadCalls = next, h.HasCalls
				if made := t.policy.Plan(h, terms, cut); made != nil || current.plan != nil {
					current = newView(s, made)
					o.compactions++
					drawing.compacted(n, made)
				}
			}
			o.checkNeeds(current, n, drawing)
		}
		tokens, cached := current.tokens(at), 0
		if n > 0 {
			cached = current.cached(at, previous, s.steps[n-1])
		}
		o.tokens += tokens
		o.bill += price(tokens, cached)
		if tokens > t.budget {
			o.overBudget++
		}
		drawing.sent(tokens)
	}
	return o
}

func (o *outcome) checkNeeds(v *view, n int, drawing *picture) {
	at := v.script.steps[n]
	for _, wanted := range at.needs {
		o.needed[wanted.kind]++
		if v.keeps(wanted, at) {
			o.kept[wanted.kind]++
		} else {
			drawing.lost(n, wanted)
		}
	}
}

// historyAt returns a step's history as the proxy would parse it: before an
// agent's first call, nothing shows that it has tools to call.
func (s *script) historyAt(n int) *history.History {
	h := s.history.Prefix(n)
	calls := func(m *history.Message) bool { return len(m.Calls) > 0 || m.Role == history.Tool }
	if h.HasCalls && !slices.ContainsFunc(h.Messages, calls) {
		return history.New(h.Messages, h.Fixed, h.Encoding)
	}
	return h
}
