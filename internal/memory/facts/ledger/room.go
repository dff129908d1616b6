package ledger

import (
	"errors"
	"hash/maphash"

	"winnow/internal/memory/facts/words"
)

// What a ledger may take in memory, by the estimates below.
const (
	MaxSize     = 500 << 20
	MaxUserSize = 20 << 20 // so that no end user fills it for the others
	// maxOffered is what one request may add; the rest waits for the next. It bounds
	// the new terms, which are counted only once they are indexed.
	maxOffered = 16 << 20
)

// What a row costs in memory, beyond its text; a fact's text is also indexed.
const (
	factOverhead  = 1100
	indexedFactor = 6
	termOverhead  = 200
	rowOverhead   = 350
)

// ErrFull means that the facts would pass [MaxSize] or [MaxUserSize].
var ErrFull = errors.New("no room for more facts")

func textCost(text string) int { return factOverhead + indexedFactor*len(text) }

func (f *Fact) cost() int {
	if f.Status == Deleted {
		return rowOverhead
	}
	return textCost(f.Text) + rowOverhead*max(len(f.Origins)-1, 0)/2
}

func (l *Ledger) charge(owner Owner, bytes int) {
	l.size += bytes
	l.sizeOf[owner] += bytes
}

// Size estimates the bytes that the ledger holds.
func (l *Ledger) Size() (size int) {
	l.copy.Read(func() { size = l.size + termOverhead*l.index.Terms() + l.vectorBytes })
	return size
}

// room leaves embeddings out, so that setting a model fills no workspace.
func (l *Ledger) room(owner Owner) int {
	room := MaxSize - l.size - termOverhead*l.index.Terms()
	if owner.isEndUser() {
		return min(room, MaxUserSize-l.sizeOf[owner])
	}
	return room
}

// costOf estimates what facts would take. It stops counting beyond the limit.
func costOf(given []Given, limit int) (cost int) {
	for _, g := range given {
		cost += textCost(g.Text)
	}
	seed, seen := maphash.MakeSeed(), map[uint64]struct{}{}
	for _, g := range given {
		if cost+termOverhead*len(seen) > limit {
			break
		}
		for _, word := range words.Split(g.Text) {
			seen[maphash.String(seed, word.Plain)] = struct{}{}
		}
	}
	return cost + termOverhead*len(seen)
}
