package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"winnow/internal/testkit/convert"
	"winnow/internal/testkit/provider"
	"winnow/replay/transcript"
)

// A job is what to do with each run.
type job struct {
	policies    []string
	budgets     []int
	recallEvery int
	needles     bool
	atLeast     int
	items       bool

	client  provider.Client
	playing sync.Map // the id of a play to the play
}

// playHeader tells the upstream whose request it has.
const playHeader = "X-Sweep-Play"

func (j *job) upstream() *provider.Upstream {
	find := func(r *provider.Request) *play {
		found, _ := j.playing.Load(r.Header.Get(playHeader))
		return found.(*play)
	}
	return &provider.Upstream{
		Observe: func(r *provider.Request) { find(r).views = append(find(r).views, r) },
		Model: func(r *provider.Request) provider.Reply {
			p := find(r)
			p.said = p.model(r)
			return p.said
		},
	}
}

// sweep returns the results, and how many runs went into them.
func (j *job) sweep(ctx context.Context, source transcript.Source) (results *tally, swept int, err error) {
	results = &tally{rows: map[string][counters]int{}}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	err = convert.Each(ctx, source, func(name string, run *provider.Request) error {
		if run.Tokens() >= j.atLeast {
			swept++
			group.Go(func() error { return j.sweepRun(ctx, name, run, results) })
		}
		return nil
	})
	if err == nil && swept == 0 {
		err = errors.New("there is no run to send")
	}
	return results, swept, errors.Join(err, group.Wait())
}

func (j *job) sweepRun(ctx context.Context, name string, recorded *provider.Request, results *tally) error {
	dialect := recorded.Dialect
	if j.items {
		dialect = provider.Responses{}
	}
	// With a model whose tokenizer is known, winnow learns no ratio.
	whole := recorded.Alternating()
	whole.Model, whole.Extra = "gpt-4o", `"unknown":{"z":1.50,"a":9007199254740993}`
	for _, budget := range j.budgets {
		for _, policy := range j.policies {
			p := &play{job: j, results: results, run: name, dialect: dialect, policy: policy, budget: budget, id: rand.Text()}
			sweep := p.sendSteps
			if j.needles {
				sweep = p.huntNeedles
			}
			j.playing.Store(p.id, p)
			err := sweep(ctx, whole)
			j.playing.Delete(p.id)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// A play is one run under one policy and budget.
type play struct {
	*job
	results     *tally
	run, policy string
	budget      int
	dialect     provider.Dialect
	id          string
	variant     string // tells its rows of the results apart

	// Of the request under way:
	prompt provider.Prompt
	model  provider.Model
	views  []*provider.Request
	said   provider.Reply // in the last round
}

func (p *play) row() string { return fmt.Sprint(p.policy, " ", p.budget, p.variant) }

func (p *play) count(kind counter) { p.results.count(p.row(), kind, "") }

func (p *play) fault(kind counter, err error) {
	if err != nil {
		p.results.count(p.row(), kind, fmt.Sprintf("%s, %d messages, %s, stream %t: %v", p.run, len(p.prompt.Messages), p.row(), p.prompt.Stream, err))
	}
}

// send makes a request and checks all that it led to.
func (p *play) send(ctx context.Context, prompt provider.Prompt, model provider.Model) provider.Answer {
	p.prompt, p.model, p.views = prompt, model, nil
	answer, err := p.client.Ask(ctx, p.dialect, prompt, playHeader, p.id,
		"X-Winnow-Conversation", p.id+p.variant, "X-Winnow-Policy", p.policy, "X-Winnow-Budget", strconv.Itoa(p.budget))
	if err == nil && (answer.Text != p.said.Text || !slices.Equal(answer.Calls, p.said.Calls)) {
		err = fmt.Errorf("the client heard %.200v, but the model said %.200v", answer.Message, p.said)
	}
	p.count(requests)
	p.fault(wrongReplies, err)
	if answer.Header.Get("X-Winnow-Over-Budget") != "" {
		p.count(flaggedOver)
	}
	if answer.Number("X-Winnow-Tokens-In") <= p.budget {
		p.count(untouched)
	}
	for _, view := range p.views {
		p.count(upstreamCalls)
		p.fault(refused, view.Refusal)
		p.fault(unfaithful, provider.CheckView(view, prompt))
		p.fault(offBudget, provider.CheckBudget(view, prompt, p.budget, answer.Response))
	}
	return answer
}
