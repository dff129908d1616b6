// Package session owns a conversation from one request to the next.
//
// A [Session] is what winnow knows of a conversation after a request. Its method
// [Session.Next] takes the next request, decides whether to compact, and returns a
// [View]: what the upstream sees, through that request's recall rounds and retries.
// The view then gives the next session. The proxy and replay both drive this loop.
//
// The [Journal] keeps sessions in memory and in the store. A session that has been
// lost is worked out again from the history, so no request ever needs the store.
package session

import (
	"context"
	"slices"
	"sync/atomic"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/policy"
)

// A Session is a conversation as a request left it. The zero Session knows nothing.
// Several requests may go on from the same one, such as a retry or a fork.
type Session struct {
	entry Entry
	units int    // in that request
	reply string // the fingerprint of the reply, if the model could recall
	// trigger has already read the history so far. The first request that continues the
	// session takes it. Any other request starts with a new trigger.
	trigger *atomic.Pointer[policy.Trigger]
}

// Next returns the first view of the request that follows the session. It fails
// only if ctx ends while the request waits for a compaction.
func (s Session) Next(ctx context.Context, request *wire.Request, planner Planner, settings Settings) (*View, error) {
	v := &View{ctx: ctx, request: request, h: request.History, planner: planner, settings: settings, entry: s.entry, trigger: s.takeTrigger()}
	v.entry.Rounds = cloneRounds(s.entry.Rounds)
	v.summarised = settings.Replaced != nil || namesRecall(v.h)
	if settings.Guessed {
		v.least = leastBudget(v.h)
	}
	v.measurePause(s)
	if request.Continues {
		v.repeat()
		return v, v.err
	}

	lostRounds := v.dropForeignRounds()
	cut, verdict := planner.Policy.Decide(v.trigger, v.h, v.triggerTerms())
	v.verdict = verdict
	v.noteRequest()
	if s.mustCompactNow(v.h, cut) {
		v.compact(cut.Cause, cut.Removed)
	} else {
		v.show(cut)
		if v.outgrewCeiling() {
			v.compact(plan.OverBudget, 0)
		}
	}
	v.noticeDrift(s.entry, lostRounds)
	if len(v.entry.Rounds) > 0 {
		v.makeRoom(0)
	}
	v.Reread = v.trigger.Reread(v.h, v.Plan, v.entry.Cut, settings.Imagined)
	return v, v.err
}

// mustCompactNow reports whether this request has to make the trigger's latest cut. If
// not, an earlier request made that cut, on this replica or another.
func (s Session) mustCompactNow(h *history.History, cut plan.Cut) bool {
	if cut == s.entry.Cut || cut.Units == 0 {
		return false
	}
	// After the tools or the token counts have changed, the trigger may place a cut at
	// an earlier request that did not compact. Applying the cut there would invalidate
	// the thinking made since, so the cut is made now. The cut stays at the earlier
	// request only if the history has no thinking and the entry holds nothing that needs
	// storing. Every replica then works out that same cut from the history.
	backdated := cut.Units <= s.units && (!s.entry.reproducible() || h.Thoughts() > 0)
	return cut.Units == len(h.Units) || backdated
}

func (s Session) takeTrigger() *policy.Trigger {
	if s.trigger != nil {
		if trigger := s.trigger.Swap(nil); trigger != nil {
			return trigger
		}
	}
	return &policy.Trigger{}
}

// Session returns the conversation as this request leaves it. Call it once, when
// the upstream has answered.
func (v *View) Session() Session {
	s := Session{entry: v.withThinking(v.entry), units: len(v.h.Units), reply: v.reply, trigger: new(atomic.Pointer[policy.Trigger])}
	s.entry.Format = entryFormat
	s.trigger.Store(v.trigger)
	return s
}

// dropForeignRounds removes the hidden rounds that led to a reply which this history
// does not contain. It reports whether any of them came before the newest turn.
func (v *View) dropForeignRounds() (lost bool) {
	v.entry.Rounds = slices.DeleteFunc(v.entry.Rounds, func(round StoredRound) bool {
		foreign := !v.continues(round)
		lost = lost || foreign && round.After < len(v.h.Units)
		return foreign
	})
	return lost
}

func (v *View) triggerTerms() plan.Terms {
	terms := v.terms()
	terms.Auto = v.auto()
	terms.Measured = v.plannedBudget() != v.budget() || v.entry.Usage.Trusted
	return terms
}

// outgrewCeiling reports whether the real view is too large although the trigger,
// which goes by assumed sizes, found no compaction due.
func (v *View) outgrewCeiling() bool {
	justPlanned := v.entry.Cut.Units == len(v.h.Units) && v.plannedBudget() == v.budget()
	return v.planner.Policy.Evicts() && !justPlanned && v.Tokens > v.ceiling()
}

// repeat handles a request that resumes the one before it. The view is the one that
// the upstream last got, followed by the reply so far. It never compacts, even past
// the budget, because the upstream would refuse any change.
func (v *View) repeat() {
	before, cut := v.h, v.entry.Cut
	if v.h.EndsInTurn() {
		before = v.h.Prefix(len(v.h.Units) - 1)
	}
	if v.entry.Format == 0 { // no session was found, so the cut is worked out from the history
		cut, _ = v.planner.Policy.Decide(v.trigger, before, v.triggerTerms())
	}
	v.noteRequest()
	v.entry.Cut = cut
	v.show(cut)
	v.repeats, v.Compacted = true, false
	v.closed = slices.ContainsFunc(v.entry.Rounds, func(r StoredRound) bool { return r.Closes && r.After == len(before.Units) })
}
