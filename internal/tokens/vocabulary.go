package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	rankBits = 18
	noRank   = 1<<rankBits - 1 // above every rank, so it never wins a merge
	slotBits = 19
)

// A vocabulary finds a token's rank by its bytes. Unlike a map it gives the
// garbage collector nothing to scan. It never changes after loading.
type vocabulary struct {
	text    string   // every token, in order of rank
	offsets []uint32 // token r is text[offsets[r]:offsets[r+1]]
	longest int

	slots [1 << slotBits]uint32 // open addressing: part of the hash, then the rank; 0 is free
	pairs [1 << 16]uint32       // the ranks of two-byte tokens, where every merge starts
}

// loadVocabulary reads an embedded file that has a line for each rank, in
// order: the token in base64, a space and the rank.
func loadVocabulary(name string) (*vocabulary, error) {
	file, err := assets.Assets.ReadFile(name + ".tiktoken")
	if err != nil {
		return nil, err
	}
	v := &vocabulary{offsets: make([]uint32, 1, bytes.Count(file, []byte("\n"))+1)}
	text := make([]byte, 0, len(file)/2)
	for line := range bytes.Lines(file) {
		token, number, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		rank, err := strconv.Atoi(string(number))
		if err != nil || rank != len(v.offsets)-1 || rank >= noRank {
			return nil, fmt.Errorf("loading %s: unexpected rank in %q", name, line)
		}
		if text, err = base64.StdEncoding.AppendDecode(text, token); err != nil {
			return nil, fmt.Errorf("loading %s: %w", name, err)
		}
		v.offsets = append(v.offsets, uint32(len(text)))
	}
	v.text = string(text)
	v.index()
	return v, nil
}

func (v *vocabulary) index() {
	for i := range v.pairs {
		v.pairs[i] = noRank
	}
	for rank := range uint32(len(v.offsets) - 1) {
		token := v.token(rank)
		v.longest = max(v.longest, len(token))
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
	if len(text) > v.longest {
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
