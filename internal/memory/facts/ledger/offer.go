package ledger

import (
	"context"
	"slices"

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
}

// Unseen returns the places of the turns that are new to the conversation.
func (l *Ledger) Unseen(conversation string, turns []Turn) (places []int) {
	l.copy.Read(func() {
		for i, turn := range turns {
			if l.stage(conversation, turn.Key) == "" {
				places = append(places, i)
			}
		}
	})
	return places
}

// Offer takes the turns of a request, in order, and ignores those it has seen.
// One without text is forgotten.
func (l *Ledger) Offer(ctx context.Context, conversation string, turns []Turn, route Route) (receipt Receipt, err error) {
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		e := l.edit()
		receipt = Receipt{}
		waiting := len(l.turnsAt(conversation, pending))
		for i, turn := range turns {
			switch {
			case l.stage(conversation, turn.Key) != "":
			// A client that trims or forks its history resends it under another name.
			case route == Nowhere, turn.Text == "", turn.Resent && l.forgotten[turn.Key], l.anyDeleted(turn.Echoes):
				e.setTurn(conversation, turn, forgotten)
			case route == Verbatim || waiting >= maxPending:
				receipt.Written += e.addVerbatim(conversation, turn)
				e.setTurn(conversation, turn, done)
			default:
				if waiting == 0 {
					e.reopen(conversation, turns[max(i-Overlap, 0):i])
				}
				e.setTurn(conversation, turn, pending)
				waiting++
			}
		}
		return e.rows, nil
	})
	if err != nil {
		return Receipt{}, err
	}
	window := l.NextWindow(conversation, WindowTurns)
	receipt.Waiting, receipt.Full = len(window.New) > 0, window.Full
	return receipt, nil
}

// reopen brings back the turns before a pause, as the next window's overlap.
func (e *edit) reopen(conversation string, turns []Turn) {
	for _, turn := range turns {
		if e.l.stage(conversation, turn.Key) == done {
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
