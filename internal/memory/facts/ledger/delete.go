package ledger

import (
	"context"
	"slices"

	"winnow/internal/store"
)

// Delete erases a fact, its twins, the fragments in it and whatever contains or
// repeats it. It returns how many facts went, or store.ErrNotFound.
func (l *Ledger) Delete(ctx context.Context, r Reader, id string) (deleted int, err error) {
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		// A steward who knows an ID may delete it, but not on behalf of another end user.
		if fact := l.facts[id]; fact == nil || fact.Status == Deleted || r.Owner.isEndUser() && !l.sees(r, fact.group()) {
			return nil, store.ErrNotFound
		}
		doomed := reachable([]string{id}, func(id string) []string { return slices.Concat(l.sameAs(id), l.facts[id].Merges) })
		e := l.edit()
		deleted = e.erase(doomed)
		return e.rows, nil
	})
	return deleted, err
}

// DeleteConversation erases every fact that rests on a conversation, and what
// waits from it. It returns how many facts went.
func (l *Ledger) DeleteConversation(ctx context.Context, key string) (int, error) {
	return l.deleteAll(ctx, func(f *Fact) bool { return f.from(key) }, func(c *conversation) bool { return c.key == key })
}

// DeleteOwner is [Ledger.DeleteConversation] for all of an owner's, and erases
// what was posted for them too.
func (l *Ledger) DeleteOwner(ctx context.Context, owner Owner) (int, error) {
	return l.deleteAll(ctx, func(f *Fact) bool { return f.Owner == owner }, func(c *conversation) bool { return c.owner == owner })
}

func (l *Ledger) deleteAll(ctx context.Context, facts func(*Fact) bool, conversations func(*conversation) bool) (deleted int, err error) {
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		e := l.edit()
		deleted = e.erase(slices.DeleteFunc(slices.Clone(l.ordered), func(id string) bool { return !facts(l.facts[id]) }))
		for _, c := range l.conversations {
			if conversations(c) {
				for key := range c.stages {
					e.forgetSource(Origin{Conversation: c.key, Turn: key})
				}
			}
		}
		return e.rows, nil
	})
	return deleted, err
}

// reachable returns the start and all that next leads to, each once.
func reachable(start []string, next func(id string) []string) []string {
	var found []string
	seen := map[string]bool{}
	for waiting := slices.Clone(start); len(waiting) > 0; waiting = waiting[1:] {
		if id := waiting[0]; !seen[id] {
			seen[id] = true
			found = append(found, id)
			waiting = append(waiting, next(id)...)
		}
	}
	return found
}

// withDerived returns the facts, and all that contain or repeat them.
func (l *Ledger) withDerived(ids []string) map[string]bool {
	return setOf(reachable(ids, func(id string) []string {
		return l.mentioning(id, func(f *Fact) []string { return slices.Concat(f.Merges, f.Echoes) })
	}))
}

// mentioning returns the facts that have an ID in one of their lists.
func (l *Ledger) mentioning(id string, list func(*Fact) []string) []string {
	return slices.DeleteFunc(slices.Clone(l.mentions[id]), func(other string) bool { return !slices.Contains(list(l.facts[other]), id) })
}

func (e *edit) erase(ids []string) (deleted int) {
	doomed := e.l.withDerived(ids)
	for id := range doomed {
		if fact := e.l.facts[id]; fact.Status != Deleted {
			e.setStatus(id, Deleted)
			deleted++
			for _, origin := range fact.Origins {
				e.forgetSource(origin)
			}
		}
	}
	e.restore(doomed, false)
	e.forgetEchoes(doomed)
	return deleted
}

// forgetEchoes drops the waiting replies that repeat any of the facts.
func (e *edit) forgetEchoes(doomed map[string]bool) {
	for key, c := range e.l.conversations {
		for _, turn := range c.open {
			if slices.ContainsFunc(turn.Echoes, func(id string) bool { return doomed[id] }) {
				e.setTurn(key, *turn, forgotten)
			}
		}
	}
}

func (e *edit) forgetSource(origin Origin) {
	if c := e.l.conversations[origin.Conversation]; c.stages[origin.Turn] != forgotten {
		e.setTurn(c.key, Turn{Key: origin.Turn, After: c.after[origin.Turn]}, forgotten)
	}
}

// restore makes the surviving parts of merged facts active again. What they
// replaced comes back only if they were unsaid: deleting the newer fact does not
// make the older one true.
func (e *edit) restore(doomed map[string]bool, unsaid bool) {
	l := e.l
	survives := func(id string) bool { return !doomed[id] }
	mergedInto := func(id string) []string { return l.mentioning(id, func(f *Fact) []string { return f.Merges }) }
	isReplaced := func(id string) bool {
		newer := l.mentioning(id, func(f *Fact) []string { return f.Replaces })
		return len(newer) > 0 && (!unsaid || slices.ContainsFunc(newer, survives))
	}
	// A fact stays superseded if a surviving fact merged it. It also does if it, or a
	// fact that contains it, has been replaced.
	held := func(id string) bool {
		return slices.ContainsFunc(mergedInto(id), survives) || slices.ContainsFunc(reachable([]string{id}, mergedInto), isReplaced)
	}
	for id := range doomed {
		for _, fragment := range slices.Concat(l.facts[id].Merges, l.facts[id].Replaces) {
			for _, same := range l.sameAs(fragment) {
				if !doomed[same] && l.facts[same].Status == Superseded && !held(same) && !held(fragment) {
					e.setStatus(same, Active)
				}
			}
		}
	}
}
