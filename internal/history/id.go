package history

import (
	"crypto/sha256"
	"encoding/hex"
)

// IDMark begins every id.
const IDMark = "§"

const idDigits = 8

// ID returns the address of message i, mark included. Later messages never
// change it.
func (h *History) ID(i int) string { return h.ids()[i] }

func assignIDs(messages []*Message) []string {
	ids := make([]string, len(messages))
	owners := make(map[string]Sum, len(messages))
	for i, m := range messages {
		digits := hex.EncodeToString(m.Sum[:])
		for n := idDigits; ; n += 2 {
			if owner, taken := owners[digits[:n]]; !taken || owner == m.Sum {
				owners[digits[:n]] = m.Sum
				ids[i] = IDMark + digits[:n]
				break
			}
		}
	}
	return ids
}

// Chain returns one sum for each point at which a request could have ended:
// element n covers the head and the first n units. The operator's messages are
// left out, since clients change them mid-run.
func (h *History) Chain() []Sum {
	chain := make([]Sum, len(h.Units)+1)
	running := sha256.New()
	next := 0
	for units := range chain {
		for ; next < h.End(units); next++ {
			if m := h.Messages[next]; m.Role != Operator {
				running.Write(m.Sum[:])
			}
		}
		running.Sum(chain[units][:0])
	}
	return chain
}
