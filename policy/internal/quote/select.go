package quote

import (
	"slices"

	"winnow/scorer/items"
)

const (
	// headingShare is the part of a heading's tokens that counts against the
	// first excerpt under it, since later ones will share it.
	headingShare = 0.5
	// patience is how many pieces may be too large before the room counts as full.
	patience = 64
	// Once it has counted so many times the room, a quoter ranks by guesses and
	// counts only what it takes.
	countedRooms = 2
)

// Limits bound a selection.
type Limits struct {
	Room int // tokens
	// Past Sure tokens, an excerpt must add at least Floor for each token.
	Sure  int
	Floor float64
}

// A Selection is a set of excerpts.
type Selection struct {
	q      *Quoter
	worth  []float64 // what remains of each item's
	chosen []piece   // best first
	tokens int

	opened  []bool        // the sources that have an excerpt
	byName  map[int32]int // the tokens of each name that no chosen line shows
	byPlace []int32       // tokens
}

// Total returns about how many tokens the excerpts and their headings take.
func (s *Selection) Total() int { return s.tokens }

// Select chooses excerpts.
func (q *Quoter) Select(limits Limits) *Selection {
	return q.choose(q.findPieces(), limits)
}

// Revise chooses again among s's excerpts, after the view has come to show more.
func (s *Selection) Revise(limits Limits) *Selection { return s.q.choose(s.chosen, limits) }

func (q *Quoter) choose(pieces []piece, limits Limits) *Selection {
	s := &Selection{
		q: q, worth: slices.Clone(q.worth),
		byName: map[int32]int{}, opened: make([]bool, q.sources.Count), byPlace: make([]int32, len(q.x.Places)),
	}

	// An entry's rate is a hope, checked when it comes to the top. So most
	// pieces are never counted.
	hopes := make(queue, 0, len(pieces))
	for i, p := range pieces {
		if gain := q.gain(p, s.worth); gain > 0 {
			hopes = append(hopes, hope{gain / float64(p.tokens), int32(i)})
		}
	}
	hopes.order()

	// Rates only fall, except when a source gains its heading. So the pieces
	// that were marked down for one wait here for a second chance.
	waiting := make([][]hope, q.sources.Count)
	for misfits := 0; len(hopes) > 0 && misfits < patience; {
		top := &hopes[0]
		if top.rate < limits.Floor && s.tokens >= limits.Sure {
			break
		}
		p := &pieces[top.piece]
		gain := q.gain(*p, s.worth)
		if gain == 0 {
			hopes.pop()
			continue
		}
		source := q.sourceOf(*p)
		if q.tokensCounted < countedRooms*limits.Room {
			q.measure(p)
		}
		own, opening := s.price(*p)
		if rate := gain / (float64(own) + headingShare*float64(opening)); rate < top.rate {
			if opening > 0 {
				waiting[source] = append(waiting[source], hope{gain / float64(own), top.piece})
			}
			top.rate = rate
			hopes.sink(0)
			continue
		}
		hopes.pop()
		q.measure(p)
		if own, opening = s.price(*p); s.tokens+own+opening > limits.Room {
			misfits++
			continue
		}
		s.add(*p, own, opening)
		for _, revived := range waiting[source] {
			hopes.push(revived)
		}
		waiting[source] = nil
	}
	return s
}

// measure replaces the guess at a piece's tokens by a count.
func (q *Quoter) measure(p *piece) {
	if !p.measured {
		p.tokens, p.measured = int32(q.count(*p)), true
	}
}

// price returns the tokens that a piece would add, and those of its source's
// heading if it is the first.
func (s *Selection) price(p piece) (own, opening int) {
	own = int(p.tokens)
	if s.q.isWhole(p) {
		own = max(own-int(s.byPlace[p.place]), 1) // it takes the place of its parts
		for _, mention := range s.q.x.Mentions(s.q.x.Places[p.place].Line) {
			own = max(own-s.byName[mention.Item], 1)
		}
	}
	if source := s.q.sourceOf(p); !s.opened[source] {
		opening = s.q.sources.Heading(source)
	}
	return own, opening
}

func (s *Selection) add(p piece, own, opening int) {
	s.chosen = append(s.chosen, p)
	s.tokens += own + opening
	s.opened[s.q.sourceOf(p)] = true
	s.q.eachItem(p, func(item int32) {
		s.worth[item] = 0
		if p.name == items.None {
			delete(s.byName, item)
		}
	})
	if p.name == items.None {
		s.byPlace[p.place] += int32(own)
	} else {
		s.byName[p.name] = own
	}
}
