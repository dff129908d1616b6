package cache

import (
	"sync"
	"unsafe"

	"winnow/cache/internal/chain"
	"winnow/internal/base/bounded"
	"winnow/internal/store"
)

const (
	// knownBytes holds about 1,000 conversations of 200 messages.
	knownBytes = 8 << 20
	// knownBranches is the most that are remembered of one conversation.
	knownBranches = 256
	// A history that lacks no more than this many messages of another serves as
	// a parent in its place.
	nearlyAll = 4
)

// knownLists remembers histories that were stored, so that the next one can be
// sent as a change. It is only a hint: the store checks that a parent exists.
type knownLists struct {
	adding   sync.Mutex
	branches *bounded.Cache[[digestSize]byte, []*chain.List] // most recent first; replaced, never changed
}

func newKnownLists() *knownLists {
	return &knownLists{branches: bounded.New[[digestSize]byte, []*chain.List](knownBytes)}
}

// closest returns the known history that has most in common with target, or nil.
func (k *knownLists) closest(ref store.Ref, target *chain.List) *chain.List {
	branches, _ := k.branches.Get([digestSize]byte(conversationDigest(ref)))
	var best *chain.List
	most := -1
	for _, branch := range branches {
		if count := shared(branch, target); count > most {
			best, most = branch, count
		}
	}
	return best
}

func shared(a, b *chain.List) (count int) {
	for i := range min(len(a.Entries), len(b.Entries)) {
		if a.Entries[i].Meaning == b.Entries[i].Meaning {
			count++
		}
	}
	return count
}

// add remembers a stored history in place of those that it makes needless.
func (k *knownLists) add(ref store.Ref, stored *chain.List) {
	key := [digestSize]byte(conversationDigest(ref))
	k.adding.Lock()
	defer k.adding.Unlock()
	earlier, _ := k.branches.Get(key)
	kept, size := []*chain.List{stored}, sizeOf(stored)
	for _, branch := range earlier {
		if len(kept) == knownBranches || size+sizeOf(branch) > knownBytes/4 {
			break
		}
		if len(branch.Entries)-shared(branch, stored) > nearlyAll && !stored.Extends(branch) {
			kept, size = append(kept, branch), size+sizeOf(branch)
		}
	}
	k.branches.Put(key, kept, size)
}

func sizeOf(list *chain.List) int {
	return int(unsafe.Sizeof(*list)) + len(list.Entries)*int(unsafe.Sizeof(chain.Entry{}))
}

func (k *knownLists) forget(ref store.Ref) {
	k.branches.Put([digestSize]byte(conversationDigest(ref)), nil, 0)
}
