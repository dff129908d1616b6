// Package quote chooses the excerpts of a digest, and writes them.
//
// An excerpt is an exact piece of one line of a message. Excerpts are chosen
// greedily by the worth that each adds for its tokens; what the view or another
// excerpt already shows adds nothing.
package quote

import (
	"container/heap"
	"slices"

	"winnow/internal/items"
)

const negligible = 1e-4

// A Quoter knows what a view shows of a history, and what could be quoted.
type Quoter struct {
	x        *items.Index
	chat     bool
	worth    []float64 // of each item, then of each line's wording; zero once the view shows it
	pieces   []piece
	shortest []int32
	headings map[int32]heading // by message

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

// A Selection is a set of excerpts.
type Selection struct {
	q      *Quoter
	worth  []float64 // what remains of each item's
	chosen []piece   // best first
	tokens int

	byMessage map[int32]int // tokens, with the heading
	byPlace   map[int32]int // tokens
}

// Tokens returns about how many tokens the excerpts of a message take.
func (s *Selection) Tokens(message int) int { return s.byMessage[int32(message)] }

// Total is like Tokens, for all the excerpts.
func (s *Selection) Total() int { return s.tokens }

// Select chooses excerpts for about room tokens. It passes over any that adds
// less than floor for each token.
func (q *Quoter) Select(room int, floor float64) *Selection {
	if q.pieces == nil {
		q.findPieces()
	}
	s := &Selection{q: q, worth: slices.Clone(q.worth), byMessage: map[int32]int{}, byPlace: map[int32]int{}}
	s.tokens = q.count(introduction)

	// An entry's rate is a hope. It is checked when the entry comes to the top,
	// so most pieces are never counted.
	var hopes queue
	for i, p := range q.pieces {
		if rate := q.gain(p, s.worth) / float64(p.leastTokens()); rate > floor {
			hopes = append(hopes, hope{rate, int32(i)})
		}
	}
	heap.Init(&hopes)

	const patience = 64 // pieces too large for what is left
	var waiting = map[int32][]hope{}
	for misfits := 0; len(hopes) > 0 && misfits < patience; {
		top := &hopes[0]
		p := &q.pieces[top.piece]
		gain := q.gain(*p, s.worth)
		if gain == 0 {
			hopes.drop()
			continue
		}
		message := q.messageOf(*p)
		own, opening := s.price(p)
		// Later excerpts will share the heading, so this one bears only a part.
		rate := gain / (float64(own) + headingShare*float64(opening))
		if rate < top.rate {
			if opening > 0 && !slices.ContainsFunc(waiting[message][max(len(waiting[message])-1, 0):], func(h hope) bool { return h.piece == top.piece }) {
				waiting[message] = append(waiting[message], hope{gain / float64(own), top.piece})
			}
			if top.rate = rate; rate > floor {
				heap.Fix(&hopes, 0)
			} else {
				hopes.drop()
			}
			continue
		}
		hopes.drop()
		if s.tokens+own+opening > room {
			misfits++
			continue
		}
		s.add(*p, own, opening)
		for _, revived := range waiting[message] {
			hopes = append(hopes, revived)
			heap.Fix(&hopes, len(hopes)-1)
		}
		delete(waiting, message)
	}
	return s
}

const headingShare = 0.5

func (p piece) leastTokens() int32 {
	if p.tokens > 0 {
		return p.tokens
	}
	return 2 + (p.end-p.start)/6
}

// price returns the tokens that a piece would add, and those of its message's
// heading if it is the first.
func (s *Selection) price(p *piece) (own, opening int) {
	if p.tokens == 0 {
		p.tokens = int32(s.q.count(s.q.row(*p, false)))
	}
	own = int(p.tokens)
	if s.q.isWhole(*p) {
		own = max(own-s.byPlace[p.place], 1) // it takes the place of its parts
	}
	if message := s.q.messageOf(*p); s.byMessage[message] == 0 {
		opening = s.q.heading(message).tokens
	}
	return own, opening
}

func (s *Selection) add(p piece, own, opening int) {
	s.chosen = append(s.chosen, p)
	s.tokens += own + opening
	s.byMessage[s.q.messageOf(p)] += own + opening
	s.byPlace[p.place] += own
	s.q.eachItem(p, func(item int32) { s.worth[item] = 0 })
}

type hope struct {
	rate  float64
	piece int32
}

// A queue is a heap with the highest rate on top, and the later piece of two
// equals.
type queue []hope

func (h queue) Len() int      { return len(h) }
func (h queue) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h queue) Less(i, j int) bool {
	return h[i].rate > h[j].rate || h[i].rate == h[j].rate && h[i].piece > h[j].piece
}
func (h *queue) Push(x any) { *h = append(*h, x.(hope)) }
func (h *queue) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil // boxing the entry would allocate
}
func (h *queue) drop() { heap.Pop(h) }
