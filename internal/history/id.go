package history

import (
	"encoding/hex"
)

// IDMark begins every id.
const IDMark = "§"

const idDigits = 8

// ID returns the id by which the model can recall message i, such as "§1a2b3c4d".
// Later messages never change it.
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
