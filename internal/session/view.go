package session

import (
	"context"
	"slices"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
	"winnow/internal/wire"
	"winnow/policy"
)

// A View is one request's history with a plan applied and hidden rounds put back.
// It is not safe for concurrent use.
type View struct {
	Plan      *plan.Plan // nil when nothing is evicted
	Tokens    int
	Compacted bool // the prefix moved at this request
	// Rescued means that pings have kept the cache through a pause that it would not have outlasted.
	Rescued bool
	// Reread is what the model fetches again because it was evicted.
	Reread plan.Reread

	ctx      context.Context // the request's, which a view does not outlive
	err      error           // ctx ended during a compaction, so the view is of no use
	request  *wire.Request
	h        *history.History // the request's
	settings Settings
	planner  Planner
	planned  *planned
	trigger  *policy.Trigger
	entry    Entry
	pointers map[int]string // by message, a note for each tool result after the cut that refers to an evicted one

	summarised bool               // a summary has replaced messages that can be recalled
	earlier    []*history.Message // the replaced messages, read at the first recall

	chunk   int // tokens in a recalled chunk, once there has been a recall
	least   int // the budget is at least this, in winnow's tokens
	over    bool
	closed  bool // the model may not recall again
	repeats bool // the view is that of the request which this one continues

	reply     string        // the fingerprint of the reply, if the model could recall
	verdict   plan.Verdict  // the trigger's
	pause     time.Duration // since the cache was last used; 0 if that is not known
	expectHit bool          // the upstream should have the last request in its cache
}

// Fixed reports whether the view must not be changed. That is so if the request
// resumes an unfinished reply. It then carries a continuation token, which the
// provider accepts only with the same prompt.
func (v *View) Fixed() bool { return v.repeats && v.h.EndsInTurn() }

// Edited reports whether the view differs from the request.
func (v *View) Edited() bool {
	return v.Plan != nil || v.Offer() != plan.NoRecall || v.h.TotalsAt(v.unsignedUnits()).Thoughts > 0
}

// Offer returns how the model is told that it may recall.
func (v *View) Offer() plan.Offer {
	switch {
	case v.Plan != nil:
		return v.Plan.Offer
	case v.settings.Recall && v.summarised:
		return v.request.Offer
	}
	return plan.NoRecall
}

// OverBudget reports whether even the smallest valid view is too large.
func (v *View) OverBudget() bool { return v.over }

// Cut returns the compaction that the view follows from.
func (v *View) Cut() plan.Cut { return v.entry.Cut }

func (v *View) terms() plan.Terms {
	terms := plan.Terms{Budget: v.plannedBudget(), MaxMedia: v.entry.MaxMedia, Keep: v.settings.Keep, From: v.entry.Cut}
	if v.settings.Recall {
		terms.Offer = v.request.Offer
	}
	for _, round := range v.entry.Rounds {
		terms.Extras = append(terms.Extras, v.extra(round))
	}
	return terms
}

// compact cuts at the end of the history, under the upstream's latest counts. It
// leaves room for the rounds that the model has yet to read.
func (v *View) compact(cause plan.Cause, removed int) {
	v.voidRounds()
	v.entry.Ratio = v.entry.Seen
	last := v.entry.Cut
	first := last.Units == 0 || last.First && last.Units == len(v.h.Units)
	v.show(plan.Cut{Units: len(v.h.Units), Reserve: v.liveTokens(), First: first, Cause: cause, Removed: removed})
}

// show makes the view that follows from a cut.
func (v *View) show(cut plan.Cut) {
	if cut != v.entry.Cut {
		v.voidRounds()
	}
	v.entry.Cut = cut
	v.planned = v.plan(v.terms(), cut)
	v.Plan = v.planned.plan
	v.entry.Rounds = slices.DeleteFunc(v.entry.Rounds, func(r StoredRound) bool {
		return v.Plan == nil && !v.summarised || !v.extra(r).Survives(cut)
	})
	v.Compacted = v.Compacted || cut.Units == len(v.h.Units) && (v.Plan != nil || v.h.TotalsAt(v.unsignedUnits()).Thoughts > 0)
	v.count()
}

// plan returns the plan for a cut. If the request has ended, it notes that in
// v.err and returns a plan that keeps everything.
func (v *View) plan(terms plan.Terms, cut plan.Cut) *planned {
	made, err := v.planner.plan(v.ctx, planInput{v.h, terms, cut, v.binds()})
	if err != nil {
		v.err = err
		return &planned{}
	}
	return made
}

func (v *View) count() {
	planned := 0 // units
	v.Tokens = v.h.Tokens()
	if v.Plan != nil {
		planned = v.entry.Cut.Units
		v.Tokens += v.Plan.Tokens - v.h.Fixed - v.h.TotalsAt(planned).Tokens
	}
	v.pointers = v.planner.Policy.Pointers(v.h, v.Plan)
	for _, note := range v.pointers {
		v.Tokens += v.h.Encoding.Count(note) + 1
	}
	if v.Plan == nil && v.Offer() == plan.ByTool {
		v.Tokens += recall.ToolTokens(v.h.Encoding)
	}
	v.Tokens -= v.h.TotalsAt(max(v.unsignedUnits(), planned)).Thinking - v.h.TotalsAt(planned).Thinking
	for _, round := range v.entry.Rounds {
		v.Tokens += v.extra(round).Tokens
	}
	v.over = v.Tokens > v.budgetAt(v.entry.Seen)+v.discount()
}
