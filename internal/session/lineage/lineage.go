// Package lineage tells apart conversations that begin alike and carry no id.
//
// Conversations with the same opening form a family. A family is a tree, whose points
// are the histories that requests have had. A request belongs to the conversation
// whose latest request it repeats, edits or continues. Any other request begins a new
// conversation.
//
// The tree is stored as notes that hold only hashes. They are kept apart from the
// conversations, so deleting one conversation does not rename another.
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
	// The first conversation of a family has the empty branch, so its name is the
	// family's.
	firstBranch = ""
	branchMark  = "-"
)

// A Tree is safe for concurrent use.
type Tree struct {
	notes     store.Store
	retention time.Duration

	mu     sync.Mutex // makes each decision one step
	recent *bounded.Cache[address, note]
}

// New returns a tree on a store whose notes expire after retention.
func New(notes store.Store, retention time.Duration) *Tree {
	return &Tree{notes: notes, retention: retention, recent: bounded.New[address, note](memoryBytes)}
}

// Place returns the branch of a history, which is the suffix that its conversation
// adds to the family's name. It also returns the notes that store this decision. The
// branch is usable even with an error. alone says that no other replica shares the
// store.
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

// goesOnFromMemory reports whether the request continues one that was new to this
// process, and is still its conversation's latest. Only another replica could then have
// stored anything that changes the decision.
func (s *search) goesOnFromMemory() bool {
	parent := s.get(s.path.parent())
	return parent.Requested && parent.Version == 1 && s.get(tipKey(parent.Branch)).End == s.path.parent()
}

// fetch reads what decide will ask for. Most requests go on from the one before,
// so the rest of the path is read only if that is unknown.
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

// nearest returns the note of the last point on the path that has one.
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
	// A history may be first seen when it is already long. Its parent and its opening
	// then get notes too, so that its edits and its siblings can find it.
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
	// A repeat may come from a second sender only if the request before it was repeated
	// too, or was never seen.
	own.Shared = own.Shared || parent.Shared || !parent.Requested
	own.Requested = true
	s.put(s.path.end(), own)

	tip := s.get(tipKey(own.Branch))
	switch {
	case !tip.exists(), tip.End == s.path.end(), s.edits(tip, parent):
		s.moveTip(own.Branch)
		return own.Branch
	case own.Shared:
		// Senders that repeat another conversation's steps share one branch until their
		// histories differ.
		return branchMark + hash("followers", own.Branch)
	default:
		return branchMark + hash("rewound", s.path.end())
	}
}

// inherit returns the branch of a history that is new.
func (s *search) inherit(parent note) string {
	nearest, known := s.nearest()
	// If the store failed, the family may have other conversations. A longer history
	// then gets a branch of its own below, so that it is not mixed with theirs.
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
	// The model's turn in that request still identifies the conversation.
	anchor := s.get(s.path.parentAnchor)
	if !parent.Requested && anchor.exists() && !anchor.Shared && s.get(tipKey(anchor.Branch)).Anchor == s.path.parentAnchor {
		return anchor.Branch
	}
	return branchMark + s.path.end()
}

// edits reports whether the history differs from a conversation's latest only in what
// follows the model's last turn. That turn must have answered a request of one sender.
// Otherwise it may be an example with which an app begins everyone's chat.
func (s *search) edits(tip, parent note) bool {
	return s.path.stem != "" && tip.Stem == s.path.stem && parent.Requested && !parent.Shared
}

func (s *search) moveTip(branch string) {
	s.put(tipKey(branch), note{End: s.path.end(), Stem: s.path.stem, Anchor: s.path.anchor})
}
