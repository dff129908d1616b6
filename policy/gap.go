package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// A gap is a series of consecutive dropped units. It includes the unit "from", and ends
// before the unit "to".
type gap struct {
	from, to int
	// host is the message to which the gap's note is appended, or -1 if no message can hold
	// the note.
	host int
	// The field "before" is true if the gap comes before its host.
	before bool
}

// holdsOutput reports whether a note on message i may quote a tool's text.
func (d *draft) holdsOutput(i int) bool {
	return i >= 0 && d.voices[i] == outputVoice && (d.h.Messages[i].Role == history.Tool || !d.h.HasCalls)
}

// outputHost returns the last result of a unit that can take a note, or -1.
func (d *draft) outputHost(unit int) int {
	start, end := d.span(unit)
	for i := end - 1; i >= start; i-- {
		if d.holdsOutput(i) && editable(d.h.Messages[i]) {
			return i
		}
	}
	return -1
}

// endsInOutput reports whether a unit ends in a tool's result that can hold the note on a
// gap after the unit.
func (d *draft) endsInOutput(unit int) bool {
	_, end := d.span(unit)
	host := d.outputHost(unit)
	for i := host + 1; host >= 0 && i < end; i++ {
		if d.h.Messages[i].Role == history.User && d.voices[i] != outputVoice && !d.repeated[i] {
			return false
		}
	}
	return host >= 0
}

func (d *draft) takesNote(i int) bool {
	m := d.h.Messages[i]
	return editable(m) && m.Role != history.Operator && d.fates[i].Action != plan.Drop
}

// hostNear returns the last message before the given index that can hold a note. If there is
// none, it returns the first such message from that index on, or else -1.
func (d *draft) hostNear(at int) int {
	for i := at - 1; i >= 0; i-- {
		if d.takesNote(i) {
			return i
		}
	}
	for i := at; i < len(d.h.Messages); i++ {
		if d.takesNote(i) {
			return i
		}
	}
	return -1
}

// findGaps returns the gaps, each with the nearest message that can hold its note. It
// prefers a tool's result to a person's message. A note on a person's message must not quote
// tools, and the person's message is best left unchanged.
func (d *draft) findGaps() []gap {
	var gaps []gap
	for unit := 0; unit < len(d.forms); unit++ {
		if d.kept(unit) {
			continue
		}
		g := gap{from: unit}
		for unit < len(d.forms) && !d.kept(unit) {
			unit++
		}
		g.to = unit
		next, _ := slices.BinarySearch(d.carrying, g.from)
		switch {
		case next < len(d.carrying) && d.carrying[next] < g.to:
			g.host = d.wordsHost(g.from - 1)
		case d.endsInOutput(g.from - 1):
			g.host = d.outputHost(g.from - 1)
		case g.to < d.newest() && d.outputHost(g.to) >= 0:
			g.host = d.outputHost(g.to)
		default:
			g.host = d.hostNear(d.h.Units[g.from].Start)
		}
		g.before = g.host >= d.h.Units[g.from].Start
		gaps = append(gaps, g)
	}
	return gaps
}
