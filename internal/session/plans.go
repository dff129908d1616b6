package session

import (
	"context"
	"runtime"
	"sync"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/tokens"
	"winnow/policy"
)

// Plans runs policies and remembers their plans, so that a policy runs once for
// each compaction. It is safe for concurrent use.
type Plans struct {
	made *bounded.Cache[planKey, *planned]
	// The channel named "running" limits how many policies run at once: at most one for
	// each CPU core. Each run takes many times a history's size in memory, and more runs
	// at once would finish no sooner.
	running chan struct{}

	mu      sync.Mutex
	pending map[planKey]*compaction
}

// A compaction is a plan that is still being made. A request and its retries all wait
// for the same compaction.
type compaction struct {
	done chan struct{}
	// result is set before done is closed. It stays nil if every waiting request has
	// ended.
	result *planned
	// panic holds the value with which the policy panicked, if it did.
	panic any
	// waiting counts the requests that wait for the plan. Plans.mu guards it.
	waiting int
	cancel  context.CancelFunc
}

// NewPlans returns an empty Plans. The argument "limit" is about how many bytes of plans
// the result remembers.
func NewPlans(limit int) *Plans {
	return &Plans{
		made: bounded.New[planKey, *planned](limit), running: make(chan struct{}, runtime.GOMAXPROCS(0)),
		pending: map[planKey]*compaction{},
	}
}

// A Planner is a policy together with the memory of its plans.
type Planner struct {
	Policy *policy.Policy
	Plans  *Plans
	// Scope identifies the tenant and the settings, since all tenants and settings share
	// one Plans.
	Scope string
}

// A planInput is all that a plan is made from.
type planInput struct {
	h     *history.History
	terms plan.Terms
	cut   plan.Cut
	// unsigned means that the plan is made for the history without its signed thinking.
	unsigned bool
}

// A planKey stands for a planner and its input.
type planKey struct {
	scope    string
	digest   uint64
	encoding *tokens.Encoding

	fixed, budget, keep, maxMedia, units, reserve int
	offer                                         plan.Offer
	hasCalls, unsigned                            bool
}

func (p Planner) key(in planInput) planKey {
	return planKey{
		scope: p.Scope, digest: in.h.TotalsAt(in.cut.Units).Digest, encoding: in.h.Encoding,
		fixed: in.h.Fixed, budget: in.terms.Budget, keep: in.terms.Keep, maxMedia: in.terms.MaxMedia, units: in.cut.Units, reserve: in.cut.Reserve,
		offer: in.terms.Offer, hasCalls: in.h.HasCalls, unsigned: in.unsigned,
	}
}

// plan returns the remembered plan for the input. If none is remembered, it waits for
// the policy to make the plan. The policy is stopped once every request that waits for
// the plan has ended.
func (p Planner) plan(ctx context.Context, in planInput) (*planned, error) {
	if in.cut.Units == 0 && (len(in.h.Units) > 0 || policy.Fits(in.h, in.terms)) {
		return &planned{}, nil
	}
	key := p.key(in)
	if known, ok := p.Plans.made.Get(key); ok {
		return known, nil
	}
	work := p.join(key, in)
	defer p.Plans.leave(key, work)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-work.done:
		if work.panic != nil {
			// The policy's panic is raised again here, on the request's goroutine, where it
			// ends only this request and not the whole process.
			panic(work.panic)
		}
		return work.result, nil
	}
}

func (p Planner) join(key planKey, in planInput) *compaction {
	p.Plans.mu.Lock()
	defer p.Plans.mu.Unlock()
	work := p.Plans.pending[key]
	if work == nil {
		ctx, cancel := context.WithCancel(context.Background())
		work = &compaction{done: make(chan struct{}), cancel: cancel}
		p.Plans.pending[key] = work
		go func() {
			defer close(work.done)
			defer func() { work.panic = recover() }()
			work.result = p.run(ctx, key, in)
		}()
	}
	work.waiting++
	return work
}

func (p *Plans) leave(key planKey, work *compaction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work.waiting--
	if work.waiting == 0 {
		work.cancel()
		delete(p.pending, key)
	}
}

// run makes a plan once a core is free. It returns nil if ctx ends first.
func (p Planner) run(ctx context.Context, key planKey, in planInput) *planned {
	select {
	case p.Plans.running <- struct{}{}:
		defer func() { <-p.Plans.running }()
	case <-ctx.Done():
		return nil
	}
	h := in.h
	if in.unsigned {
		h = h.WithoutThinking(in.cut.Units)
	}
	in.terms.Stop = ctx.Done()
	made := p.Policy.Plan(h, in.terms, in.cut)
	if ctx.Err() != nil {
		return nil
	}
	result, size := newPlanned(made, h)
	p.Plans.made.Put(key, result, size)
	return result
}
