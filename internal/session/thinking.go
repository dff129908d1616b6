package session

import (
	"slices"

	"winnow/internal/history"
)

// Anthropic's newer models sign each thinking block together with all that came
// before it, and refuse one whose prefix has changed. The oldest blocks may be
// left out. OpenAI's newer models bind their reasoning too, and drop it in
// silence. So whatever moves the prefix removes all thinking up to that point,
// and thinking made afterwards is kept until the next move.

// binds reports whether the model's thinking is bound to its prefix. A refusal
// overrules what the request suggests.
func (v *View) binds() bool { return !v.request.KeepsThinking || v.entry.Unsigned > 0 }

// unsignedUnits returns how many units are sent without their signed thinking.
func (v *View) unsignedUnits() int {
	if !v.binds() {
		return 0
	}
	return min(max(v.entry.Cut.Units, v.entry.Unsigned), len(v.h.Units))
}

// message returns message i as the view has it, before the plan is applied.
func (v *View) message(i int) *history.Message {
	m := v.h.Messages[i]
	if m.Bare != nil && i >= v.h.Head && i < v.h.End(v.unsignedUnits()) {
		return m.Bare
	}
	return m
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
	return slices.ContainsFunc(v.entry.Rounds, func(r Round) bool { return r.Signed })
}

// voidRounds removes the thinking of the rounds, when the prefix before them moves.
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
		if m.Bare != nil {
			m = m.Bare
		}
		if m.Raw != nil {
			bare, tokens = append(bare, m.Raw), tokens+m.Tokens
		}
	}
	return bare, tokens
}

// noticeDrift drops the thinking that the upstream would refuse because the view
// no longer begins as it did when the journal's entry was made. That saves a
// refusal; a drift that only the upstream can see costs one.
func (v *View) noticeDrift(before Entry, lostRounds bool) {
	replanned := before.Plan != "" && before.Plan != v.planned.sum && v.entry.Cut.Units <= before.Cut.Units
	if v.binds() && (replanned || lostRounds || v.clientStripped(before)) {
		v.DropThinking()
	}
}

// clientStripped reports whether the client has removed thinking among which
// that of hidden rounds stood.
func (v *View) clientStripped(before Entry) bool {
	h := v.h
	return v.hasSignedRound() && (h.Thoughts() < before.Thoughts || slices.ContainsFunc(v.entry.Rounds, func(r Round) bool {
		return r.Echoed && r.After < len(h.Units) && !slices.ContainsFunc(h.Messages[h.Units[r.After].Start:h.Units[r.After].End], hasThinking)
	}))
}

func hasThinking(m *history.Message) bool { return m.Bare != nil }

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

// keepsTools reports whether the recall tools must stay when the model may use
// them no more, as the prefix that thinking is bound to begins with the tools.
func (v *View) keepsTools() bool {
	return v.request.FixedTools || v.binds() && (v.h.Thoughts() > 0 || v.hasSignedRound())
}
