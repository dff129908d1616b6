package tokens

import (
	"slices"
	"sync"
)

const (
	// mergeWindow bounds the memory that a long piece needs.
	mergeWindow = 2048
	noPair      = uint64(noRank) << 32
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
	if count, ok := m.mergeInWindows(v, piece, mergeWindow); ok {
		return count
	}
	return new(merger).merge(v, piece) // too large to keep in the pool
}

// mergeInWindows counts a piece one window at a time, starting each window at a
// token that lay well inside the last one.
//
// A row of tokens is the encoding of its text exactly when each two neighbours
// are the encoding of theirs. So checking the two tokens at each seam proves
// the count. If a seam fails, ok is false.
func (m *merger) mergeInWindows(v *vocabulary, piece string, window int) (count int, ok bool) {
	var merged string // what m holds; a run of one character repeats it
	var parts int
	var seam merger
	lastToken := 0
	for start := 0; ; {
		text := piece[start:min(start+window, len(piece))]
		if text != merged {
			merged, parts = text, m.merge(v, text)
		}
		if start > 0 {
			both := piece[lastToken : start+int(m.next[0])]
			if seam.merge(v, both) != 2 || int(seam.next[0]) != start-lastToken {
				return 0, false
			}
		}
		if start+len(text) == len(piece) {
			return count + parts, true
		}
		kept := 0
		for kept < window-window/8 {
			lastToken, kept = start+kept, int(m.next[kept])
			count++
		}
		start += kept
	}
}

// merge returns the tokens in text, which is not empty, and leaves them in next.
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
