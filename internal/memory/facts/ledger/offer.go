package ledger

import (
	"cmp"
	"context"
	"slices"

	"winnow/internal/memory/replica"
	"winnow/internal/memory/secret"
	"winnow/internal/store"
)

// maxPending bounds the turns that wait in one conversation.
const maxPending = 1000

// A Route is what becomes of the turns that a ledger has not seen.
type Route int

// The routes.
const (
	ToModel  Route = iota // they wait for a window, if there is room
	Verbatim              // they become facts as they are
	Nowhere               // they are forgotten
)

// A Receipt is the outcome of an offer.
type Receipt struct {
	Written int  // facts
	Waiting bool // the conversation has pending turns
	Full    bool // and enough of them for a window
	NoRoom  bool // turns were left out, as the workspace or the end user is full
}

// Knows reports whether an offer of the turns would change nothing.
func (l *Ledger) Knows(conversation string, turns []Turn) (known bool) {
	l.copy.Read(func() {
		known = !slices.ContainsFunc(turns, func(turn Turn) bool { return !l.stage(conversation, turn.Key).stands() })
	})
	return known
}

// Offer takes the turns of a request, in order, without their secrets. It ignores
// those it has seen, and retracts those that the request has left behind. One
// without text is forgotten.
func (l *Ledger) Offer(ctx context.Context, conversation string, owner Owner, turns []Turn, route Route) (receipt Receipt, err error) {
	turns = placed(turns)
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		receipt = Receipt{}
		if l.namesUsers[owner] {
			return nil, nil
		}
		c := cmp.Or(l.conversations[conversation], newConversation(conversation))
		e := l.edit()
		if c.owner == "" {
			e.put(store.Row{Key: conversationPrefix + c.key, Value: append([]byte{replica.Format}, owner...)})
			e.put(mark(ownerPrefix, string(owner)))
		}
		receipt = e.offer(c, cmp.Or(c.owner, owner), turns, route)
		return e.rows, nil
	})
	if err != nil {
		return Receipt{}, err
	}
	window := l.NextWindow(conversation, WindowTurns)
	receipt.Waiting, receipt.Full = len(window.New) > 0, window.Full
	return receipt, nil
}

func (e *edit) offer(c *conversation, owner Owner, turns []Turn, route Route) (receipt Receipt) {
	l := e.l
	var again map[string]bool
	left := l.abandoned(c, turns)
	if len(left) > 0 {
		again = e.retract(c, left)
	}
	waiting, room, spent := len(l.turnsAt(c.key, pending)), l.room(owner), 0
	for i, turn := range turns {
		if at := c.stages[turn.Key]; at.stands() && !again[turn.Key] {
			if len(left) > 0 && c.after[turn.Key] != turn.After { // it was said on both branches
				moved := *cmp.Or(c.open[turn.Key], &turn)
				moved.After = turn.After
				e.setTurn(c.key, moved, at)
			}
			continue
		}
		spent += textCost(turn.Text)
		if spent > min(room, maxOffered) {
			receipt.NoRoom = spent > room
			break
		}
		turn.Text = secret.Remove(turn.Text)
		switch {
		// A client that trims or forks its history resends it under another name.
		case route == Nowhere, turn.Text == "", turn.Resent && l.forgotten[turn.Key], l.anyDeleted(turn.Echoes):
			e.setTurn(c.key, turn, forgotten)
		case route == Verbatim || waiting >= maxPending:
			receipt.Written += e.addVerbatim(c.key, owner, turn)
			e.setTurn(c.key, turn, done)
		default:
			if waiting == 0 {
				e.reopen(c.key, turns[max(i-Overlap, 0):i])
			}
			e.setTurn(c.key, turn, pending)
			waiting++
		}
	}
	return receipt
}

// reopen brings back the turns before a pause, as the next window's overlap.
func (e *edit) reopen(conversation string, turns []Turn) {
	for _, turn := range turns {
		if e.l.stage(conversation, turn.Key) == done {
			turn.Text = secret.Remove(turn.Text)
			e.setTurn(conversation, turn, overlapping)
		}
	}
}

func (l *Ledger) anyDeleted(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return l.facts[id] != nil && l.facts[id].Status == Deleted })
}

// Withdraw drops a conversation's pending turns as if they had never been offered.
func (l *Ledger) Withdraw(ctx context.Context, conversation string) error {
	return l.copy.Update(ctx, func() ([]store.Row, error) {
		e := l.edit()
		for _, turn := range l.turnsAt(conversation, pending) {
			e.put(store.Row{Key: turnKey(conversation, turn.Key)})
		}
		for _, turn := range l.turnsAt(conversation, overlapping) {
			e.setTurn(conversation, turn, done)
		}
		return e.rows, nil
	})
}
