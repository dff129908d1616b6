package ledger

import (
	"slices"
	"strings"

	"winnow/internal/memory/facts/search"
)

// Search returns at most limit active facts, best first. Of twins it returns
// one, except to an operator, who must see whose each is.
func (l *Ledger) Search(r Reader, q search.Query, limit int) []*Fact {
	q.Hides = func(group string) bool { return !l.sees(r, group) }
	return l.search(q, limit, r.Operator)
}

// Revisable is [Ledger.Search] for the facts that a conversation may merge or
// replace: what its own speaker said. Nobody's chat changes what others are told.
// If oneKey is set, the ownerless facts are all that key's.
func (l *Ledger) Revisable(conversation string, oneKey bool, q search.Query, limit int) []*Fact {
	q.Hides = func(group string) bool {
		owner := l.ownerOf(conversation)
		if key, old := strings.CutPrefix(group, ownerless); old {
			return key != conversation && (!oneKey || owner.isEndUser())
		}
		return owner == "" || Owner(group) != owner
	}
	return l.search(q, limit, false)
}

func (l *Ledger) search(q search.Query, limit int, withTwins bool) (facts []*Fact) {
	l.copy.Read(func() {
		seen := map[string]bool{}
		for _, id := range l.index.Search(q, limit) {
			if fact := l.facts[id]; withTwins || fact.Digest == "" || !seen[fact.Digest] {
				seen[fact.Digest] = true
				facts = append(facts, fact)
			}
		}
	})
	return facts
}

// Latest returns at most limit facts of a status, the last written first.
func (l *Ledger) Latest(r Reader, status Status, limit int) (facts []*Fact) {
	l.copy.Read(func() {
		for _, id := range slices.Backward(l.ordered) {
			if len(facts) == limit {
				break
			}
			if fact := l.facts[id]; fact.Status == status && l.sees(r, fact.group()) {
				facts = append(facts, fact)
			}
		}
	})
	return facts
}

// Kept returns those of the facts that have not been deleted, in the order given.
func (l *Ledger) Kept(r Reader, ids []string) (facts []*Fact) {
	l.copy.Read(func() {
		for _, id := range ids {
			if fact := l.facts[id]; fact != nil && fact.Status != Deleted && l.sees(r, fact.group()) {
				facts = append(facts, fact)
			}
		}
	})
	return facts
}

// Persons returns the names of the owners who have a fact that names them.
func (l *Ledger) Persons() map[Owner]Person {
	names := map[Owner]Person{}
	l.copy.Read(func() {
		for _, fact := range l.facts {
			if fact.Person != (Person{}) {
				names[fact.Owner] = fact.Person
			}
		}
	})
	return names
}

// Totals counts what is in a ledger.
type Totals struct {
	Active       int `json:"active"`
	Superseded   int `json:"superseded"`
	Deleted      int `json:"deleted"`
	Turns        int `json:"turns"` // all that the ledger has seen
	PendingTurns int `json:"pending_turns"`
	Unembedded   int `json:"unembedded"`
}

// Totals takes time in proportion to the ledger's size.
func (l *Ledger) Totals() (totals Totals) {
	l.copy.Read(func() {
		counts := map[Status]int{}
		for _, fact := range l.facts {
			counts[fact.Status]++
		}
		totals = Totals{Active: counts[Active], Superseded: counts[Superseded], Deleted: counts[Deleted], Unembedded: len(l.unembedded)}
		for key, c := range l.conversations {
			totals.Turns += len(c.stages)
			totals.PendingTurns += len(l.turnsAt(key, pending))
		}
	})
	return totals
}
