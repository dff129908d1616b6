package ledger

import (
	"slices"
	"strings"
	"time"

	"winnow/internal/history"
	"winnow/internal/memory/facts/words"
)

// editedWithin is how long after a first message a similar one counts as its edit.
const editedWithin = time.Hour

// placed returns the turns with their places in the conversation's tree.
func placed(turns []Turn) []Turn {
	turns = slices.Clone(turns)
	after := Hash()
	for i := range turns {
		turns[i].After, after = after, Hash(after, turns[i].Key)
	}
	return turns
}

func (s stage) stands() bool { return s != "" && s != retracted }

// abandoned returns the keys of the turns that a request leaves behind, as when
// a message is edited or a reply regenerated: those that followed exactly the same
// turns as another one now does, and all that came after them. A history that was
// only trimmed or summarised begins differently, and so abandons nothing.
func (l *Ledger) abandoned(c *conversation, turns []Turn) []string {
	present, followers := map[string]bool{}, map[string][]string{}
	for _, turn := range turns {
		present[turn.Key] = true
	}
	for key, after := range c.after {
		if c.stages[key].stands() {
			followers[after] = append(followers[after], key)
		}
	}
	next := func(key string) []string { return followers[Hash(c.after[key], key)] }
	firstOfPerson := slices.IndexFunc(turns, func(turn Turn) bool { return turn.Role == history.User })
	var replaced []string
	for i, turn := range turns {
		for _, rival := range followers[turn.After] {
			switch {
			case present[rival]:
			// It could as well open another chat under the same name.
			case i <= firstOfPerson && !l.isEdit(c, rival, turn):
			// Nobody has gone on from this reply yet, and somebody has from its rival.
			case turn.Role == history.Model && !turn.Resent && len(next(rival)) > 0:
			default:
				replaced = append(replaced, rival)
			}
		}
	}
	return slices.DeleteFunc(reachable(replaced, next), func(key string) bool { return present[key] || c.stages[key] == forgotten })
}

// isEdit reports whether a turn changes one stretch of a recent one, and keeps
// at least half of its words.
func (l *Ledger) isEdit(c *conversation, key string, turn Turn) bool {
	old := c.open[key]
	if old == nil {
		facts := l.restingOn(c, []string{key})
		if len(facts) == 0 {
			return false
		}
		old = &Turn{Time: l.facts[facts[0]].Time}
		for _, id := range facts {
			old.Text += " " + strings.TrimPrefix(l.facts[id].Text, turn.Speaker+": ")
		}
	}
	if turn.Time.Sub(old.Time) > editedWithin {
		return false
	}
	a, b := words.Split(old.Text), words.Split(turn.Text)
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return 2*(start+end) >= max(len(a), len(b))
}

// restingOn returns the IDs of the facts that come from any of a conversation's turns.
func (l *Ledger) restingOn(c *conversation, keys []string) (ids []string) {
	wanted := setOf(keys)
	for _, id := range c.facts {
		if l.facts[id].Status != Deleted && slices.ContainsFunc(l.facts[id].Origins, func(o Origin) bool { return o.Conversation == c.key && wanted[o.Turn] }) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Abandoned returns the IDs of the facts that will go once a request with these
// turns has had its reply.
func (l *Ledger) Abandoned(conversation string, turns []Turn) (ids map[string]bool) {
	turns = placed(append(slices.Clip(turns), Turn{Role: history.Model}))
	l.copy.Read(func() {
		if c := l.conversations[conversation]; c != nil {
			ids = setOf(l.restingOn(c, l.abandoned(c, turns)))
		}
	})
	return ids
}

// retract undoes what abandoned turns gave. Unlike a deletion it bars nothing, as
// the person may go back to them. It returns the other turns that those facts
// came from, which have to be read again.
func (e *edit) retract(c *conversation, keys []string) (again map[string]bool) {
	l := e.l
	ids, again := l.restingOn(c, keys), map[string]bool{}
	for _, id := range ids {
		for _, origin := range l.facts[id].Origins {
			again[origin.Turn] = origin.Conversation == c.key && c.stages[origin.Turn] != forgotten
		}
	}
	doomed := l.withDerived(ids)
	for id := range doomed {
		e.replace(&Fact{ID: id, Order: l.facts[id].Order, Status: Deleted, Owner: l.facts[id].Owner})
	}
	e.restore(doomed, true)
	e.forgetEchoes(doomed)
	for _, key := range keys {
		e.setTurn(c.key, Turn{Key: key}, retracted)
	}
	return again
}

func setOf(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}
