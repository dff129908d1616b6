package tokens

import "sync/atomic"

// A memo remembers the counts of short pieces, which most pieces are. Unlike
// the vocabulary it fits in the processor's cache. A slot is a single word, so
// it needs no lock: the piece's bytes, then its length, then its count.
type memo [1 << memoBits]atomic.Uint64

const (
	memoBits      = 15
	memoMaxPiece  = 7
	memoCountMask = 0xf
)

// memoKey packs the first size bytes of text.
func memoKey(text string, size int) uint64 {
	return firstWord(text)<<((64-8*size)&63) | uint64(size)<<4
}

func (m *memo) slot(key uint64) *atomic.Uint64 { return &m[mix(key)>>(64-memoBits)] }

func (m *memo) get(key uint64) (count int, ok bool) {
	slot := m.slot(key).Load()
	return int(slot & memoCountMask), slot&^memoCountMask == key
}

func (m *memo) put(key uint64, count int) { m.slot(key).Store(key | uint64(count)) }

// repeats remembers the longer pieces of one text, such as its identifiers.
type repeats [256]struct {
	piece string
	count int
}

// count cuts a piece that is longer than maxPiece, which may add a token for each cut.
func (r *repeats) count(v *vocabulary, piece string) (total int) {
	for piece != "" {
		part := piece[:min(len(piece), maxPiece)]
		slot, _ := locate(part)
		entry := &r[int(slot)%len(r)]
		if entry.piece != part {
			entry.piece, entry.count = part, v.count(part)
		}
		total, piece = total+entry.count, piece[len(part):]
	}
	return total
}

// firstWord returns up to eight bytes of text, the first byte lowest.
func firstWord(text string) (word uint64) {
	if len(text) >= 8 { // compiles to one load
		return uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	}
	for i := len(text) - 1; i >= 0; i-- {
		word = word<<8 | uint64(text[i])
	}
	return word
}

// mix makes the high bits of a word depend on all of its bits.
func mix(word uint64) uint64 { return (word ^ word>>32) * 0x9e3779b97f4a7c15 }
