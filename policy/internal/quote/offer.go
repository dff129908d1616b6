package quote

import "winnow/scorer/items"

const (
	// negligible is the worth below which an item is not offered at all.
	negligible = 1e-5
	// A longer line, in bytes, is offered whole only for its own sake.
	longestPlain = 200
)

// findPieces lists what could be quoted: each line at the last place that may be, and
// each value where it was last written, where it was last seen, and in the
// shortest line that holds it.
func (q *Quoter) findPieces() []piece {
	x := q.x
	last := make([]int32, len(x.Lines))
	for id := range last {
		last[id] = items.None
	}
	for place, at := range x.Places {
		if q.sources.Of[place] != items.None {
			last[at.Line] = int32(place)
		}
	}
	shortest := make([]int32, len(x.Items))
	for id := range shortest {
		shortest[id] = items.None
	}
	for id, line := range x.Lines {
		if last[id] == items.None {
			continue
		}
		for _, mention := range x.Mentions(int32(id)) {
			if best := &shortest[mention.Item]; *best == items.None || len(line.Text) <= len(x.Lines[*best].Text) {
				*best = int32(id)
			}
		}
	}
	pieces := make([]piece, 0, len(x.Items))
	for _, place := range last {
		if place != items.None {
			pieces = q.offerFrom(pieces, place, shortest)
		}
	}
	return pieces
}

func (q *Quoter) offerFrom(pieces []piece, place int32, shortest []int32) []piece {
	id := q.x.Places[place].Line
	line, mentions := &q.x.Lines[id], q.x.Mentions(id)
	whole := q.wanted(line.Item) || q.wanted(q.wording(id)) || len(line.Text) <= longestPlain && len(mentions) > 1
	for _, mention := range mentions {
		item := &q.x.Items[mention.Item]
		if !q.wanted(mention.Item) || place != item.Written.Place && place != item.Seen.Place && shortest[mention.Item] != id {
			continue
		}
		if p := q.around(place, mention); q.isWhole(p) {
			whole = true
		} else {
			pieces = append(pieces, guessed(p))
		}
	}
	if whole {
		pieces = append(pieces, guessed(q.wholeLine(place)))
	}
	return pieces
}

// guessed gives a piece a low guess at its tokens.
func guessed(p piece) piece {
	const marks, bytesPerToken = 2, 5
	p.tokens = marks + (p.end-p.start)/bytesPerToken
	if p.name != items.None {
		p.tokens--
	}
	return p
}

func (q *Quoter) wanted(item int32) bool { return item != items.None && q.worth[item] > negligible }
