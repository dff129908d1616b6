package replay

import (
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A view answers questions about what one plan sends. It serves every step
// until the next compaction.
type view struct {
	script *script
	plan   *plan.Plan // nil sends everything
	fates  []plan.Fate
	saved  int // tokens; the same at each step

	planned string          // the text of the messages that the plan covers
	held    map[string]bool // what has been looked for in it
}

func newView(s *script, made *plan.Plan) *view {
	v := &view{script: s, plan: made}
	if made != nil {
		v.fates = made.Fates
		v.saved = s.history.Fixed - made.Tokens
		for _, m := range s.history.Messages[:len(v.fates)] {
			v.saved += m.Tokens
		}
	}
	return v
}

func (v *view) tokens(at step) int { return at.tokens - v.saved }

func (v *view) keeps(n need, at step) bool {
	if v.plan.Fate(n.source).Action == plan.Keep {
		return true
	}
	if v.held == nil {
		v.planned, v.held = v.plannedText(), map[string]bool{}
	}
	held, known := v.held[n.text]
	if !known {
		held = strings.Contains(v.planned, n.text)
		v.held[n.text] = held
	}
	return held || holds(v.script.texts[len(v.fates):at.messages], n.text)
}

func (v *view) plannedText() string {
	var text strings.Builder
	for i, fate := range v.fates {
		switch fate.Action {
		case plan.Keep:
			text.WriteString(v.script.texts[i])
		case plan.Stub:
			text.WriteString(fate.Text)
		case plan.Drop:
			continue
		}
		text.WriteString(fate.Note)
		text.WriteByte('\n')
	}
	return text.String()
}

// A sent is one message of a view. Equal ones are equal on the wire.
type sent struct {
	raw          history.Sum
	stub, digest string
	tokens       int
}

func (v *view) messages(at step) []sent {
	var all []sent
	for i, m := range v.script.history.Messages[:at.messages] {
		switch {
		case i >= len(v.fates):
			all = append(all, sent{raw: m.RawSum, tokens: m.Tokens})
		case v.fates[i].Action != plan.Drop:
			all = append(all, sent{m.RawSum, v.fates[i].Text, v.fates[i].Note, v.fates[i].Tokens})
		}
	}
	return all
}

func (v *view) addsTools() bool { return v.plan != nil && v.plan.Offer == plan.ByTool }

// cached returns how many of the tokens that v sends at a step begin what
// another view sent at the step before.
func (v *view) cached(at step, previous *view, before step) int {
	if v == previous {
		return v.tokens(before)
	}
	if v.addsTools() != previous.addsTools() {
		return 0 // tool definitions come first in a prompt
	}
	old, cached := previous.messages(before), v.tokens(at)
	same := true
	for i, message := range v.messages(at) {
		if same = same && i < len(old) && message == old[i]; !same {
			cached -= message.tokens
		}
	}
	return cached
}
