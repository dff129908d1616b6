package history

import (
	"cmp"
	"encoding/hex"
	"unsafe"
)

// IDMark begins every id.
const IDMark = "§"

const idBytes = 4

// ID returns the id by which the model can recall message i, such as "§1a2b3c4d".
// Later messages never change it.
func (h *History) ID(i int) string {
	return IDMark + hex.EncodeToString(h.Messages[i].Sum[:cmp.Or(h.longIDs()[i], idBytes)])
}

// findLongIDs returns how many bytes of its sum each message's id shows, for the few
// messages whose usual id an earlier message has taken.
func findLongIDs(messages []*Message) map[int]int {
	long := map[int]int{}
	owners := make(map[string]*Message, len(messages))
	for i, m := range messages {
		for n := idBytes; ; n++ {
			id := unsafe.String(&m.Sum[0], n)
			if owner := owners[id]; owner == nil || owner.Sum == m.Sum {
				owners[id] = m
				break
			}
			long[i] = n + 1
		}
	}
	return long
}
