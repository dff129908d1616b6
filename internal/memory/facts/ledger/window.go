package ledger

import (
	"context"
	"errors"
	"slices"

	"winnow/internal/store"
)

const (
	// WindowTurns is the size of a full window, its overlap included.
	WindowTurns = 20
	// Overlap is how many turns a window shares with the one before.
	Overlap = 4
	// maxWindowBytes ends a window of long turns early: about 6,000 tokens.
	maxWindowBytes = 24_000
)

// ErrStale means that a window was written by someone else, or that something
// which its writer read has changed since.
var ErrStale = errors.New("the window is out of date")

// A Window is the turns that a model reads at once.
type Window struct {
	Conversation string
	Overlap      []Turn // already written; they explain what follows
	New          []Turn
	Full         bool
}

// NextWindow returns the oldest pending turns; there may be none.
func (l *Ledger) NextWindow(conversation string, size int) Window {
	w := Window{Conversation: conversation}
	var waiting []Turn
	l.copy.Read(func() { w.Overlap, waiting = l.turnsAt(conversation, overlapping), l.turnsAt(conversation, pending) })
	w.Overlap = w.Overlap[max(len(w.Overlap)-size*Overlap/WindowTurns, 0):]
	bytes := 0
	for _, turn := range w.Overlap {
		bytes += len(turn.Text)
	}
	for _, turn := range waiting {
		w.New = append(w.New, turn)
		bytes += len(turn.Text)
		if w.Full = len(w.Overlap)+len(w.New) >= size || bytes >= maxWindowBytes*size/WindowTurns; w.Full {
			break
		}
	}
	return w
}

// A Draft is a fact as a model wrote it.
type Draft struct {
	Text, Date         string
	Keywords, Entities []string
	Sources            []Turn   // at least one, in order
	Merges, Replaces   []string // the IDs of facts that the model was shown
}

// Commit adds a window's facts and marks its turns as done, or gives
// [ErrStale]. Shown is the facts that the model saw. It returns how many it added.
func (l *Ledger) Commit(ctx context.Context, w Window, shown []*Fact, drafts []Draft) (int, error) {
	stale := func() bool {
		return slices.ContainsFunc(shown, func(f *Fact) bool { return l.overtaken(f.ID, drafts) })
	}
	return l.closeWindow(ctx, w, stale, func(e *edit) (added int) {
		said := map[string]bool{}
		for _, draft := range drafts {
			if key := digest(draft.Text); !said[key] && e.addDraft(w.Conversation, draft) {
				said[key] = true
				added++
			}
		}
		return added
	})
}

// overtaken reports whether a fact that the model saw has since been deleted, or
// superseded while the drafts merge it too.
func (l *Ledger) overtaken(id string, drafts []Draft) bool {
	fact := l.facts[id]
	return fact == nil || fact.Status == Deleted ||
		fact.Status == Superseded && slices.ContainsFunc(drafts, func(d Draft) bool { return slices.Contains(d.Merges, id) })
}

// CommitVerbatim is like Commit, for a window that no model could read.
func (l *Ledger) CommitVerbatim(ctx context.Context, w Window) (int, error) {
	return l.closeWindow(ctx, w, func() bool { return false }, func(e *edit) (added int) {
		for _, turn := range w.New {
			added += e.addVerbatim(w.Conversation, l.ownerOf(w.Conversation), turn)
		}
		return added
	})
}

func (l *Ledger) closeWindow(ctx context.Context, w Window, stale func() bool, add func(*edit) int) (added int, err error) {
	left := func(wanted stage) func(Turn) bool {
		return func(turn Turn) bool { return l.stage(w.Conversation, turn.Key) != wanted }
	}
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		if slices.ContainsFunc(w.New, left(pending)) || slices.ContainsFunc(w.Overlap, left(overlapping)) || stale() {
			return nil, ErrStale
		}
		e := l.edit()
		added = add(e)
		read := slices.Concat(l.turnsAt(w.Conversation, overlapping), w.New)
		more := len(l.turnsAt(w.Conversation, pending)) > len(w.New)
		for i, turn := range read {
			if more && i >= len(read)-Overlap {
				e.setTurn(w.Conversation, turn, overlapping)
			} else {
				e.setTurn(w.Conversation, turn, done)
			}
		}
		return e.rows, nil
	})
	if err != nil {
		return 0, err
	}
	return added, nil
}
