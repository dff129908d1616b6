package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"winnow/internal/history"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

type stage string

// Only pending and overlapping turns keep their text.
const (
	pending     stage = "pending"
	overlapping stage = "overlap" // done, and to be shown again with the next window
	done        stage = "done"
	forgotten   stage = "forgotten" // the source of something deleted: never read again
	retracted   stage = "retracted" // on a branch that the conversation has left
)

// A Turn is a message, or a part of a long one.
type Turn struct {
	// Key is the same whenever a client sends the turn again.
	Key string `json:"-"`
	// After is a hash of all the turns before it.
	After   string       `json:"after,omitempty"`
	Role    history.Role `json:"-"`
	Message string       `json:"message,omitempty"` // its id
	Speaker string       `json:"speaker,omitempty"`
	Person  Person       `json:"person,omitzero"` // whose conversation it is
	Text    string       `json:"text,omitempty"`
	Time    time.Time    `json:"time,omitzero"`
	// Echoes names the attached facts that a reply repeats. It goes when they do.
	Echoes []string `json:"echoes,omitempty"`
	// Resent is true of a request's older turns, as against its last exchange.
	Resent bool `json:"-"`

	Stage stage `json:"stage"`
	Order int   `json:"order,omitempty"`
}

type conversation struct {
	key      string
	owner    Owner
	speakers []string // of its ownerless facts
	facts    []string // the IDs of those that rest on it

	// By the keys of its turns.
	stages map[string]stage
	after  map[string]string
	open   map[string]*Turn // those that keep their text
}

func newConversation(key string) *conversation {
	return &conversation{key: key, stages: map[string]stage{}, after: map[string]string{}, open: map[string]*Turn{}}
}

// conversation creates one that is missing, so it is only for applying rows.
func (l *Ledger) conversation(key string) *conversation {
	if l.conversations[key] == nil {
		l.conversations[key] = newConversation(key)
		l.size += factOverhead
	}
	return l.conversations[key]
}

func (l *Ledger) ownerOf(conversation string) Owner {
	if c := l.conversations[conversation]; c != nil {
		return c.owner
	}
	return ""
}

func (l *Ledger) applyTurn(keys string, turn *Turn) {
	conversationKey, key, _ := strings.Cut(keys, "/")
	c := l.conversation(conversationKey)
	if old := c.open[key]; old != nil {
		l.charge(c.owner, -len(old.Text))
	}
	if c.stages[key] != "" {
		l.charge(c.owner, -rowOverhead)
	}
	delete(c.stages, key)
	delete(c.after, key)
	delete(c.open, key)
	if turn == nil {
		return
	}
	turn.Key, c.stages[key] = key, turn.Stage
	l.order = max(l.order, turn.Order)
	l.charge(c.owner, rowOverhead+len(turn.Text))
	if turn.After != "" {
		c.after[key] = turn.After
	}
	switch turn.Stage {
	case pending, overlapping:
		c.open[key] = turn
	case forgotten:
		l.forgotten[key] = true
	case done, retracted:
	}
}

func (l *Ledger) stage(conversation, key string) stage {
	if c := l.conversations[conversation]; c != nil {
		return c.stages[key]
	}
	return ""
}

// turnsAt returns the conversation's pending or overlapping turns, in order.
func (l *Ledger) turnsAt(conversation string, wanted stage) []Turn {
	var turns []Turn
	if c := l.conversations[conversation]; c != nil {
		for _, turn := range c.open {
			if turn.Stage == wanted {
				turns = append(turns, *turn)
			}
		}
	}
	slices.SortFunc(turns, func(a, b Turn) int { return cmp.Compare(a.Order, b.Order) })
	return turns
}

// An edit collects the rows of one write. The last value for a key counts.
type edit struct {
	l      *Ledger
	rows   []store.Row
	places map[string]int
	order  int
}

func (l *Ledger) edit() *edit { return &edit{l: l, places: map[string]int{}, order: l.order} }

func (e *edit) put(row store.Row) {
	if place, ok := e.places[row.Key]; ok {
		e.rows[place] = row
		return
	}
	e.places[row.Key] = len(e.rows)
	e.rows = append(e.rows, row)
}

func (e *edit) next() int {
	e.order++
	return e.order
}

func turnKey(conversation, key string) string { return turnPrefix + conversation + "/" + key }

func (e *edit) setTurn(conversation string, turn Turn, to stage) {
	if to != pending && to != overlapping {
		turn = Turn{Key: turn.Key, After: turn.After}
	} else if turn.Order == 0 {
		turn.Order = e.next()
	}
	turn.Stage = to
	e.put(replica.Encode(turnKey(conversation, turn.Key), turn))
}
