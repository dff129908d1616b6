package history

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math/bits"
)

// Spoken yields the messages that identify a history. It skips system and developer
// messages, because clients change those during a run.
func (h *History) Spoken() iter.Seq2[int, *Message] {
	return func(yield func(int, *Message) bool) {
		for i, m := range h.Messages {
			if m.Role != Operator && !yield(i, m) {
				return
			}
		}
	}
}

// Chain returns a hash for each point at which a request could have ended. Element n
// covers the [History.Spoken] messages of the head and the first n units. The caller
// must not change the slice.
func (h *History) Chain() []Sum { return h.chain()[:len(h.Units)+1] }

func (h *History) sumPoints() []Sum {
	chain := make([]Sum, len(h.Units)+1)
	running := sha256.New()
	point := 0
	for i, m := range h.Spoken() {
		if point < len(h.Units) && i == h.Units[point].Start {
			running.Sum(chain[point][:0])
			point++
		}
		running.Write(m.Sum[:])
	}
	running.Sum(chain[point][:0])
	return chain
}

// Fingerprints returns a short hash for each beginning of the history. Element n
// covers the [History.Spoken] messages among the first n. Fingerprints tell branches
// apart cheaply, but they can be forged, so they must never decide who is shown stored
// text.
func (h *History) Fingerprints() []uint64 {
	prints := make([]uint64, len(h.Messages)+1)
	for i, m := range h.Messages {
		prints[i+1] = prints[i]
		if m.Role != Operator {
			prints[i+1] = bits.RotateLeft64(prints[i], 27)*0x9e3779b97f4a7c15 + binary.LittleEndian.Uint64(m.Sum[:])
		}
	}
	return prints
}
