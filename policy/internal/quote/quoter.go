// Package quote chooses the excerpts of a view, and writes them.
//
// An excerpt is an exact piece of one line of a message. Excerpts are chosen
// greedily by the worth that each adds for its tokens; what the view or another
// excerpt already shows adds nothing.
package quote

import (
	"slices"

	"winnow/scorer/items"
)

// Sources says what may be quoted, and under which heading.
type Sources struct {
	Of      []int32 // for each place, its source or items.None
	Count   int
	Heading func(source int32) int // the tokens that a source's first excerpt brings with it
	Style   func(source int32) Style
}

// A Style is the kind of text in a source. It decides how much of a line must go
// with a value.
type Style uint8

// The styles.
const (
	Data   Style = iota // a few words on each side; nothing for a path
	Code                // nothing for a name either
	Prose               // its sentence, unless it is a name or a path
	Errors              // always its sentence
)

// A Quoter knows what a view shows of a history, and what could be quoted.
type Quoter struct {
	x       *items.Index
	sources Sources
	worth   []float64 // of each item, then of each line's wording; zero once the view shows it

	tokensCounted int

	counted []int32 // for each item, the sum that last counted it
	sums    int32
}

// New returns a quoter for a view that is still empty. Worth has an entry for
// each item.
func New(x *items.Index, worth []float64, sources Sources) *Quoter {
	worth = slices.Concat(worth, make([]float64, len(x.Lines)))
	return &Quoter{x: x, sources: sources, worth: worth, counted: make([]int32, len(worth))}
}

// wording returns the entry in q.worth of a line that is wanted for what it
// says, whatever items it holds.
func (q *Quoter) wording(line int32) int32 { return int32(len(q.x.Items)) + line }

// Favour gives worth to a line for what it says.
func (q *Quoter) Favour(place int32, worth float64) {
	q.worth[q.wording(q.x.Places[place].Line)] = worth
}

// Kept notes that the view holds a message whole.
func (q *Quoter) Kept(message int) {
	start, end := q.x.Span(message)
	for _, place := range q.x.Places[start:end] {
		q.x.InLine(place.Line, q.forget)
		q.forget(q.wording(place.Line))
	}
}

// Shown notes that the view holds some text.
func (q *Quoter) Shown(text string) { q.x.InText(text, q.forget) }

func (q *Quoter) forget(item int32) { q.worth[item] = 0 }

// gain returns the worth of the distinct items in a piece.
func (q *Quoter) gain(p piece, worth []float64) (sum float64) {
	q.sums++
	q.eachItem(p, func(item int32) {
		if q.counted[item] != q.sums {
			q.counted[item] = q.sums
			sum += worth[item]
		}
	})
	return sum
}
