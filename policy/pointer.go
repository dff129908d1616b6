package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Some clients answer a second read of a file with "unchanged, see the earlier result". Such
// an answer is called a pointer here. If a view lacks the earlier result, a note on the
// pointer tells the model how to get that result.
const (
	// pointerTokens is the most tokens that one such note takes.
	pointerTokens = 56
	// mostPointers is how many such notes a compaction makes room for.
	mostPointers = 8
)

// Pointers returns the notes for the pointers that arrived after a plan was made, keyed by
// message index. A pointer is a result that only says "unchanged, see the earlier result".
// The map is nil if no pointer needs a note.
func (p *Policy) Pointers(h *history.History, made *plan.Plan) (notes map[int]string) {
	if made == nil {
		return nil
	}
	for i := len(made.Fates); i < len(h.Messages); i++ {
		if note := p.pointerNote(h, made, i); note != "" {
			if notes == nil {
				notes = map[int]string{}
			}
			notes[i] = note
		}
	}
	return notes
}

func (p *Policy) pointerNote(h *history.History, made *plan.Plan, i int) string {
	earlier := p.tools.PointedTo(h, i)
	if earlier < 0 || made.Fate(earlier).Action == plan.Keep || !editable(h.Messages[i]) {
		return ""
	}
	how := "To see the file, read it in another way, such as with another range."
	switch made.Offer {
	case plan.ByTool:
		how = "Call _recall with " + h.ID(earlier) + " for its text."
	case plan.ByLine:
		how = "To read it, reply with only: _recall " + h.ID(earlier)
	case plan.NoRecall:
	}
	return "\n\n[winnow: that earlier result was removed to save space. " + how + "]"
}

// findPointers sets room aside for the notes on the latest pointers.
func (d *draft) findPointers() {
	for _, step := range slices.Backward(d.outline.log.Steps) {
		if step.PointsBack && len(d.pointers) < mostPointers {
			d.pointers, d.reserved = append(d.pointers, step.Result), d.reserved+pointerTokens
		}
	}
}

func (d *draft) writePointers(fates []plan.Fate) {
	for _, i := range d.pointers {
		if fates[i].Action == plan.Keep {
			fates[i].Note += d.policy.pointerNote(d.h, &plan.Plan{Fates: fates, Offer: d.terms.Offer}, i)
		}
	}
}
