package cache

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"winnow/internal/store"
)

// notePrefix begins the name of every note of a kind, and of no other.
func notePrefix(kind string) string { return string(appendField(nil, kind)) }

func (g *guard) PutNote(ctx context.Context, ref store.Ref, kind string, notes ...store.Row) error {
	began, prefix, named := g.stamp(store.Start(ctx)), notePrefix(kind), make([]store.Row, len(notes))
	for i, note := range notes {
		named[i] = store.Row{Key: prefix + note.Key, Value: bytes.Clone(note.Value)}
	}
	return g.change(ctx, conversationShard(ref).set(), func(ctx context.Context) error {
		return g.backend.putNotes(ctx, ref, began, named)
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
		return g.backend.notes(ctx, ref, names)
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
