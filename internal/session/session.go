// Package session owns a conversation from one request to the next.
//
// A [Session] is what winnow knows of a conversation after a request. The method
// [Session.Next] takes the next request, decides whether to compact, and returns a
// [View]. The view is what the upstream sees, and it is updated during that request's
// recalls and retries. [View.Session] then returns the next session. The proxy and
// replay both drive this loop.
//
// A cut ([plan.Cut]) is the point in a history at which a compaction was made. The
// trigger ([policy.Trigger]) reads the history from its start, and works out where the
// latest cut belongs. The cut may be at the end of the history, or at an earlier point
// where a previous request ended.
//
// The [Journal] keeps sessions in memory and in the store. The stored part of a session is
// called its entry ([Entry]). Entries are saved as notes ([store.Note]), which are small
// values under a key, and have nothing to do with the notes that a plan adds to a view. If
// a session is lost, a valid view is worked out from the history alone, so winnow can make
// a view even when the store fails. winnow then lacks the hidden rounds, what it had
// learned about the upstream, the times of the last request and ping, and its record of
// which thinking it had removed.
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

// A Session is the state of a conversation after a request. The zero Session knows
// nothing. Several requests may continue from the same session, as with a retry or a
// fork.
type Session struct {
	entry Entry
	// units is the number of units in the history of the request that made this session.
	units int
	reply string // the fingerprint of the reply, if the model could recall
	// The trigger has already read the history so far. The first request that continues
	// the session takes over this trigger. Any other request starts with a new trigger.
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

// mustCompactNow reports whether this request has to compact, given the latest cut that
// the trigger found. If the answer is false, either there is no cut, or the cut belongs
// to an earlier request, on this replica or another.
func (s Session) mustCompactNow(h *history.History, cut plan.Cut) bool {
	if cut == s.entry.Cut || cut.Units == 0 {
		return false
	}
	// The trigger goes through the whole history again after the tools or the token counts
	// have changed. It may then find that an earlier request should have compacted, although
	// that request did not. Cutting at that earlier point would invalidate the thinking that
	// the model has done since. So this request normally makes a new cut at the end of the
	// history. The variable "backdated" is true in that case.
	//
	// There is one exception. Some sessions are not stored, because they can be worked out
	// from the history alone (see [Entry.reproducible]). Other replicas that work out such a
	// session arrive at the earlier point. So this replica uses the earlier point too,
	// provided that the history has no thinking.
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

// Session returns the state of the conversation after this request. Call it once, when
// the upstream has answered.
func (v *View) Session() Session {
	s := Session{entry: v.withThinking(v.entry), units: len(v.h.Units), reply: v.reply, trigger: new(atomic.Pointer[policy.Trigger])}
	s.entry.Format = entryFormat
	s.trigger.Store(v.trigger)
	return s
}

// dropForeignRounds removes the hidden rounds that led to a reply which this history
// does not contain. It reports whether any of the removed rounds came before the newest
// turn.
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

// outgrewCeiling reports whether the real view is too large. A view can be too large
// even though the trigger asked for no compaction, because the trigger only estimates
// the view's size.
func (v *View) outgrewCeiling() bool {
	justPlanned := v.entry.Cut.Units == len(v.h.Units) && v.plannedBudget() == v.budget()
	return v.planner.Policy.Evicts() && !justPlanned && v.Tokens > v.ceiling()
}

// repeat makes the view for a request that carries a continuation token, with which a
// client asks the provider to resume the previous request. The view is the one that the
// upstream last got, followed by the reply so far. repeat never compacts, even if the
// view is over its budget, because the upstream accepts the token only with an unchanged
// prompt.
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
