package cache

import (
	"sync"
	"unsafe"

	"winnow/cache/internal/chain"
	"winnow/internal/base/bounded"
	"winnow/internal/store"
)

const (
	// knownBytes limits the memory of [knownLists]. It is enough for about 700
	// conversations of 200 messages.
	knownBytes = 16 << 20
	// knownBranches is the most branches that are remembered for one conversation.
	knownBranches = 256
	// An earlier history is forgotten if a new history has nearly all of its messages, because
	// the new history is then almost as good a parent. The constant "nearlyAll" is how many of
	// the earlier messages may be missing from the new history.
	nearlyAll = 4
)

// A branch holds two stored lists that can serve as parents. The field "history" is the
// parent for the next history, and the field "pieces" is the parent for the next step's
// list of pieces.
//
// "pieces" comes from the latest step of this history. If this history has no step yet,
// "pieces" is carried over from the history's parent, and may be nil. "history" is
// never nil in a branch that [knownLists] remembers.
type branch struct{ history, pieces *chain.List }

func (b branch) size() int {
	entries := len(b.history.Entries)
	if b.pieces != nil {
		entries += len(b.pieces.Entries)
	}
	return 2*int(unsafe.Sizeof(chain.List{})) + entries*int(unsafe.Sizeof(chain.Entry{}))
}

// knownLists remembers the lists that this process has stored, so that the next history
// and step can be written as differences from those lists. The store may no longer hold
// a remembered list, so the backend checks at each write that the parent still exists.
type knownLists struct {
	adding sync.Mutex
	// Each slice has the most recent branch first. A slice is never changed:
	// [knownLists.add] replaces it with a new slice.
	branches *bounded.Cache[store.Ref, []branch]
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

// add remembers a newly stored branch. It forgets an earlier branch if the new history
// has all or nearly all of that branch's messages.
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
