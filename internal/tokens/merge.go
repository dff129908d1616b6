package tokens

import (
	"slices"
	"sync"
)

const (
	// maxPiece bounds the memory for merging. It is a multiple of every character's size.
	maxPiece = 24 << 10
	noPair   = uint64(noRank) << 32
)

// A merger is the working memory of byte-pair merging: while two neighbouring
// parts join to make a token, join the pair of the lowest rank, leftmost first.
type merger struct {
	// A part is named by the offset where it starts.
	next, previous []int32
	// A tournament over the pairs, so that finding the best one takes log n
	// steps. A pair is its rank, then its left part; the winner is at index 1.
	tree []uint64
}

var mergers = sync.Pool{New: func() any { return new(merger) }}

// count returns the tokens in one piece.
func (v *vocabulary) count(piece string) int {
	if v.rank(piece) != noRank {
		return 1
	}
	m := mergers.Get().(*merger)
	defer mergers.Put(m)
	return m.merge(v, piece)
}

// merge returns the tokens in text, which is not empty.
func (m *merger) merge(v *vocabulary, text string) (parts int) {
	size := int32(len(text))
	m.reset(v, text)
	pairAt := func(left int32) uint64 {
		right := m.next[left]
		if right == size {
			return noPair
		}
		return uint64(v.rank(text[left:m.next[right]]))<<32 | uint64(left)
	}
	for parts = len(text); m.tree[1] < noPair; parts-- {
		left := int32(uint32(m.tree[1]))
		right := m.next[left]
		m.next[left] = m.next[right]
		m.previous[m.next[left]] = left

		m.set(right, noPair)
		m.set(left, pairAt(left))
		if left > 0 {
			m.set(m.previous[left], pairAt(m.previous[left]))
		}
	}
	return parts
}

// reset makes each byte of text a part.
func (m *merger) reset(v *vocabulary, text string) {
	size := len(text)
	m.next = slices.Grow(m.next[:0], size)[:size]
	m.previous = slices.Grow(m.previous[:0], size+1)[:size+1]
	m.tree = slices.Grow(m.tree[:0], 2*size)[:2*size]
	for i := range size {
		m.next[i], m.previous[i+1] = int32(i+1), int32(i)
	}
	for i := range size - 1 {
		m.tree[size+i] = uint64(v.pairs[pairIndex(text[i:])])<<32 | uint64(i)
	}
	m.tree[2*size-1] = noPair
	for i := size - 1; i > 0; i-- {
		m.tree[i] = min(m.tree[2*i], m.tree[2*i+1])
	}
}

// set replaces the pair that starts at a part.
func (m *merger) set(part int32, pair uint64) {
	tree := m.tree
	i := len(m.next) + int(part)
	for tree[i] = pair; i > 1; tree[i] = pair {
		pair = min(pair, tree[i^1])
		i /= 2
	}
}
