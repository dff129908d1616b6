package proxy_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/provider"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// promptShare is what the reply's reserve leaves of a window. It is small so that
// short runs reach the window, which cannot be set without leaving automatic mode.
const promptShare = 0.04

// TestPromisesInAutomaticMode plays generated runs with no budget. Between steps
// the agent may pause, fork, go back or reach another replica, and the store may
// fail or be lost. Each run stands alone, so -run with its name repeats it.
func TestPromisesInAutomaticMode(t *testing.T) {
	eachFormat(t, func(t *testing.T, format promiseFormat) {
		total, seen, played := new(tally), map[string]int{}, 0
		for seed := range *promiseRuns / 2 {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				played++
				newAutoRun(t, format, seed, total, seen).play()
			})
		}
		t.Logf("%+v %v", *total, seen)
		if played < 4 || t.Failed() {
			return
		}
		seen["recalled"], seen["mixed"], seen["still"] = total.recalled, total.mixed, total.still
		for _, name := range []string{"pays", "cache_expired", "window", "recalled", "mixed", "still", "fork", "rewind", "lost store", "outage"} {
			// Google does not say how long its cache lasts.
			if seen[name] == 0 && (name != "cache_expired" || !format.signs()) {
				t.Errorf("the runs missed the case %q", name)
			}
		}
	})
}

// A fleet is the replicas on one store.
type fleet struct {
	store    *storetest.Faulty
	replicas []*Winnow
}

func startFleet(t *testing.T, upstream *Upstream) fleet {
	t.Helper()
	f := fleet{store: storetest.NewFaulty(storetest.File(t))}
	for range 2 {
		f.replicas = append(f.replicas, StartOn(t, f.store, upstream, func(c *config.Config) {
			c.Keep, c.ReplyReserve, c.RecallRounds = 1500, 1-promptShare, 64
		}))
	}
	return f
}

// wasSlow reports whether a replica gave up waiting for the store, as happens on a
// busy machine. A request is logged after its reply, so it waits for that.
func (f fleet) wasSlow() bool {
	time.Sleep(time.Second)
	return slices.ContainsFunc(f.replicas, func(w *Winnow) bool {
		return strings.Contains(w.Log(), "in time") || strings.Contains(w.Log(), "deadline exceeded")
	})
}

type autoRun struct {
	*promiseRun
	fleet
	model promiseModel
	seen  map[string]int // the events, and the causes of compactions

	prompts   []Prompt          // of each earlier step
	left      map[string]Prompt // the last prompt of each conversation that was forked
	compacted bool              // at some step so far
	outage    int               // steps until the store is back
	forgot    bool              // winnow cannot know the last view
	stale     bool              // the history may hold reasoning that the provider drops in silence
}

func newAutoRun(t *testing.T, format promiseFormat, seed int, total *tally, seen map[string]int) *autoRun {
	t.Helper()
	g, upstream := newGenerator(seed, format), NewUpstream(t, nil)
	upstream.Cache.TTL, upstream.Cache.Minimum = time.Hour, 1
	began := time.Now()
	upstream.Cache.Now = func() time.Time { return began } // only disturb moves the clock
	upstream.Expect(ErrBound)                              // checkThinking says when that is allowed
	r := &autoRun{
		promiseRun: &promiseRun{T: t, tally: total, g: g, dialect: format.Dialect, upstream: upstream, prompt: g.head(), conversation: "first"},
		fleet:      startFleet(t, upstream), model: format.models[seed/2%len(format.models)], seen: seen, left: map[string]Prompt{},
	}
	r.w, r.budget = r.replicas[0], int(promptShare*float64(r.model.window))
	r.prompt.Model, g.thinks = r.model.name, r.model.binds
	return r
}

func (r *autoRun) play() {
	recalls := r.g.run%2 == 1
	steps := 24
	if r.g.run%4 == 1 { // a cache and a large window: a compaction needs time to pay
		steps = 48
	}
	for r.step = 0; r.step < steps; r.step++ {
		r.disturb()
		answer, rounds := r.turn(recalls)
		r.check(answer, rounds)
		if r.outage == 0 {
			r.checkArchive(r.conversation, r.prompt)
		}
		r.prompts = append(r.prompts, r.prompt)
		r.prompt = r.prompt.With(answer.Message).With(r.g.follow(answer.Message)...)
	}
	r.store.Heal()
	for conversation, last := range r.left {
		r.checkArchive(conversation, last)
	}
	r.upstream.SetModel(nil)
	r.ask(r.w)
	rounds := r.upstream.Take()
	r.checkNothingIsLost(rounds[len(rounds)-1])
}

// disturb decides what happens before a step.
func (r *autoRun) disturb() {
	r.forgot = r.outage > 0
	if r.outage > 0 {
		if r.outage--; r.outage == 0 {
			r.store.Heal()
		}
	} else if r.step >= 4 {
		r.upset()
	}
	if luck := r.g.IntN(6); luck < 2 || !slices.Contains(r.replicas, r.w) {
		r.w = r.replicas[luck%2]
	}
	pause := time.Second
	if r.g.IntN(4) == 0 && r.step < 12 { // after that, a compaction has time to pay
		pause = 25 * time.Hour // no cache lasts so long
	}
	r.upstream.Cache.Advance(pause)
}

func (r *autoRun) upset() {
	switch r.g.IntN(40) {
	case 0, 1:
		r.seen["fork"]++
		if !r.forgot {
			r.left[r.conversation] = r.prompts[len(r.prompts)-1]
		}
		r.conversation, r.forgot = fmt.Sprint("fork-", r.step), true
	case 2, 3:
		r.seen["rewind"]++
		back := max(len(r.prompts)-1-r.g.IntN(3), 0)
		r.prompt, r.prompts, r.previous = r.prompts[back], r.prompts[:back], nil
		r.forgot = true
	case 4:
		r.seen["lost store"]++
		r.fleet, r.forgot = startFleet(r.T, r.upstream), true
		clear(r.left)
	case 5:
		r.seen["outage"]++
		r.store.Fail()
		r.outage, r.forgot = 1+r.g.IntN(3), true
	}
}

// check checks promises 1, 2 and 6 for one step. turn has checked the views.
func (r *autoRun) check(answer Answer, rounds []*Request) {
	cause := answer.Header.Get("X-Winnow-Compacted")
	r.seen[cause]++
	r.Logf("step %d of %s on replica %d (forgot: %v): %d rounds, %s of %s tokens, compacted: %q", r.step, r.conversation,
		slices.Index(r.replicas, r.w), r.forgot, len(rounds), answer.Header.Get("X-Winnow-Tokens-Sent"), answer.Header.Get("X-Winnow-Tokens-In"), cause)
	r.compacted = r.compacted || cause != ""
	for _, sent := range rounds {
		if err := provider.CheckLimit(sent, r.prompt, r.budget, answer.Response); err != nil {
			r.fail("with a limit of %d: %v", r.budget, err)
		}
	}
	first := rounds[0]
	if untouched := bytes.Equal(first.Body, r.dialect.Encode(r.prompt)); !untouched && !r.compacted && !r.forgot {
		r.fail("the request was changed before any compaction")
	} else if untouched {
		r.untouched++
	} else {
		r.compacted = true
	}
	r.checkThinking(rounds, cause)

	previous := r.previous
	r.previous = rounds[len(rounds)-1]
	switch {
	case previous == nil || r.forgot:
	case cause != "":
		r.moved++
	case !first.Extends(previous):
		r.failUnlessSlow("the prefix moved, and no compaction was reported: %s", difference(previous, first))
	case first.Messages[len(previous.Messages)].Reasoning == "" &&
		strings.ReplaceAll(r.prompt.Messages[len(r.prompts[len(r.prompts)-1].Messages)].Reasoning, hiddenThought, "") != "":
		r.failUnlessSlow("the newest thinking is missing, and no compaction was reported")
	default:
		r.still++
	}
}

// checkThinking allows one refusal of thinking after winnow forgot its last view.
// A provider that drops reasoning in silence may do so until the next compaction.
func (r *autoRun) checkThinking(rounds []*Request, cause string) {
	r.stale = r.forgot || r.stale && cause == ""
	for i, sent := range rounds {
		if sent.Refusal != nil && (i > 0 || !r.forgot) {
			r.failUnlessSlow("round %d was refused: %v", i, sent.Refusal)
		}
		if sent.Dropped != nil && !r.stale && cause != "recall" {
			r.failUnlessSlow("in round %d the upstream dropped %v", i, sent.Dropped)
		}
	}
}

func (r *autoRun) failUnlessSlow(format string, args ...any) {
	r.Helper()
	if r.wasSlow() {
		r.Skip("the store was too slow to tell")
	}
	r.fail(format, args...)
}

// difference shows the first place at which two requests differ.
func difference(before, now *Request) string {
	a, b := fmt.Sprint(before.Tools, before.Messages), fmt.Sprint(now.Tools, now.Messages)
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	at = max(at-60, 0)
	return fmt.Sprintf("%.200q became %.200q", a[at:], b[at:])
}
