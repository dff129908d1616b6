package session

import (
	"slices"

	"winnow/internal/history"
)

// Anthropic's newer models sign each thinking block together with its prefix, which is
// everything before the block in the prompt. They refuse a block whose prefix has
// changed, but they allow the oldest blocks to be left out. OpenAI's newer models also
// tie their reasoning to its prefix, but after a change they silently ignore the
// reasoning. So whenever winnow changes the prefix, it removes all the thinking that the
// history has so far. Later thinking is kept until the next change.

// binds reports whether the model's thinking is valid only after an unchanged prefix.
// Normally the request's field KeepsThinking decides. But once winnow has had to drop
// thinking, as after a refusal by the upstream, binds always returns true.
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

// DropThinking removes all signed thinking so far, for this request and later ones. It
// reports false if the view has no signed thinking.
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

// voidRounds removes the thinking from the hidden rounds, if the model's thinking is
// valid only after an unchanged prefix. Call voidRounds whenever the part of the view
// before the rounds changes.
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

// noticeDrift drops the signed thinking if the view no longer begins as it did when the
// entry was made, since the upstream would refuse that thinking. If winnow overlooks
// such a change, the cost is one refusal and a retry.
func (v *View) noticeDrift(before Entry, lostRounds bool) {
	replanned := before.Plan != "" && before.Plan != v.planned.sum && v.entry.Cut.Units <= before.Cut.Units
	if v.binds() && (replanned || lostRounds || v.clientStripped(before)) {
		v.DropThinking()
	}
}

// clientStripped reports whether the client has removed thinking from its history. The
// thinking in the hidden rounds is then invalid, because the removed thinking was part
// of its prefix.
func (v *View) clientStripped(before Entry) bool {
	h := v.h
	return v.hasSignedRound() && (h.Thoughts() < before.Thoughts || slices.ContainsFunc(v.entry.Rounds, func(r StoredRound) bool {
		return r.Echoed && r.After < len(h.Units) && !slices.ContainsFunc(h.Messages[h.Units[r.After].Start:h.Units[r.After].End], (*history.Message).Signed)
	}))
}

// withThinking adds to an entry the fields that [View.noticeDrift] needs at the next
// request.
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

// keepsTools reports whether the recall tools must stay declared even when the model may
// no longer recall. Removing the tools would change the prefix to which thinking is
// bound.
func (v *View) keepsTools() bool {
	return v.request.FixedTools || v.binds() && (v.h.Thoughts() > 0 || v.hasSignedRound())
}
