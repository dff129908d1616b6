package cache

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
)

// These tests hold a write back between its beginning and its arrival, which no
// caller can do.
func eachGuard(t *testing.T, test func(*testing.T, *guard)) {
	run := func(t *testing.T, location string) {
		s, err := Open(location, Options{NoSync: true})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		redistest.Eventually(t, "the store answers", func() bool { return s.(*guard).breaker.admit(allShards) == nil })
		test(t, s.(*guard))
	}
	t.Run("file", func(t *testing.T) { run(t, filepath.Join(t.TempDir(), "store.db")) })
	t.Run("redis", func(t *testing.T) { run(t, redistest.Start(t).URL()+"?prefix="+rand.Text()) })
}

func snapshotOf(text string) store.Snapshot {
	m := &history.Message{Raw: []byte(text), Content: history.Plain(text), Role: history.User}
	return store.Snapshot{Messages: []*history.Element{m.Seal()}}
}

func TestWriteThatBeganBeforeADeleteDoesNotUndoIt(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guard) {
		ctx, ref, began := t.Context(), store.Ref{}, g.stamp(time.Now().Add(-time.Millisecond))
		err := errors.Join(
			g.Delete(ctx, ref),
			g.save(ctx, ref, snapshotOf("late"), began, nil),
			g.backend.write(ctx, began, noteChanges([]store.Note{{Kind: "kind", Value: []byte("late")}}), true))
		if err != nil {
			t.Fatal(err)
		}
		notes, _ := g.AllNotes(ctx, ref, "kind")
		if latest, err := g.Latest(ctx, ref); !errors.Is(err, store.ErrNotFound) || len(notes) > 0 {
			t.Errorf("after Delete there is %q (%v) and the notes %q", latest, err, notes)
		}
	})
}

func TestOvertakenSaveIsStoredAndIsNotTheLatest(t *testing.T) {
	eachGuard(t, func(t *testing.T, g *guard) {
		ctx, ref, began := t.Context(), store.Ref{}, g.stamp(time.Now().Add(-time.Millisecond))
		if err := errors.Join(g.Save(ctx, ref, snapshotOf("second")), g.save(ctx, ref, snapshotOf("first"), began, nil)); err != nil {
			t.Fatal(err)
		}
		branches, _ := g.Branches(ctx, ref)
		if latest, err := g.Latest(ctx, ref); err != nil || string(latest.Messages[0]) != "second" || len(branches) != 2 {
			t.Errorf("Latest = %q (%v), of the branches %q", latest, err, branches)
		}
	})
}
