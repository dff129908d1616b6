// Package lineage tells apart conversations that begin alike and carry no id.
//
// A conversation's opening is the messages before the model's first turn. Conversations
// that begin alike form a family. The caller chooses the family: the proxy groups the
// requests that have the same prompt_cache_key and the same user messages in their
// opening.
//
// A family is a tree: each point of the tree is a history that some request has had, and
// each conversation is a branch. A request belongs to a conversation if it repeats, edits
// or continues that conversation's latest request. Any other request begins a new
// conversation. Several senders, such as two customers of one app, may send identical
// requests until their histories diverge.
//
// The tree is kept in the store as notes (small values under a key) that hold only
// hashes. The notes are kept apart from the conversations, so deleting one conversation
// does not rename another.
package lineage

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/store"
)

const (
	// readTimeout limits the delay that a slow store adds to a request.
	readTimeout = 150 * time.Millisecond
	memoryBytes = 16 << 20
	// A conversation's name is its family's name followed by a suffix that identifies its
	// branch. For a family's first conversation, the suffix is empty.
	firstBranch = ""
	branchMark  = "-"
)

// A Tree is safe for concurrent use.
type Tree struct {
	notes     store.Store
	retention time.Duration

	// mu lets only one request at a time decide on its branch and change the tree.
	mu     sync.Mutex
	recent *bounded.Cache[address, note]
}

// New returns a tree on a store whose notes expire after retention.
func New(notes store.Store, retention time.Duration) *Tree {
	return &Tree{notes: notes, retention: retention, recent: bounded.New[address, note](memoryBytes)}
}

// Place finds the branch of a history, and returns the branch as a string. A
// conversation's name is its family's name followed by that string. Place also returns
// notes, which the caller must store so that later requests find the same branch. The
// branch is usable even if Place returns an error. The argument "alone" is true if no
// other replica shares the store.
func (t *Tree) Place(ctx context.Context, family store.Ref, h *history.History, alone bool) (string, []store.Note, error) {
	s := &search{tree: t, family: family, path: pathOf(h, 2), now: time.Now(), stored: map[string]note{}, asked: map[question]bool{}}
	if !alone || !s.goesOnFromMemory() {
		s.path = pathOf(h, maxPoints)
		s.fetch(ctx)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	branch := s.decide()
	return branch, s.changedNotes(), s.err
}

// Family returns a conversation's name without its branch.
func Family(name string) string {
	family, _, _ := strings.Cut(name, branchMark)
	return family
}

// goesOnFromMemory reports whether this process's memory is enough to find the request's
// branch, provided that no other replica shares the store. Memory is enough if the
// previous request's note has been written only once, and the previous request is still
// the latest in its conversation.
func (s *search) goesOnFromMemory() bool {
	parent := s.get(s.path.parent())
	return parent.Requested && parent.Version == 1 && s.get(tipKey(parent.Branch)).End == s.path.parent()
}

// fetch reads from the store the notes that [search.decide] will need. Most requests
// continue the previous request, so fetch looks for that request first. It reads the
// rest of the path only if the previous request is not found.
func (s *search) fetch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s.read(ctx, 0, s.path.end(), s.path.parent(), s.path.anchor, tipKey(firstBranch))
	if !s.get(s.path.parent()).Requested {
		all := append(slices.Clone(s.path.points), s.path.anchor, s.path.parentAnchor, tipKey(firstBranch))
		s.read(ctx, 0, all...)
		s.read(ctx, 1, all...)
	}
	nearest, _ := s.nearest()
	tips := []string{tipKey(nearest.Branch)}
	if !s.get(s.path.parent()).Requested {
		tips = append(tips, tipKey(s.get(s.path.parentAnchor).Branch))
	}
	for age := range generations {
		s.read(ctx, age, tips...)
	}
}

// nearest returns the note of the newest point on the path that has a note.
func (s *search) nearest() (note, bool) {
	for _, point := range slices.Backward(s.path.points) {
		if found := s.get(point); found.exists() {
			return found, true
		}
	}
	return note{}, false
}

func (s *search) decide() string {
	own, parent := s.get(s.path.end()), s.get(s.path.parent())
	if own.exists() {
		return s.repeat(own, parent)
	}
	branch := s.inherit(parent)
	s.put(s.path.end(), note{Branch: branch, Requested: true})
	// A history may already be long when winnow first sees it. Two more points then get
	// notes: the opening, and the point one turn before the history's end. Through those
	// notes, a later request that edits this history, or that begins the same way, can
	// find this branch.
	for _, point := range []string{s.path.parent(), s.path.points[0]} {
		if !s.get(point).exists() {
			s.put(point, note{Branch: branch})
		}
	}
	anchor := s.get(s.path.anchor)
	s.put(s.path.anchor, note{Branch: branch, Shared: anchor.Shared || anchor.exists() && anchor.Branch != branch})
	s.moveTip(branch)
	return branch
}

// repeat places a history that has been seen before.
func (s *search) repeat(own, parent note) string {
	// A repeated history is either a retry by the same sender, or comes from a second sender.
	// The point is marked Shared if a second sender is possible. A second sender would also
	// have sent the parent request, whose history is one turn shorter. So if winnow saw the
	// parent request from only one sender, this request is taken for a retry. If the parent
	// request is marked Shared, or winnow never saw it, a second sender is possible.
	own.Shared = own.Shared || parent.Shared || !parent.Requested
	own.Requested = true
	s.put(s.path.end(), own)

	tip := s.get(tipKey(own.Branch))
	switch {
	case !tip.exists(), tip.End == s.path.end(), s.edits(tip, parent):
		s.moveTip(own.Branch)
		return own.Branch
	case own.Shared:
		// This sender may be a second customer who has so far said the same as the first.
		// All such senders get the same extra branch, because winnow cannot tell them apart
		// until their histories differ from each other.
		return branchMark + hash("followers", own.Branch)
	default:
		return branchMark + hash("rewound", s.path.end())
	}
}

// inherit returns the branch of a history that is new.
func (s *search) inherit(parent note) string {
	nearest, known := s.nearest()
	// If no point of the path is known, the request normally begins the family's first
	// conversation. But if the store failed, the family may have conversations that winnow
	// could not see. In that case, only a history with no turn of the model gets the first
	// branch. Any other history gets a new branch at the end of this function, so that it
	// is not mixed with the unseen conversations.
	if !known && (s.err == nil || len(s.path.points) == 1) {
		return firstBranch
	}
	tip := s.get(tipKey(nearest.Branch))
	if slices.Contains(s.path.points, tip.End) {
		return nearest.Branch
	}
	if s.edits(tip, parent) {
		return nearest.Branch
	}
	// Some agents rewrite their earlier messages, so the previous request is not found.
	// The model's last turn in that request (its anchor) still identifies the
	// conversation.
	anchor := s.get(s.path.parentAnchor)
	if !parent.Requested && anchor.exists() && !anchor.Shared && s.get(tipKey(anchor.Branch)).Anchor == s.path.parentAnchor {
		return anchor.Branch
	}
	return branchMark + s.path.end()
}

// The method "edits" reports whether the history is an edit of a conversation's latest
// request. For example, the latest request was [question 1, answer 1, question 2], and
// this history has a different question 2. Only the messages after the model's last turn
// may differ.
//
// winnow must also have seen the earlier request [question 1], and from only one sender.
// Otherwise answer 1 could be a fixed example with which an app begins everyone's chat.
func (s *search) edits(tip, parent note) bool {
	return s.path.stem != "" && tip.Stem == s.path.stem && parent.Requested && !parent.Shared
}

func (s *search) moveTip(branch string) {
	s.put(tipKey(branch), note{End: s.path.end(), Stem: s.path.stem, Anchor: s.path.anchor})
}
