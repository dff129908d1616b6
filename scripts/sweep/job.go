package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"winnow/config"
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
	messages    bool
	model       string
	restarts    bool

	fleet   fleet
	playing sync.Map // the id of a play to the play
}

// automatic stands for no budget.
const automatic = 0

// playHeader tells the upstream whose request it has.
const playHeader = "X-Sweep-Play"

func (j *job) upstream() *provider.Upstream {
	find := func(r *provider.Request) *play {
		found, _ := j.playing.Load(r.Header.Get(playHeader))
		return found.(*play)
	}
	return &provider.Upstream{
		Cache:   provider.Cache{TTL: time.Hour}, // automatic mode goes by the hits that it reports
		Observe: func(r *provider.Request) { find(r).views = append(find(r).views, r) },
		Model: func(r *provider.Request) provider.Reply {
			p := find(r)
			p.said = p.script(r)
			if r.Dialect == (provider.Messages{}) {
				p.said.Reasoning = cmp.Or(p.said.Reasoning, "Something that I need may be missing.")
			}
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
	dialect, whole, err := j.form(recorded)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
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

// form returns a run as it is to be sent.
func (j *job) form(recorded *provider.Request) (provider.Dialect, provider.Prompt, error) {
	dialect, whole := recorded.Dialect, recorded.Alternating()
	whole.Model, whole.Extra = j.model, `"unknown":{"z":1.50,"a":9007199254740993}`
	if j.items {
		return provider.Responses{}, whole, nil
	}
	if !j.messages && dialect != (provider.Messages{}) {
		return dialect, whole, nil
	}
	// Arguments are an object there, and come back in its spelling.
	whole.Extra += `,"thinking":{"type":"adaptive"}`
	read, err := provider.Decode(provider.Messages{}, provider.Messages{}.Encode(convert.WithThinking(whole)))
	read.Cache = "1h"
	return read.Dialect, read.Prompt, err
}

// A play is one run under one policy and budget.
type play struct {
	*job
	results     *tally
	run, policy string
	budget      int
	dialect     provider.Dialect
	id          string
	sent        int
	variant     string            // tells its rows of the results apart
	lastView    *provider.Request // of the step before

	// Of the request under way:
	prompt provider.Prompt
	script provider.Model
	views  []*provider.Request
	said   provider.Reply // in the last round
}

func (p *play) row() string {
	if p.budget == automatic {
		return p.policy + " automatic" + p.variant
	}
	return fmt.Sprint(p.policy, " ", p.budget, p.variant)
}

func (p *play) count(kind counter) { p.results.count(p.row(), kind, 1, "") }

func (p *play) fault(kind counter, err error) {
	if err != nil {
		p.results.count(p.row(), kind, 1, fmt.Sprintf("%s, %d messages, %s, stream %t: %v", p.run, len(p.prompt.Messages), p.row(), p.prompt.Stream, err))
	}
}

// send makes a request and checks all that it led to.
func (p *play) send(ctx context.Context, prompt provider.Prompt, model provider.Model) provider.Answer {
	p.prompt, p.script, p.views, p.sent = prompt, model, nil, p.sent+1
	header := []string{playHeader, p.id, "X-Winnow-Conversation", p.id + p.variant, "X-Winnow-Policy", p.policy}
	if p.budget != automatic {
		header = append(header, "X-Winnow-Budget", strconv.Itoa(p.budget))
	}
	answer, err := p.fleet.ask(ctx, p.sent, p.dialect, prompt, header...)
	if err == nil && (answer.Text != p.said.Text || !slices.Equal(answer.Calls, p.said.Calls)) {
		err = fmt.Errorf("the client heard %.200v, but the model said %.200v", answer.Message, p.said)
	}
	p.count(requests)
	p.fault(wrongReplies, err)
	if answer.Header.Get("X-Winnow-Over-Budget") != "" {
		p.count(flaggedOver)
	}
	if answer.Header.Get("X-Winnow-Compacted") != "" {
		p.count(compacted)
	}
	for _, view := range p.views {
		p.count(upstreamCalls)
		p.fault(refused, cmp.Or(view.Refusal, view.Dropped))
		p.fault(unfaithful, provider.CheckView(view, prompt))
		p.fault(offBudget, p.checkBudget(view, answer.Response))
	}
	if len(p.views) > 0 {
		p.results.count(p.row(), keptWhole, len(prompt.Messages)-len(missing(p.views[0], prompt)), "")
		if bytes.Equal(p.views[0].Body, p.dialect.Encode(prompt)) {
			p.count(untouched)
		}
	}
	return answer
}

// checkBudget holds automatic mode to the model's window, if that is known.
func (p *play) checkBudget(view *provider.Request, reply provider.Response) error {
	if p.budget != automatic {
		return provider.CheckBudget(view, p.prompt, p.budget, reply)
	}
	settings := config.Default()
	if model := settings.Model(view.Model); model.Window > 0 {
		return provider.CheckLimit(view, p.prompt, settings.BudgetFor(model), reply)
	}
	return nil
}

// checkPrefix checks that a step's view goes on from the one before, unless winnow
// reported a compaction. Until the first, a view is the client's own bytes.
func (p *play) checkPrefix(reply provider.Response) error {
	if len(p.views) == 0 {
		return nil
	}
	before, first := p.lastView, p.views[0]
	p.lastView = p.views[len(p.views)-1]
	switch {
	case reply.Header.Get("X-Winnow-Compacted") != "":
	case before == nil && !bytes.Equal(first.Body, p.dialect.Encode(p.prompt)):
		return errors.New("the first request was changed, and no compaction was reported")
	case before != nil && !first.Extends(before):
		return errors.New("the prefix moved, and no compaction was reported")
	}
	return nil
}

// missing returns the messages that a view does not hold whole.
func missing(view *provider.Request, original provider.Prompt) []provider.Message {
	return slices.DeleteFunc(slices.Clone(original.Messages), func(m provider.Message) bool {
		return slices.ContainsFunc(view.Messages, func(shown provider.Message) bool {
			return shown.CallID == m.CallID && strings.HasPrefix(shown.Text, m.Text) && shown.Role == m.Role && slices.Equal(shown.Calls, m.Calls)
		})
	})
}
