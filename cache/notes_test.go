package cache_test

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"winnow/internal/store"
)

func putNotes(ctx context.Context, s store.Store, ref store.Ref, kind string, rows ...store.Row) error {
	var notes []store.Note
	for _, row := range rows {
		notes = append(notes, store.Note{Ref: ref, Kind: kind, Key: row.Key, Value: row.Value})
	}
	return s.PutNotes(ctx, notes...)
}

func wantNotes(t testing.TB, s store.Store, ref store.Ref, kind, want string) {
	t.Helper()
	notes, err := s.AllNotes(t.Context(), ref, kind)
	check(t, err)
	if got := describe(notes); got != want {
		t.Fatalf("AllNotes(%.40q) = %.200q, want %.200q", kind, got, want)
	}
}

func TestNotesNeedNoHistory(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		check(t, putNotes(t.Context(), s, ref, "journal", row("b", "old"), row("a", ""), row("gone", "x")))
		check(t, putNotes(t.Context(), s, ref, "journal", row("b", "2"), store.Row{Key: "gone"}))
		check(t, putNotes(t.Context(), s, ref, "other", row("c", "3")))
		wantTenants(t, s)
		wantListed(t, s, ref.Tenant)
		save(t, s, ref, "a")

		got, err := s.Notes(t.Context(), ref, "journal", []string{"b", "c", "a", "gone"})
		check(t, err)
		if want := [][]byte{[]byte("2"), nil, {}, nil}; !reflect.DeepEqual(got, want) {
			t.Errorf("Notes = %#v, want %#v", got, want)
		}
		wantNotes(t, s, ref, "journal", "a= b=2")
		wantNotes(t, s, store.Ref{Tenant: "other", Conversation: ref.Conversation}, "journal", "")
	})
}

func TestKindsAndKeysMayHoldAnyBytes(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		want := make([][]store.Row, len(oddNames))
		for i, kind := range oddNames {
			for j, key := range oddNames {
				want[i] = append(want[i], row(key, fmt.Sprint(i, j)))
				check(t, putNotes(t.Context(), s, ref, kind, want[i][j]))
			}
		}
		for i, kind := range oddNames {
			wantNotes(t, s, ref, kind, describe(want[i]))
		}
	})
}
