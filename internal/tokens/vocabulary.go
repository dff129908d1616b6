package tokens

import (
	"bytes"
	"encoding/base64"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	rankBits = 18
	noRank   = 1<<rankBits - 1 // above every rank, so it never wins a merge
	slotBits = 19

	longestToken = 128 // bytes, in either encoding
)

// A vocabulary finds a token's rank by its bytes. Unlike a map it gives the
// garbage collector nothing to scan. It never changes after loading.
type vocabulary struct {
	text    string   // every token, in order of rank
	offsets []uint32 // token r is text[offsets[r]:offsets[r+1]]

	slots [1 << slotBits]uint32 // open addressing: part of the hash, then the rank; 0 is free
	pairs [1 << 16]uint32       // the ranks of two-byte tokens, where every merge starts
}

// loadVocabulary reads the file that tiktoken-go would.
// It has a line for each rank, in order: the token in base64, a space and the rank.
func loadVocabulary() *vocabulary {
	v := &vocabulary{offsets: []uint32{0}}
	var text []byte
	for line := range bytes.Lines(embedded(assets.Assets.ReadFile("o200k_base.tiktoken"))) {
		token, _, _ := bytes.Cut(line, []byte(" "))
		text = embedded(base64.StdEncoding.AppendDecode(text, token))
		v.offsets = append(v.offsets, uint32(len(text)))
	}
	v.text = string(text)
	v.index()
	return v
}

func (v *vocabulary) index() {
	for i := range v.pairs {
		v.pairs[i] = noRank
	}
	for rank := range uint32(len(v.offsets) - 1) {
		token := v.token(rank)
		if len(token) == 2 {
			v.pairs[pairIndex(token)] = rank
		}
		slot, tag := locate(token)
		for v.slots[slot] != 0 {
			slot = (slot + 1) % (1 << slotBits)
		}
		v.slots[slot] = tag | rank
	}
}

func (v *vocabulary) token(rank uint32) string { return v.text[v.offsets[rank]:v.offsets[rank+1]] }

// rank returns noRank if text is not a token.
func (v *vocabulary) rank(text string) uint32 {
	if len(text) > longestToken {
		return noRank
	}
	for slot, tag := locate(text); v.slots[slot] != 0; slot = (slot + 1) % (1 << slotBits) {
		if rank := v.slots[slot] ^ tag; rank < noRank && v.token(rank) == text {
			return rank
		}
	}
	return noRank
}

// locate hashes text to its first slot and to a tag that is never zero.
func locate(text string) (slot, tag uint32) {
	hash := uint64(len(text))
	for ; len(text) > 8; text = text[8:] {
		hash = mix(hash ^ firstWord(text))
	}
	hash = mix(mix(hash) ^ firstWord(text))
	return uint32(hash >> (64 - slotBits)), (uint32(hash>>32) | 1<<(31-rankBits)) << rankBits
}

func pairIndex(text string) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }
