package policy

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// A record is the list of what happened in the steps that a view drops or stubs.
type record struct {
	d   *draft
	log *work.Log

	rows  []row // in the order in which they were chosen
	state []row // how things stand; see state.go
	// tokens is how much room the record has reserved in the draft.
	tokens int
	told   map[*work.Step]bool
}

// A row is one line of a record.
type row struct {
	// message is the index of the message that the row describes.
	message int
	// order sorts the rows that describe the same message.
	order int
	text  string
	// The field "quote" holds text from a tool's output. If the row goes into a tool's result,
	// the quote follows the row's own text. Otherwise the quote is left out.
	quote string
	// The field "files" lists the paths that occur in the field "text". [page.shorten] may
	// abbreviate these paths when the row is written into the view.
	files  []string
	tokens int
}

// underWay is the level for the work under way: the current task, and the tasks that
// ended within the recent window.
const underWay = gone + 1

// A row's weight is its value to the model. If room is short, the rows with the highest
// weights stay.
const (
	lookWeight = iota + 1
	commandWeight
	statementWeight
	failureWeight
	readsWeight
	conclusionWeight
	lastCheckWeight // the last run of the tests, or of another check
	deedWeight
	changeWeight
	// clearedWeight is for a run that passed, if an earlier task shows the same call
	// failing.
	clearedWeight
	answerWeight
)

// patience is how many rows may fail to fit before a record stops trying.
const patience = 8

// leastWeight is the lowest weight that gets a row at each level.
var leastWeight = map[level]int{underWay: lookWeight, full: commandWeight, brief: conclusionWeight, slight: conclusionWeight}

func newRecord(d *draft) *record {
	d.record = &record{d: d, log: d.outline.log, told: map[*work.Step]bool{}}
	return d.record
}

// A candidate is a row that has not been written yet.
type candidate struct {
	weight, message int
	// step is the step that the row describes, or nil.
	step  *work.Step
	write func() row
}

// list chooses the rows for the units from first to last, and spends at most the given
// number of tokens.
func (r *record) list(first, last int, at level, tokens int) {
	// Older units would get no row anyway, and reading them would slow every compaction.
	const mostUnits = 600
	first = max(first, last-mostUnits)
	candidates := slices.Concat(r.sayings(first, last, at), r.doings(first, last, at))
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.weight < leastWeight[at] })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.weight-a.weight, b.message-a.message) })
	misfits := 0
	for _, c := range candidates {
		written := r.measure(c.write())
		// The outline has set separate room aside for answers, so they do not use up the
		// record's tokens.
		if c.weight == answerWeight && at != underWay {
			tokens += written.tokens
		}
		if written.tokens > tokens || !r.add(written) {
			if misfits++; misfits == patience {
				break
			}
			continue
		}
		tokens -= written.tokens
		if c.step != nil && written.quote != "" {
			r.told[c.step] = true
		}
	}
}

func (r *record) measure(written row) row {
	text := written.text
	for _, file := range written.files {
		text = strings.Replace(text, file, lastParts(file, 4), 1)
	}
	written.tokens = r.d.h.Encoding.Count("\n- " + text + written.quote)
	return written
}

// add takes a row into the record, if the view has room for it.
func (r *record) add(written row) bool {
	if written.tokens > r.d.left() {
		return false
	}
	r.rows = append(r.rows, written)
	r.reserve(written.tokens)
	return true
}

func (r *record) reserve(tokens int) { r.tokens, r.d.reserved = r.tokens+tokens, r.d.reserved+tokens }

// hides reports whether a message needs a row, because the view lacks all or part of the
// message. A carried message needs no row, even if it is carried in shortened form.
func (r *record) hides(message int) bool {
	return r.d.fates[message].Action != plan.Keep && !r.d.isCarried(message)
}

// settle removes the rows whose messages are now in view, and frees their room.
func (r *record) settle() {
	r.rows = slices.DeleteFunc(r.rows, func(written row) bool {
		if !r.hides(written.message) {
			r.reserve(-written.tokens)
		}
		return !r.hides(written.message)
	})
}

// shed removes rows, the last chosen first, until it has freed the given number of tokens.
// It reports whether there was any row to remove.
func (r *record) shed(tokens int) bool {
	had := len(r.rows)+len(r.state) > 0
	for _, rows := range []*[]row{&r.rows, &r.state} {
		for ; tokens > 0 && len(*rows) > 0; *rows = (*rows)[:len(*rows)-1] {
			tokens -= (*rows)[len(*rows)-1].tokens
		}
	}
	return had
}
