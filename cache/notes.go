package cache

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"winnow/internal/store"
)

// notePrefix returns the prefix of the keys of all notes of one kind. The key of a note
// of any other kind never has that prefix.
func notePrefix(kind string) string { return string(appendField(nil, kind)) }

// noteChanges returns a change for each conversation that the notes belong to.
func noteChanges(notes []store.Note) (changes []change) {
	for _, note := range notes {
		i := slices.IndexFunc(changes, func(c change) bool { return c.ref == note.Ref })
		if i < 0 {
			i, changes = len(changes), append(changes, change{ref: note.Ref})
		}
		key := append(appendField(nil, note.Kind), note.Key...)
		changes[i].parts = append(changes[i].parts, part{kind: notePart, key: key, value: bytes.Clone(note.Value), replaces: true})
	}
	return changes
}

// withNotes combines the change c with the changes in the argument "noted", each of
// which writes notes. Notes for c's own conversation become part of c. Notes for
// another conversation are left out if that conversation's shard is failing, so that
// they do not delay c.
func (g *guard) withNotes(c change, noted []change) []change {
	changes := []change{c}
	for _, other := range noted {
		if other.ref == c.ref {
			changes[0].parts = append(changes[0].parts, other.parts...)
		} else if g.breaker.admit(conversationShard(other.ref).set()) == nil {
			changes = append(changes, other)
		}
	}
	return changes
}

func (g *guard) PutNotes(ctx context.Context, notes ...store.Note) error {
	if len(notes) == 0 {
		return nil
	}
	began, changes := g.stamp(store.Start(ctx)), noteChanges(notes)
	return g.change(ctx, conversationShard(notes[0].Ref).set(), func(ctx context.Context) error {
		return g.backend.write(ctx, began, g.withNotes(changes[0], changes[1:]), true)
	})
}

func (g *guard) Notes(ctx context.Context, ref store.Ref, kind string, keys []string) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	prefix, names := notePrefix(kind), make([]string, len(keys))
	for i, key := range keys {
		names[i] = prefix + key
	}
	return call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) ([][]byte, error) {
		return g.backend.parts(ctx, ref, notePart, names)
	})
}

func (g *guard) AllNotes(ctx context.Context, ref store.Ref, kind string) ([]store.Row, error) {
	prefix := notePrefix(kind)
	notes, err := call(ctx, g, conversationShard(ref).set(), func(ctx context.Context) ([]store.Row, error) {
		return g.backend.allNotes(ctx, ref, prefix)
	})
	for i := range notes {
		notes[i].Key = notes[i].Key[len(prefix):]
	}
	slices.SortFunc(notes, func(a, b store.Row) int { return cmp.Compare(a.Key, b.Key) })
	return notes, err
}
