// Package quote chooses the excerpts of a digest, and writes them.
//
// An excerpt is an exact piece of one line of a message. Excerpts are chosen
// greedily by the worth that each adds for its tokens; what the view or another
// excerpt already shows adds nothing.
package quote

import (
	"slices"

	"winnow/scorer/items"
)

// A Quoter knows what a view shows of a history, and what could be quoted.
type Quoter struct {
	x        *items.Index
	chat     bool
	worth    []float64         // of each item, then of each line's wording; zero once the view shows it
	headings map[int32]heading // by message

	tokensCounted int

	counted []int32 // for each item, the sum that last counted it
	sums    int32
}

// New returns a quoter for a view that is still empty. Worth has an entry for
// each item. In a chat, user messages are a person's and not results.
func New(x *items.Index, worth []float64, chat bool) *Quoter {
	worth = slices.Concat(worth, make([]float64, len(x.Lines)))
	return &Quoter{x: x, chat: chat, worth: worth, headings: map[int32]heading{}, counted: make([]int32, len(worth))}
}

// wording returns the entry in q.worth of a line that is wanted for what it
// says, whatever items it holds.
func (q *Quoter) wording(line int32) int32 { return int32(len(q.x.Items)) + line }

// Favour shares worth among the lines of a message.
func (q *Quoter) Favour(message int, worth float64) {
	start, end := q.x.Span(message)
	for _, place := range q.x.Places[start:end] {
		entry := &q.worth[q.wording(place.Line)]
		*entry = max(*entry, worth/float64(end-start))
	}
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
