package policy

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// A record tells what happened in the gaps of a view, and in its stubs.
type record struct {
	d   *draft
	log *work.Log

	rows   []row // in the order in which they were chosen
	state  []row // how things stand; see state.go
	tokens int   // that it has reserved in the draft
	told   map[*work.Step]bool
}

// A row is one line of a record.
type row struct {
	message int // that it tells of
	order   int // among the rows of that message
	text    string
	// quote holds a tool's words. It follows the text only if the row is written into a
	// tool's result, and is otherwise left out.
	quote  string
	files  []string // the paths in text, which a page may shorten
	tokens int
}

// underWay is the level at which a record tells the work that is not yet settled.
const underWay = gone + 1

// What a row is worth to a reader. Where room is short, the weightier rows stay.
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
	clearedWeight // a run that passed after an earlier chapter told of its failure
	answerWeight
)

// patience is how many rows may fail to fit before a record stops trying.
const patience = 8

// leastWeight is what a row must be worth at each level.
var leastWeight = map[level]int{underWay: lookWeight, full: commandWeight, brief: conclusionWeight, slight: conclusionWeight}

func newRecord(d *draft) *record {
	d.record = &record{d: d, log: d.outline.log, told: map[*work.Step]bool{}}
	return d.record
}

// A candidate is a row that has not been written yet.
type candidate struct {
	weight, message int
	step            *work.Step // that it is about, or nil
	write           func() row
}

// list chooses the rows for the units from first to last, within some tokens.
func (r *record) list(first, last int, at level, tokens int) {
	const mostUnits = 600 // older ones would get no row, and must not slow each compaction
	first = max(first, last-mostUnits)
	candidates := slices.Concat(r.sayings(first, last, at), r.doings(first, last, at))
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.weight < leastWeight[at] })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.weight-a.weight, b.message-a.message) })
	misfits := 0
	for _, c := range candidates {
		written := r.measure(c.write())
		// The outline has counted the answers apart from the record.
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

// hides reports whether the view lacks some of a message, so that a row may tell of it.
func (r *record) hides(message int) bool {
	return r.d.fates[message].Action != plan.Keep && !r.d.isCarried(message)
}

// settle gives back the room of the rows whose messages have come into view.
func (r *record) settle() {
	r.rows = slices.DeleteFunc(r.rows, func(written row) bool {
		if !r.hides(written.message) {
			r.reserve(-written.tokens)
		}
		return !r.hides(written.message)
	})
}

// shed takes back at least some tokens, the last chosen first, and reports whether
// there was anything to take.
func (r *record) shed(tokens int) bool {
	had := len(r.rows)+len(r.state) > 0
	for _, rows := range []*[]row{&r.rows, &r.state} {
		for ; tokens > 0 && len(*rows) > 0; *rows = (*rows)[:len(*rows)-1] {
			tokens -= (*rows)[len(*rows)-1].tokens
		}
	}
	return had
}
