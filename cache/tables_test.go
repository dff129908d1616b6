package cache_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"

	"winnow/internal/store"
)

func write(t testing.TB, s store.Store, table string, rows ...store.Row) store.Version {
	t.Helper()
	version, err := s.Write(t.Context(), table, nil, rows...)
	check(t, err)
	return version
}

// wantSince takes the rows as [describe] writes them, after "reset:" for a Reset.
func wantSince(t testing.TB, s store.Store, table string, after store.Version, want string) store.Version {
	t.Helper()
	changes, err := s.Since(t.Context(), table, after)
	check(t, err)
	got := describe(changes.Rows)
	if changes.Reset {
		got = "reset:" + got
	}
	if got != want {
		t.Fatalf("Since(%v) = %.200q, want %.200q", after, got, want)
	}
	return changes.Version
}

func TestSinceGivesWhatChangedInOrderOfWriting(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		var absent store.Version
		wantSince(t, s, "t", absent, "reset:")
		first := write(t, s, "t", row("z", "1"), row("y", "2"), row("x", "3"))
		write(t, s, "t", row("b", "old"), store.Row{Key: "y"}, row("a", ""), row("b", "4"))
		last := write(t, s, "t", row("z", "5"))

		wantSince(t, s, "t", first, "-y a= b=4 z=5")
		wantSince(t, s, "t", absent, "reset:x=3 a= b=4 z=5")
		wantSince(t, s, "t", store.Version{Epoch: last.Epoch, Sequence: 99}, "reset:x=3 a= b=4 z=5")
		if got := wantSince(t, s, "t", last, ""); got != last || last.Sequence != first.Sequence+2 {
			t.Errorf("versions: first %v, last %v, Since %v", first, last, got)
		}
		values, version, err := s.Read(t.Context(), "t", "z", "y", "a")
		check(t, err)
		if want := [][]byte{[]byte("5"), nil, {}}; !reflect.DeepEqual(values, want) || version != last {
			t.Errorf("Read = %#v at %v, want %#v at %v", values, version, want, last)
		}

		check(t, s.Drop(t.Context(), "t"))
		check(t, s.Drop(t.Context(), "t"))
		if got := wantSince(t, s, "t", last, "reset:"); got != absent {
			t.Errorf("a dropped table is at %v", got)
		}
		write(t, s, "t", row("new", "1"))
		wantSince(t, s, "t", first, "reset:new=1")
	})
}

func TestWriteThatExpectsAnotherVersionChangesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		wantConflict := func(expect store.Version) {
			t.Helper()
			if _, err := s.Write(t.Context(), "t", &expect, row("lost", "1")); !errors.Is(err, store.ErrConflict) {
				t.Errorf("Write(expect %v) gave %v", expect, err)
			}
		}
		wantConflict(store.Version{Epoch: 1, Sequence: 1})
		first, err := s.Write(t.Context(), "t", &store.Version{})
		check(t, err)
		_, err = s.Write(t.Context(), "t", &first, row("a", "1"))
		check(t, err)
		wantConflict(store.Version{})
		wantConflict(first)
		wantSince(t, s, "t", store.Version{}, "reset:a=1")
	})
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		var editors sync.WaitGroup
		for range 8 {
			editors.Go(func() {
				for edits := 0; edits < 10; {
					values, version, err := s.Read(t.Context(), "t", "n")
					if err == nil {
						n, _ := strconv.Atoi(string(values[0]))
						_, err = s.Write(t.Context(), "t", &version, row("n", strconv.Itoa(n+1)))
					}
					if err == nil {
						edits++
					} else if !errors.Is(err, store.ErrConflict) {
						t.Error(err)
						return
					}
				}
			})
		}
		editors.Wait()
		wantSince(t, s, "t", store.Version{}, "reset:n=80")
	})
}

// The keys keep changing, as in a queue, so the table's log is dropped often.
func TestCopiesFollowATableHoweverFarTheyLag(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		type replica struct {
			every, resets int
			version       store.Version
			rows          map[string]string
		}
		random := rand.New(rand.NewPCG(1, 2))
		replicas := []*replica{{every: 1}, {every: 7}, {every: 50}}
		want := map[string]string{}
		for step := range 101 {
			var rows []store.Row
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if random.IntN(2) == 0 {
					rows = append(rows, store.Row{Key: key})
					delete(want, key)
				}
			}
			for range 50 {
				key, value := fmt.Sprint(step*40+random.IntN(80)), fmt.Sprint(random.Int())
				rows, want[key] = append(rows, row(key, value)), value
			}
			write(t, s, "t", rows...)
			for _, r := range replicas {
				if step%r.every != 0 {
					continue
				}
				changes, err := s.Since(t.Context(), "t", r.version)
				check(t, err)
				if r.version = changes.Version; changes.Reset {
					r.rows, r.resets = map[string]string{}, r.resets+1
				}
				for _, row := range changes.Rows {
					if r.rows[row.Key] = string(row.Value); row.Value == nil {
						delete(r.rows, row.Key)
					}
				}
				if !maps.Equal(r.rows, want) {
					t.Fatalf("step %d: the copy made every %d steps is %v, want %v", step, r.every, r.rows, want)
				}
			}
		}
		if current, lagging := replicas[0].resets, replicas[2].resets; current != 1 || lagging != 3 {
			t.Errorf("the current copy was reset %d times and the lagging one %d, want 1 and 3", current, lagging)
		}
	})
}

func TestTablesMayBeLargeAndOddlyNamed(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		var rows []store.Row
		var keys []string
		for i := range 10_000 {
			keys = append(keys, fmt.Sprint("key ", i))
		}
		for _, key := range append(keys, oddNames...) {
			rows = append(rows, row(key, key))
		}
		empty := write(t, s, "a")
		write(t, s, "a", rows...)
		wantSince(t, s, "a", empty, describe(rows))
		values, _, err := s.Read(t.Context(), "a", keys...)
		check(t, err)
		if len(values) != len(keys) || string(values[9999]) != keys[9999] {
			t.Errorf("Read gave %d values", len(values))
		}

		for _, name := range oddNames {
			write(t, s, name)
		}
		for prefix, want := range map[string][]string{"": oddNames, "a": {"a", "a\x00", "a:"}, "*": {"*"}, "\xff": {"\xff\r\n"}, "b": nil} {
			got, err := s.TableNames(t.Context(), prefix)
			check(t, err)
			if !slices.Equal(got, want) {
				t.Errorf("TableNames(%q) = %.40q, want %.40q", prefix, got, want)
			}
		}
	})
}

func wantCounts(t testing.TB, s store.Store, set string, want map[string]int64) {
	t.Helper()
	got, err := s.Counts(t.Context(), set)
	check(t, err)
	if !maps.Equal(got, want) {
		t.Fatalf("Counts(%q) = %v, want %v", set, got, want)
	}
}
