package session

import (
	"slices"

	"winnow/internal/history"
)

// Anthropic's newer models sign each thinking block together with all that came before
// it, and refuse a block whose prefix has changed. They do allow the oldest blocks to
// be left out. OpenAI's newer models tie their reasoning to its prefix too, but drop
// it silently. So whenever winnow changes the prefix, it removes all thinking up to
// that point. Later thinking is kept until the next change.

// binds reports whether the model's thinking is valid only after an unchanged prefix.
// Once the upstream has refused thinking, that holds whatever the request suggests.
func (v *View) binds() bool { return !v.request.KeepsThinking || v.entry.Unsigned > 0 }

// unsignedUnits returns how many units are sent without their signed thinking.
func (v *View) unsignedUnits() int {
	if !v.binds() {
		return 0
	}
	return min(max(v.entry.Cut.Units, v.entry.Unsigned), len(v.h.Units))
}

// isBare reports whether the view has message i without its signed thinking.
func (v *View) isBare(i int) bool {
	return v.h.Messages[i].Signed() && i >= v.h.Head && i < v.h.End(v.unsignedUnits())
}

// message returns message i as the view counts it, before the plan is applied.
func (v *View) message(i int) *history.Message {
	if v.isBare(i) {
		return v.h.Messages[i].Bare()
	}
	return v.h.Messages[i]
}

// DropThinking removes all signed thinking so far, for this request and later
// ones. It reports false if the view has none.
func (v *View) DropThinking() bool {
	if v.h.Thoughts() == v.h.TotalsAt(v.unsignedUnits()).Thoughts && !v.hasSignedRound() {
		return false
	}
	v.entry.Unsigned, v.expectHit, v.repeats = len(v.h.Units), false, false
	v.unsignRounds()
	v.show(v.entry.Cut)
	return true
}

func (v *View) hasSignedRound() bool {
	return slices.ContainsFunc(v.entry.Rounds, func(r StoredRound) bool { return r.Signed })
}

// voidRounds removes the thinking from the hidden rounds, if it is bound to its
// prefix. Call it when that prefix changes.
func (v *View) voidRounds() {
	if v.binds() {
		v.unsignRounds()
	}
}

func (v *View) unsignRounds() {
	for i := range v.entry.Rounds {
		if round := &v.entry.Rounds[i]; round.Signed {
			round.Turn, round.TurnTokens = v.unsigned(round.Turn)
			round.Last, round.LastTokens = v.unsigned(round.Last)
			round.Signed, round.Echoed = false, false
		}
	}
}

func (v *View) unsigned(turn [][]byte) (bare [][]byte, tokens int) {
	for _, m := range v.readTurn(turn) {
		if raw := m.BareRaw(); raw != nil {
			bare, tokens = append(bare, raw), tokens+m.Bare().Tokens
		}
	}
	return bare, tokens
}

// noticeDrift drops the thinking if the view no longer begins as it did when the entry
// was made, since the upstream would refuse it. If winnow misses such a change, the
// cost is one refusal and a retry.
func (v *View) noticeDrift(before Entry, lostRounds bool) {
	replanned := before.Plan != "" && before.Plan != v.planned.sum && v.entry.Cut.Units <= before.Cut.Units
	if v.binds() && (replanned || lostRounds || v.clientStripped(before)) {
		v.DropThinking()
	}
}

// clientStripped reports whether the client has removed thinking from its history.
// That invalidates the thinking in the hidden rounds, which was signed after it.
func (v *View) clientStripped(before Entry) bool {
	h := v.h
	return v.hasSignedRound() && (h.Thoughts() < before.Thoughts || slices.ContainsFunc(v.entry.Rounds, func(r StoredRound) bool {
		return r.Echoed && r.After < len(h.Units) && !slices.ContainsFunc(h.Messages[h.Units[r.After].Start:h.Units[r.After].End], (*history.Message).Signed)
	}))
}

// withThinking adds to an entry what the next request needs to notice a drift.
func (v *View) withThinking(entry Entry) Entry {
	entry.Plan, entry.Thoughts = "", 0
	thoughts := v.h.Thoughts()
	if thoughts > 0 && v.binds() {
		entry.Plan = v.planned.sum
	}
	if v.hasSignedRound() {
		entry.Thoughts = thoughts
	}
	return entry
}

// keepsTools reports whether the recall tools must stay declared after the last round
// in which the model may recall. Removing them would change the prefix to which
// thinking is bound.
func (v *View) keepsTools() bool {
	return v.request.FixedTools || v.binds() && (v.h.Thoughts() > 0 || v.hasSignedRound())
}
