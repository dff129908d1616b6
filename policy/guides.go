package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

const (
	// When the guides run out of room, a guide is shortened to the lines that set rules. Those
	// lines may take rulesTokens tokens.
	rulesTokens = 450
	// Under a small budget, the guides may take usualGuides tokens or half of outline.room,
	// whichever is less. If the guides got only guidesPercent of a small room, even one skill
	// would seldom stay whole.
	usualGuides = 4000
)

// A guide is a message that instructs the model. It may be a system message in the middle of
// the conversation, a project's rules or a skill. A document that a guide refers to is a
// guide too.
type guide struct {
	message, unit int
	// step is the step that loaded the guide, or nil.
	step *work.Step
	// span is the part of the tool's result that holds the instructions. It is empty if the
	// whole message is the guide.
	span work.Span
	sum  history.Sum
	// standing means that the guide applies to the whole conversation, and not just to one
	// task.
	standing bool
	// tokens is how much room the guide gets in a view.
	tokens int
}

// guides is the part of an outline that keeps track of the guides.
type guides struct {
	held  []guide
	named map[string]bool // the documents that the guides and the person have referred to
}

func (o *outline) guideRoom() int { return max(o.part(guidesPercent), min(o.room/2, usualGuides)) }

func (o *outline) guideTokens() (tokens int) {
	for _, g := range o.held {
		tokens += g.tokens
	}
	return tokens
}

// noteMessage adds a message to the list of guides if the message is a guide, and remembers
// the documents that the message names. noteMessage ignores tools' results, which noteStep
// handles.
func (o *outline) noteMessage(h *history.History, i, unit int, v voice) {
	m := h.Messages[i]
	if v == personVoice || m.Role == history.Operator {
		o.noteNames(m)
	}
	if v != noticeVoice || !editable(m) {
		return
	}
	if said := speeches.Of(m); m.Role == history.Operator || said.notice == instructionNotice || said.notice == skillNotice {
		o.noteNames(m)
		// If a notice is repeated, only its newest copy stays.
		o.drop(func(g guide) bool { return g.sum == said.sum })
		o.hold(guide{message: i, unit: unit, sum: said.sum, standing: said.notice != skillNotice, tokens: m.Tokens})
	}
}

func (o *outline) noteNames(m *history.Message) {
	for _, name := range work.DocumentsNamed.Of(m) {
		o.named[name] = true
	}
}

func (o *outline) noteStep(h *history.History, step *work.Step) {
	if step.Result < 0 || step.Status == work.Failed || step.PointsBack {
		return
	}
	m := h.Messages[step.Result]
	g := guide{message: step.Result, unit: step.Unit, step: step, sum: m.Sum, standing: step.ReadsRules(), tokens: m.Tokens}
	switch {
	case step.HasChanged():
		// Once the model edits a document, the copy that the model read is out of date. The
		// document then counts as the model's work, and no longer as a guide.
		o.drop(func(g guide) bool {
			return g.step != nil && g.span.Len() == 0 && !g.standing && g.step.ChangedBy == step
		})
		return
	case step.LoadsGuide(o.named) && m.Tokens > shortMessage/4:
		o.noteNames(m)
	case step.Instructions.Len() > 0:
		g.span, g.standing, g.tokens = step.Instructions, true, min(m.Tokens, step.Instructions.Len()/3+maxNoticeTokens)
	default:
		return
	}
	if !slices.ContainsFunc(o.held, func(held guide) bool { return held.sum == g.sum && held.tokens > rulesTokens }) {
		o.drop(func(held guide) bool {
			return held.sum == g.sum || held.step != nil && held.span.Len() == 0 && held.step.ReplacedBy == step
		})
		o.hold(g)
	}
}

// hold adds a guide. If the guides then exceed their room, hold shortens or drops guides
// until about a quarter of the room is free.
func (o *outline) hold(g guide) {
	room := o.guideRoom()
	g.tokens = min(g.tokens, room*7/8)
	o.held = append(o.held, g)
	if o.guideTokens() <= room {
		return
	}
	for o.guideTokens() > max(room*3/4, min(g.tokens+2*rulesTokens, room)) {
		if !o.shortenGuide() {
			oldest := max(slices.IndexFunc(o.held, func(g guide) bool { return !g.standing }), 0)
			message := o.held[oldest].message
			o.drop(func(g guide) bool { return g.message == message })
		}
	}
}

// shortenGuide finds the oldest guide that applied only to an earlier task, and shortens
// that guide to its rules. If there is no such guide, it takes a third off the longest
// guide. It reports whether it shortened a guide.
func (o *outline) shortenGuide() bool {
	var longest *guide
	for n := range o.held {
		switch g := &o.held[n]; {
		case g.tokens <= rulesTokens:
		case !g.standing && g.unit < o.current.asked:
			g.tokens = rulesTokens
			o.touch(g.unit)
			return true
		case longest == nil || g.tokens > longest.tokens:
			longest = g
		}
	}
	if longest != nil {
		longest.tokens = max(longest.tokens*2/3, rulesTokens)
		o.touch(longest.unit)
	}
	return longest != nil
}

func (o *outline) drop(unwanted func(guide) bool) {
	o.held = slices.DeleteFunc(o.held, func(g guide) bool {
		if unwanted(g) {
			o.touch(g.unit)
		}
		return unwanted(g)
	})
}

// keepGuides keeps the guides of the units from first to last, each in its place.
func (d *draft) keepGuides(first, last int, mayCarry bool) {
	for _, g := range d.outline.held {
		if g.unit < first || g.unit > last {
			continue
		}
		var fate plan.Fate
		switch m := d.h.Messages[g.message]; {
		case m.Tokens <= g.tokens, !editable(m):
			fate = d.inFull(g.message)
		case g.span.Len() > 0:
			fate = d.passage(g.message, condense(d.h.Encoding, g.span.In(m.Text()), g.tokens))
		default:
			fate = d.condensed(g.message, g.tokens)
		}
		d.grant(g.message, fate, 0, mayCarry)
	}
}
