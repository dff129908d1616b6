package ledger

import (
	"context"
	"slices"
	"strings"
	"time"

	"winnow/internal/memory/facts/words"
	"winnow/internal/store"
	"winnow/internal/tokens"
)

// pieceBytes is the most of a turn in one verbatim fact, so that several fit an answer.
const pieceBytes = 600

// A Given is a fact as a caller posted it.
type Given struct {
	Text, Source string
	Time         time.Time
	Person       Person
}

// Post stores facts as they are, in order, all or none, or gives [ErrFull]. They
// are for one owner or, if that is empty, for everyone.
func (l *Ledger) Post(ctx context.Context, owner Owner, given []Given) ([]*Fact, error) {
	var room int
	l.copy.Read(func() { room = l.room(owner) })
	cost := costOf(given, room)
	if cost > room {
		return nil, ErrFull
	}
	facts := make([]*Fact, len(given))
	for i, g := range given {
		facts[i] = newFact(g.Text, owner, g.Time)
		facts[i].Source, facts[i].Person = g.Source, g.Person
	}
	return facts, l.copy.Update(ctx, func() ([]store.Row, error) {
		if cost > l.room(owner) {
			return nil, ErrFull
		}
		e := l.edit()
		for _, fact := range facts {
			e.add(fact)
		}
		if owner != "" {
			e.put(mark(ownerPrefix, string(owner)))
		}
		return e.rows, nil
	})
}

func newFact(text string, owner Owner, at time.Time) *Fact {
	return &Fact{ID: newID(), Status: Active, Owner: owner, Text: text, Tokens: tokens.O200k().Count(text), Time: at}
}

func (e *edit) add(fact *Fact) {
	fact.Order = e.next()
	e.put(fact.row())
}

func writtenFact(conversation string, owner Owner, text string, sources []Turn) *Fact {
	fact := newFact(text, owner, sources[len(sources)-1].Time)
	fact.Digest, fact.Person = digest(text), sources[len(sources)-1].Person
	for _, turn := range sources {
		fact.cite(Origin{conversation, turn.Key, turn.Message})
		fact.Echoes = append(fact.Echoes, turn.Echoes...)
	}
	// A fact that also rests on a turn of its own is no mere echo.
	if slices.ContainsFunc(sources, func(turn Turn) bool { return len(turn.Echoes) == 0 }) {
		fact.Echoes = nil
	}
	return fact
}

func (f *Fact) cite(origins ...Origin) {
	for _, origin := range origins {
		if !slices.Contains(f.Origins, origin) {
			f.Origins = append(f.Origins, origin)
		}
		if !slices.Contains(strings.Fields(f.Source), origin.Message) {
			f.Source = strings.TrimSpace(f.Source + " " + origin.Message)
		}
	}
}

// hasTwin reports whether the conversation has given the same fact before, and
// that one now has the status.
func (l *Ledger) hasTwin(fact *Fact, conversation string, status Status) bool {
	return slices.ContainsFunc(l.twins[fact.twinKey()], func(id string) bool {
		return l.facts[id].Status == status && l.facts[id].from(conversation)
	})
}

func (e *edit) addVerbatim(conversation string, owner Owner, turn Turn) (added int) {
	for piece := range words.Pieces(turn.Text, pieceBytes) {
		if fact := writtenFact(conversation, owner, turn.Speaker+": "+piece, []Turn{turn}); !e.l.hasTwin(fact, conversation, Deleted) {
			e.add(fact)
			added++
		}
	}
	return added
}

func (e *edit) addDraft(conversation string, draft Draft) bool {
	fact := writtenFact(conversation, e.l.ownerOf(conversation), draft.Text, draft.Sources)
	if e.l.hasTwin(fact, conversation, Deleted) || e.l.hasTwin(fact, conversation, Active) {
		return false
	}
	fact.Date, fact.Keywords, fact.Entities = draft.Date, draft.Keywords, draft.Entities
	for _, id := range draft.Merges {
		fact.Merges = append(fact.Merges, id)
		fact.cite(e.l.facts[id].Origins...)
		e.supersede(id)
	}
	for _, id := range draft.Replaces {
		// A window that waited long must not undo what was said since.
		if !e.l.facts[id].Time.After(fact.Time) {
			fact.Replaces = append(fact.Replaces, id)
			e.supersede(id)
		}
	}
	e.add(fact)
	return true
}

// supersede also reaches the same fact as other conversations gave it.
func (e *edit) supersede(id string) {
	for _, same := range e.l.sameAs(id) {
		if e.l.facts[same].Status == Active {
			e.setStatus(same, Superseded)
		}
	}
}

// sameAs returns a fact's ID and those of its twins, but for other owners'.
func (l *Ledger) sameAs(id string) []string {
	fact := l.facts[id]
	if fact.Digest == "" {
		return []string{id}
	}
	return slices.DeleteFunc(slices.Clone(l.twins[fact.twinKey()]), func(twin string) bool {
		other := l.facts[twin].Owner
		return other != fact.Owner && other != "" && fact.Owner != ""
	})
}

func (e *edit) setStatus(id string, status Status) {
	fact := *e.l.facts[id]
	if status == Deleted {
		fact = Fact{ID: id, Order: fact.Order, Owner: fact.Owner, Digest: fact.Digest, Replaces: fact.Replaces}
		for _, origin := range e.l.facts[id].Origins {
			fact.Origins = append(fact.Origins, Origin{Conversation: origin.Conversation, Turn: origin.Turn})
		}
	}
	fact.Status = status
	e.replace(&fact)
}

func (e *edit) replace(fact *Fact) {
	e.put(fact.row())
	e.put(store.Row{Key: vectorPrefix + fact.ID})
}
