// Package view keeps what the upstream sees of one request within its budget,
// through the request's recall rounds and retries.
package view

import (
	"slices"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/view/journal"
	"winnow/internal/wire"
)

// Settings are a request's limits.
type Settings struct {
	Budget int
	Ratio  float64 // the upstream's tokens for each of winnow's; 0 to learn it
	Recall bool
	// Guessed means that nothing is known of the model's window, and nobody set a budget.
	Guessed bool
	// EntryAt is the units in the request that left the journal's entry, or 0.
	EntryAt int

	// Automatic mode, in which Keep is above 0.
	Keep     int
	Model    models.Model
	CacheTTL time.Duration // the operator's; 0 to go by the request and the model
	Now      time.Time     // when the request came; zero counts the cache as warm
}

// A View is a history with a plan applied and hidden rounds put back.
type View struct {
	Plan      *plan.Plan // nil when nothing is evicted
	Tokens    int
	Compacted bool // the prefix moved at this request

	request  *wire.Request
	h        *history.History // without the thinking that is void
	planner  Planner
	planned  *planned
	settings Settings
	entry    journal.Entry
	chunk    int // tokens in a recalled chunk, once there has been a recall
	over     bool
	closed   bool // the model may not recall again
	repeats  bool // the view is that of the request which this one continues
	least    int  // the budget is at least this, in winnow's tokens

	verdict   plan.Verdict // the trigger's
	expectHit bool         // the upstream should have the last request in its cache
}

// New fits a request to its budget, going on from a journal's entry.
func New(request *wire.Request, planner Planner, settings Settings, entry journal.Entry) *View {
	v := &View{request: request, h: request.History, planner: planner, settings: settings, entry: entry}
	if settings.Guessed {
		v.least = leastBudget(v.h)
	}
	if request.Continues {
		v.repeat()
		return v
	}
	v.entry.Rounds = slices.DeleteFunc(slices.Clone(entry.Rounds), func(r journal.Round) bool { return !v.continues(r) })
	lostRounds := slices.ContainsFunc(entry.Rounds, func(r journal.Round) bool { return r.After < len(v.h.Units) && !v.continues(r) })
	terms := v.withDiscount(v.terms())
	terms.Auto = v.auto()
	cut, verdict := planner.Policy.Decide(request.History, terms)
	v.verdict = verdict
	v.noteRequest()
	v.compact(cut)
	// The trigger went by the counts under which the standing plan was made.
	// With other counts it may also find a cut at a request that is known to have had none.
	backdated := cut != entry.Cut && cut.Units > 0 && cut.Units <= settings.EntryAt &&
		(!entry.Reproducible() || request.History.Thoughts() > 0) // else all replicas find that same cut
	if v.plannedBudget() != v.budget() || v.entry.Usage.Trusted || backdated {
		if cut != entry.Cut {
			v.compactNow(cut.Cause)
		} else if v.Tokens > v.ceiling() {
			v.compactNow(plan.OverBudget)
		}
	}
	// It also went by sizes with thinking, and a plan made without may keep more.
	if v.h != request.History && v.Tokens > v.ceiling() && v.entry.Cut.Units < len(v.h.Units) && v.entry.Cut.Units > 0 {
		v.compactNow(plan.OverBudget)
	}
	v.noticeDrift(entry, lostRounds)
	if len(v.entry.Rounds) > 0 {
		v.makeRoom(0)
	}
	return v
}

// repeat makes the view that the upstream last got, followed by the reply so far.
// It never compacts, even past the budget: the upstream would refuse any change.
func (v *View) repeat() {
	before := v.h
	if v.h.EndsInTurn() {
		before = v.h.Prefix(len(v.h.Units) - 1)
	}
	v.entry.Rounds = cloneRounds(v.entry.Rounds)
	if v.entry.Format == 0 { // no entry was found, as when the history alone tells the cut
		terms := v.terms()
		terms.Auto = v.auto()
		v.entry.Cut = v.planner.Policy.Cut(before, terms)
	}
	v.noteRequest()
	v.compact(v.entry.Cut)
	v.repeats, v.Compacted = true, false
	v.closed = slices.ContainsFunc(v.entry.Rounds, func(r journal.Round) bool { return r.Closes && r.After == len(before.Units) })
}

// Fixed reports whether any change would make the request invalid, as it holds
// part of a reply that the model can go on from only with its token.
func (v *View) Fixed() bool { return v.repeats && v.h.EndsInTurn() }

// Entry returns what later requests need to know.
func (v *View) Entry() journal.Entry { return v.withThinking(v.entry) }

// Edited reports whether the view differs from the request.
func (v *View) Edited() bool { return v.Plan != nil || v.h != v.request.History }

// Offer returns how the model is told that it may recall.
func (v *View) Offer() plan.Offer {
	if v.Plan == nil {
		return plan.NoRecall
	}
	return v.Plan.Offer
}

// OverBudget reports whether even the smallest valid view is too large.
func (v *View) OverBudget() bool { return v.over }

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

// compact makes the view that follows from a cut.
func (v *View) compact(cut plan.Cut) {
	if cut != v.entry.Cut {
		v.voidRounds()
	}
	v.entry.Cut, v.h = cut, v.asOf(cut.Units)
	v.planned = v.planner.plan(v.h, v.terms(), cut)
	v.Plan = v.planned.plan
	v.entry.Rounds = slices.DeleteFunc(v.entry.Rounds, func(r journal.Round) bool {
		return v.Plan == nil || !v.extra(r).Survives(cut)
	})
	v.Compacted = v.Compacted || v.Edited() && cut.Units == len(v.h.Units)
	v.count()
}

// compactNow compacts at the end of the history, leaving room for the rounds
// that the model has yet to read.
func (v *View) compactNow(cause plan.Cause) {
	v.voidRounds()
	v.entry.Ratio, v.repeats = v.entry.Seen, false
	last := v.entry.Cut
	first := last.Units == 0 || last.First && last.Units == len(v.h.Units)
	v.compact(plan.Cut{Units: len(v.h.Units), Reserve: v.liveTokens(), First: first, Cause: cause})
}

func (v *View) count() {
	v.Tokens = v.sum()
	v.over = v.Tokens > v.budgetAt(v.entry.Seen)+v.discount()
}

func (v *View) sum() int {
	if v.Plan == nil {
		return v.h.Tokens()
	}
	total := v.Plan.Tokens
	for _, unit := range v.h.Units[v.entry.Cut.Units:] {
		total += unit.Tokens
	}
	for _, round := range v.entry.Rounds {
		total += v.extra(round).Tokens
	}
	return total
}
