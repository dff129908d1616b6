package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"winnow/internal/memory/facts/search"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

var errTimeout = errors.New("timed out")

// unsteady fails some writes before they happen, and some after.
type unsteady struct {
	store.Tables
	random *rand.Rand
}

func (u unsteady) Write(ctx context.Context, table string, expect *store.Version, rows ...store.Row) (store.Version, error) {
	fate := u.random.IntN(8)
	if fate == 0 {
		return store.Version{}, errTimeout
	}
	version, err := u.Tables.Write(ctx, table, expect, rows...)
	if fate == 1 {
		return store.Version{}, errTimeout
	}
	return version, err
}

// A trial drives two replicas at random. Every turn is one word, found nowhere
// else, and a fact lists the words that it was made from.
type trial struct {
	*testing.T
	random   *rand.Rand
	replicas []*Ledger
	said     map[string][]Turn
	deleted  map[string]bool
	commits  []func() error // of windows that a model is reading
}

func (tr *trial) any() *Ledger { return tr.replicas[tr.random.IntN(len(tr.replicas))] }

func (tr *trial) insist(try func() error) {
	err := try()
	for errors.Is(err, errTimeout) {
		err = try()
	}
	if err != nil && !errors.Is(err, ErrStale) && !errors.Is(err, store.ErrNotFound) {
		tr.Fatal(err)
	}
}

func (tr *trial) speak(conversation string) {
	for range 1 + tr.random.IntN(6) {
		word := fmt.Sprintf("%s%dx", conversation, len(tr.said[conversation]))
		tr.said[conversation] = append(tr.said[conversation], Turn{Key: Hash(word), Text: word, Message: word})
	}
	tr.insist(func() error {
		_, err := tr.any().Offer(tr.Context(), conversation, "key:k", tr.said[conversation], ToModel)
		return err
	})
}

func (tr *trial) readWindow(conversation string, merge bool) {
	l := tr.any()
	tr.insist(func() error { return l.Sync(tr.Context()) })
	w, shown := l.NextWindow(conversation, 5), l.Latest(Reader{Owner: "key:k"}, Active, 1)
	var drafts []Draft
	for _, turn := range w.New {
		drafts = append(drafts, Draft{Text: turn.Text, Sources: []Turn{turn}})
	}
	if merge && len(drafts) > 0 && len(shown) > 0 {
		drafts[0].Text, drafts[0].Merges = drafts[0].Text+" "+shown[0].Text, []string{shown[0].ID}
	}
	tr.commits = append(tr.commits, func() error {
		_, err := l.Commit(tr.Context(), w, shown, drafts)
		return err
	})
}

func (tr *trial) commit() {
	if len(tr.commits) > 0 {
		i := tr.random.IntN(len(tr.commits))
		tr.insist(tr.commits[i])
		tr.commits = slices.Delete(tr.commits, i, i+1)
	}
}

func (tr *trial) delete(conversation string) {
	l := tr.any()
	tr.insist(func() error { return l.Sync(tr.Context()) })
	if facts := l.Latest(Reader{Owner: "key:k"}, Active, 3); len(facts) > 0 && tr.random.IntN(3) > 0 {
		fact := facts[len(facts)-1]
		tr.insist(func() error { _, err := l.Delete(tr.Context(), Reader{}, fact.ID); return err })
		for word := range strings.FieldsSeq(fact.Text) {
			tr.deleted[word] = true
		}
		return
	}
	tr.insist(func() error { _, err := l.DeleteConversation(tr.Context(), conversation); return err })
	for _, turn := range tr.said[conversation] {
		tr.deleted[turn.Text] = true
	}
}

func TestNoTurnIsLostOrDoubledAndNothingDeletedRemains(t *testing.T) {
	kept := storetest.File(t)
	for seed := range uint64(40) {
		random, id := rand.New(rand.NewPCG(seed, 0)), fmt.Sprint(seed)
		tables := unsteady{kept, random}
		tr := &trial{T: t, random: random, replicas: []*Ledger{New(tables, id, ""), New(tables, id, "")}, said: map[string][]Turn{}, deleted: map[string]bool{}}
		deleting := seed%2 == 1
		for range 50 {
			switch conversation, step := []string{"a", "b"}[random.IntN(2)], random.IntN(10); {
			case step < 3:
				tr.speak(conversation)
			case step < 6:
				tr.readWindow(conversation, random.IntN(2) == 0)
			case step == 9 && deleting:
				tr.delete(conversation)
			default:
				tr.commit()
			}
		}
		fresh := New(kept, id, "")
		for tr.insist(func() error { return fresh.Sync(t.Context()) }); fresh.Totals().PendingTurns > 0; {
			tr.readWindow([]string{"a", "b"}[random.IntN(2)], false)
			for len(tr.commits) > 0 {
				tr.commit()
			}
			tr.insist(func() error { return fresh.Sync(t.Context()) })
		}
		tr.check(seed, deleting, kept, fresh)
	}
}

func (tr *trial) check(seed uint64, deleting bool, kept store.Tables, fresh *Ledger) {
	all, err := kept.Since(tr.Context(), TablePrefix+fmt.Sprint(seed), store.Version{})
	if err != nil {
		tr.Fatal(err)
	}
	l := tr.any()
	tr.insist(func() error { return l.Sync(tr.Context()) })
	if l.Totals() != fresh.Totals() {
		tr.Fatalf("seed %d: a replica has %+v, a new one %+v", seed, l.Totals(), fresh.Totals())
	}
	for _, turn := range slices.Concat(tr.said["a"], tr.said["b"]) {
		found := l.Search(Reader{Owner: "key:k"}, search.Query{Terms: []string{turn.Text}}, 100)
		found = slices.DeleteFunc(found, func(f *Fact) bool { return !strings.Contains(f.Text, turn.Text) })
		stored := slices.ContainsFunc(all.Rows, func(row store.Row) bool { return strings.Contains(string(row.Value), turn.Text) })
		switch {
		case tr.deleted[turn.Text] && (stored || len(found) > 0):
			tr.Fatalf("seed %d: %s was deleted, and is stored (%v) or found (%d)", seed, turn.Text, stored, len(found))
		case len(found) > 1, len(found) == 0 && !deleting:
			tr.Fatalf("seed %d: %s is in %d active facts, want 1", seed, turn.Text, len(found))
		}
	}
}
