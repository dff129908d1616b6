// Package view keeps what the upstream sees of one request within its budget,
// through the request's recall rounds and retries.
package view

import (
	"math"
	"slices"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/internal/view/journal"
	"winnow/internal/wire"
)

// Settings are a request's limits.
type Settings struct {
	Budget int
	Ratio  float64 // the upstream's tokens for each of winnow's; 0 to learn it
	Recall bool

	// Automatic mode, in which Keep is above 0.
	Keep     int
	Model    models.Model
	CacheTTL time.Duration // the operator's; 0 to go by the request and the model
	Now      time.Time     // when the request came; zero counts the cache as warm
}

// A View is a history with a plan applied and hidden rounds put back.
type View struct {
	Plan      *plan.Plan // nil when the request is untouched
	Tokens    int
	Compacted bool // the prefix moved at this request

	request  *wire.Request
	h        *history.History
	planner  Planner
	planned  *planned
	settings Settings
	entry    journal.Entry
	chunk    int  // tokens in a recalled chunk, once there has been a recall
	closed   bool // the model may not recall again

	verdict   plan.Verdict // the trigger's
	expectHit bool         // the upstream should have the last request in its cache
}

// New fits a request to its budget, going on from a journal's entry.
func New(request *wire.Request, planner Planner, settings Settings, entry journal.Entry) *View {
	v := &View{request: request, h: request.History, planner: planner, settings: settings, entry: entry}
	v.entry.Rounds = slices.DeleteFunc(slices.Clone(entry.Rounds), func(r journal.Round) bool { return !v.continues(r) })
	terms := v.terms()
	terms.Auto = v.auto()
	cut, verdict := planner.Policy.Decide(v.h, terms)
	v.verdict = verdict
	v.noteRequest()
	v.compact(cut)
	if v.Compacted && v.entry.Seen != v.entry.Ratio {
		v.entry.Ratio = v.entry.Seen
		v.compactNow(cut.Cause)
	}
	if len(v.entry.Rounds) > 0 {
		v.makeRoom(0)
	}
	return v
}

// Entry returns what later requests need to know.
func (v *View) Entry() journal.Entry { return v.entry }

// Offer returns how the model is told that it may recall.
func (v *View) Offer() plan.Offer {
	if v.Plan == nil {
		return plan.NoRecall
	}
	return v.Plan.Offer
}

// OverBudget reports whether even the smallest valid view is too large.
func (v *View) OverBudget() bool { return v.Tokens > v.corrected() }

// corrected returns the budget in winnow's tokens.
func (v *View) corrected() int {
	ratio := v.settings.Ratio
	if ratio == 0 {
		ratio = max(v.entry.Ratio, 1)
	}
	return int(float64(v.settings.Budget) / ratio)
}

func (v *View) budget() int {
	if v.entry.Limit > 0 {
		return min(v.entry.Limit, v.corrected())
	}
	return v.corrected()
}

func (v *View) terms() plan.Terms {
	terms := plan.Terms{Budget: v.budget(), Keep: v.settings.Keep, From: v.entry.Cut}
	if v.settings.Recall {
		terms.Offer = v.request.Offer
	}
	for _, round := range v.entry.Rounds {
		terms.Extras = append(terms.Extras, v.extra(round))
	}
	return terms
}

// compact makes the view that follows from a cut.
func (v *View) compact(cut plan.Cut) {
	v.entry.Cut = cut
	v.planned = v.planner.plan(v.h, v.terms(), cut)
	v.Plan = v.planned.plan
	v.entry.Rounds = slices.DeleteFunc(v.entry.Rounds, func(r journal.Round) bool {
		return v.Plan == nil || !v.extra(r).Survives(cut)
	})
	v.Compacted = v.Compacted || v.Plan != nil && cut.Units == len(v.h.Units)
	v.count()
}

// compactNow compacts at the end of the history, leaving room for the rounds
// that the model has yet to read.
func (v *View) compactNow(cause plan.Cause) {
	last := v.entry.Cut
	first := last.Units == 0 || last.First && last.Units == len(v.h.Units)
	v.compact(plan.Cut{Units: len(v.h.Units), Reserve: v.liveTokens(), First: first, Cause: cause})
}

func (v *View) count() {
	if v.Plan == nil {
		v.Tokens = v.h.Tokens()
		return
	}
	v.Tokens = v.Plan.Tokens
	for _, unit := range v.h.Units[v.entry.Cut.Units:] {
		v.Tokens += unit.Tokens
	}
	for _, round := range v.entry.Rounds {
		v.Tokens += v.extra(round).Tokens
	}
}

// Tighten lowers the budget to a share of the present view, after the upstream
// refused it as too long. It reports whether the view has become smaller.
func (v *View) Tighten(share float64) bool {
	before := *v
	v.entry.Rounds = cloneRounds(v.entry.Rounds)
	v.entry.Limit = max(int(share*float64(v.Tokens)), 1)
	v.compactNow(plan.Refused)
	v.makeRoom(0)
	if v.Tokens >= before.Tokens {
		*v = before
		return false
	}
	return true
}

const (
	// Smaller prompts are mostly the chat template, which says little about the rest.
	minRatioSample = 500
	maxRatio       = 8
	ratioStep      = 0.05
)

// Learn notes how the upstream counted the present view. The budget follows at
// the next compaction, and is only ever lowered: the operator chose the limit.
func (v *View) Learn(usage turn.Usage) {
	v.LearnCache(usage, v.Tokens)
	if v.request.Exact || v.settings.Ratio != 0 || !usage.Reported || v.Tokens < minRatioSample {
		return
	}
	seen := min(float64(usage.Input)/float64(v.Tokens), maxRatio)
	known := max(v.entry.Seen, 1)
	if seen > known || seen < known-2*ratioStep {
		v.entry.Seen = math.Ceil(seen/ratioStep) * ratioStep
	}
	if v.entry.Seen <= 1 {
		v.entry.Seen = 0
	}
}
