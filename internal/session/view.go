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
	Plan   *plan.Plan // nil when nothing is evicted
	Tokens int
	// Compacted means that this request made a compaction, so the view no longer begins
	// like the previous view.
	Compacted bool
	// Rescued means that the pause before this request was longer than the cache's
	// lifetime, but pings kept the prompt cached.
	Rescued bool
	// Reread describes the evicted text that the model has to fetch again.
	Reread plan.Reread

	// ctx is the request's context. A view does not outlive its request.
	ctx context.Context
	// err is set if ctx ended during a compaction. The view must then not be used.
	err      error
	request  *wire.Request
	h        *history.History
	settings Settings
	planner  Planner
	planned  *planned
	trigger  *policy.Trigger
	entry    Entry
	// pointers holds short notes that are appended to tool results newer than the cut.
	// Each note refers the model to an evicted result. The key is the index of the message
	// that gets the note.
	pointers map[int]string

	summarised bool               // a summary has replaced messages that can be recalled
	earlier    []*history.Message // the replaced messages, read at the first recall

	// chunk is the size of a recalled chunk in tokens. It is 0 until the first recall.
	chunk int
	// The field "least" is the lowest value that the budget may have, in winnow's tokens.
	least  int
	over   bool
	closed bool // the model may not recall again
	// repeats means that the request carries a continuation token, and that the view is
	// therefore the previous request's view followed by the reply so far. See
	// [View.repeat].
	repeats bool

	reply string // the fingerprint of the reply, if the model could recall
	// verdict is the trigger's reason for compacting or not compacting.
	verdict plan.Verdict
	// pause is the time since the provider's cache was last used, or 0 if that is not
	// known.
	pause time.Duration
	// expectHit means that the previous request is so recent that its prompt should still
	// be cached.
	expectHit bool
}

// Fixed reports whether the view must not be changed. That is so if the request resumes
// an unfinished reply. Such a request carries a continuation token, which the provider
// accepts only with the same prompt.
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

// Cut returns the latest compaction, on which the view is based.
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

// compact makes a compaction at the end of the history, with the latest token ratio that
// winnow has learned. It leaves room for the hidden rounds that the model has yet to
// read.
func (v *View) compact(cause plan.Cause, removed int) {
	v.voidRounds()
	v.entry.Ratio = v.entry.Seen
	last := v.entry.Cut
	first := last.Units == 0 || last.First && last.Units == len(v.h.Units)
	v.show(plan.Cut{Units: len(v.h.Units), Reserve: v.liveTokens(), First: first, Cause: cause, Removed: removed})
}

// show builds the view from the plan for the given cut.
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

// plan returns the plan for a cut. If the request has ended, it sets v.err and returns a
// plan that keeps everything.
func (v *View) plan(terms plan.Terms, cut plan.Cut) *planned {
	made, err := v.planner.plan(v.ctx, planInput{v.h, terms, cut, v.binds()})
	if err != nil {
		v.err = err
		return &planned{}
	}
	return made
}

func (v *View) count() {
	// The variable "planned" is the number of units that the plan covers.
	planned := 0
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
