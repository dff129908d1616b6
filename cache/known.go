package cache

import (
	"container/list"
	"slices"
	"sync"
	"unsafe"

	"winnow/internal/store"
	"winnow/internal/store/chain"
)

const (
	// knownBytes holds about 4,000 conversations of 200 messages.
	knownBytes = 32 << 20
	// knownBranches is how many branches of a conversation are remembered.
	knownBranches = 16
)

// knownLists remembers histories that were stored, so that the next one can be
// sent as a change. It is only a hint: the store checks that a parent exists.
type knownLists struct {
	limit int

	mu      sync.Mutex // guards the rest
	size    int
	recency list.List // of *knownConversation, most recent first
	byKey   map[[digestSize]byte]*list.Element
}

type knownConversation struct {
	key      [digestSize]byte
	branches []*chain.List // most recent first; replaced, never changed
}

func (c *knownConversation) size() int {
	const overhead = 160
	size := overhead
	for _, branch := range c.branches {
		size += overhead + len(branch.Entries)*int(unsafe.Sizeof(chain.Entry{}))
	}
	return size
}

func newKnownLists(limit int) *knownLists {
	return &knownLists{limit: limit, byKey: map[[digestSize]byte]*list.Element{}}
}

// closest returns the known history that has most in common with target, or nil.
func (k *knownLists) closest(ref store.Ref, target *chain.List) *chain.List {
	key := [digestSize]byte(conversationDigest(ref))
	var branches []*chain.List
	k.mu.Lock()
	if element := k.byKey[key]; element != nil {
		branches = element.Value.(*knownConversation).branches
	}
	k.mu.Unlock()
	return closest(branches, target)
}

func closest(branches []*chain.List, target *chain.List) *chain.List {
	var best *chain.List
	most := -1
	for _, branch := range branches {
		shared := 0
		for i := range min(len(branch.Entries), len(target.Entries)) {
			if branch.Entries[i].Sum == target.Entries[i].Sum {
				shared++
			}
		}
		if shared > most {
			best, most = branch, shared
		}
	}
	return best
}

// add remembers a stored history in place of those that it extends.
func (k *knownLists) add(ref store.Ref, stored *chain.List) {
	added := &knownConversation{key: [digestSize]byte(conversationDigest(ref)), branches: []*chain.List{stored}}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, branch := range k.take(added.key) {
		if len(added.branches) < knownBranches && !stored.Extends(branch) {
			added.branches = append(added.branches, branch)
		}
	}
	for len(added.branches) > 1 && added.size() > k.limit/4 {
		added.branches = slices.Delete(added.branches, len(added.branches)-1, len(added.branches))
	}
	k.byKey[added.key] = k.recency.PushFront(added)
	k.size += added.size()
	for k.size > k.limit {
		k.take(k.recency.Back().Value.(*knownConversation).key)
	}
}

func (k *knownLists) forget(ref store.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.take([digestSize]byte(conversationDigest(ref)))
}

func (k *knownLists) take(key [digestSize]byte) []*chain.List {
	element := k.byKey[key]
	if element == nil {
		return nil
	}
	taken := k.recency.Remove(element).(*knownConversation)
	delete(k.byKey, key)
	k.size -= taken.size()
	return taken.branches
}
