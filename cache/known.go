package cache

import (
	"sync"
	"unsafe"

	"winnow/cache/internal/chain"
	"winnow/internal/base/bounded"
	"winnow/internal/store"
)

const (
	// knownBytes holds about 700 conversations of 200 messages.
	knownBytes = 16 << 20
	// knownBranches is the most that are remembered of one conversation.
	knownBranches = 256
	// A remembered history is forgotten in favour of a newer one that has all but
	// nearlyAll of its messages, since the newer one is almost as good a parent.
	nearlyAll = 4
)

// A branch is a stored history, with the list of pieces of the latest step that was
// saved for it or for one of its ancestors. Either may be nil.
type branch struct{ history, pieces *chain.List }

func (b branch) size() int {
	entries := len(b.history.Entries)
	if b.pieces != nil {
		entries += len(b.pieces.Entries)
	}
	return 2*int(unsafe.Sizeof(chain.List{})) + entries*int(unsafe.Sizeof(chain.Entry{}))
}

// knownLists remembers what was stored, so that the next history and step can
// be sent as changes. It is only a hint: the store checks that a parent exists.
type knownLists struct {
	adding   sync.Mutex
	branches *bounded.Cache[store.Ref, []branch] // most recent first; replaced, never changed
}

func newKnownLists() *knownLists {
	return &knownLists{branches: bounded.New[store.Ref, []branch](knownBytes)}
}

// closest returns the known branch that has most in common with a history.
func (k *knownLists) closest(ref store.Ref, target *chain.List) (best branch) {
	branches, _ := k.branches.Get(ref)
	most := -1
	for _, b := range branches {
		if count := shared(b.history, target); count > most {
			best, most = b, count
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

// add remembers a branch, and forgets the branches that it extends or nearly contains.
func (k *knownLists) add(ref store.Ref, stored branch) {
	k.adding.Lock()
	defer k.adding.Unlock()
	earlier, _ := k.branches.Get(ref)
	kept, size := []branch{stored}, stored.size()+len(ref.Tenant)+len(ref.Conversation)
	for _, b := range earlier {
		if len(kept) == knownBranches || size+b.size() > knownBytes/4 {
			break
		}
		if len(b.history.Entries)-shared(b.history, stored.history) > nearlyAll && !stored.history.Extends(b.history) {
			kept, size = append(kept, b), size+b.size()
		}
	}
	k.branches.Put(ref, kept, size)
}

func (k *knownLists) forget(ref store.Ref) { k.branches.Remove(ref) }
