package ledger

import (
	"context"
	"slices"

	"winnow/internal/store"
)

// Delete erases a fact, its twins, the fragments in it and whatever contains or
// repeats it. It returns how many facts went, or store.ErrNotFound.
func (l *Ledger) Delete(ctx context.Context, id string) (deleted int, err error) {
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		if fact := l.facts[id]; fact == nil || fact.Status == Deleted {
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
func (l *Ledger) DeleteConversation(ctx context.Context, conversation string) (deleted int, err error) {
	err = l.copy.Update(ctx, func() ([]store.Row, error) {
		var doomed []string
		for _, id := range l.ordered {
			if l.facts[id].from(conversation) {
				doomed = append(doomed, id)
			}
		}
		e := l.edit()
		deleted = e.erase(doomed)
		if c := l.conversations[conversation]; c != nil {
			for key, stage := range c.stages {
				if stage != forgotten {
					e.setTurn(conversation, Turn{Key: key}, forgotten)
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

func (e *edit) erase(ids []string) (deleted int) {
	l := e.l
	derived := map[string][]string{}
	for _, fact := range l.facts {
		for _, id := range slices.Concat(fact.Merges, fact.Echoes) {
			derived[id] = append(derived[id], fact.ID)
		}
	}
	doomed := map[string]bool{}
	for _, id := range reachable(ids, func(id string) []string { return derived[id] }) {
		doomed[id] = true
		if l.facts[id].Status != Deleted {
			e.setStatus(id, Deleted)
			deleted++
			for _, origin := range l.facts[id].Origins {
				e.forgetSource(origin)
			}
		}
	}
	e.restoreFragments(doomed)
	for key, c := range l.conversations {
		for _, turn := range c.open {
			if slices.ContainsFunc(turn.Echoes, func(id string) bool { return doomed[id] }) {
				e.setTurn(key, *turn, forgotten)
			}
		}
	}
	return deleted
}

func (e *edit) forgetSource(origin Origin) {
	if e.l.stage(origin.Conversation, origin.Turn) != forgotten {
		e.setTurn(origin.Conversation, Turn{Key: origin.Turn}, forgotten)
	}
}

// restoreFragments makes the surviving parts of merged facts active again. What
// was replaced stays superseded: deleting the newer fact does not make it true.
func (e *edit) restoreFragments(doomed map[string]bool) {
	l := e.l
	var outdated []string
	held := map[string]bool{}
	for _, fact := range l.facts {
		outdated = append(outdated, fact.Replaces...)
		for _, id := range fact.Merges {
			held[id] = held[id] || !doomed[fact.ID]
		}
	}
	for _, id := range reachable(outdated, func(id string) []string { return l.facts[id].Merges }) {
		held[id] = true
	}
	for id := range doomed {
		for _, fragment := range l.facts[id].Merges {
			for _, same := range l.sameAs(fragment) {
				if !doomed[same] && !held[same] && !held[fragment] && l.facts[same].Status == Superseded {
					e.setStatus(same, Active)
				}
			}
		}
	}
}
