package cache_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestLatestIsTheLastHistorySaved(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for _, texts := range [][]string{
			{"system", "task"},
			{"system", "task", "step", "\xff\x00 not UTF-8", ""},
			{"system", "task", "edited"},
			{"system", "task"},
			{"system", "task"},
			{"system", "task", "same", "same", "same"},
			{},
			{"summary"},
		} {
			save(t, s, ref, texts...)
			wantLatest(t, s, ref, texts...)
		}
		wantBranches(t, s, ref, "summary", "system,task,same,same,same", "system,task,edited", "system,task,step,\xff\x00 not UTF-8,")
	})
}

func TestNewSystemPromptsAndMovedMarkersMakeNoBranches(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		save(t, s, ref, "system 1", "a"+marker)
		save(t, s, ref, "system 2", "a", "b"+marker)
		save(t, s, ref, "system 3", "a", "b"+marker)
		save(t, s, ref, "system 4", "a", "b", "system reminder", "c"+marker)
		save(t, s, ref, "system 5", "a", "b", "c", "d"+marker)
		wantBranches(t, s, ref, "system 5,a,b,c,d"+marker)

		save(t, s, ref, "system of a subagent", "another task")
		wantBranches(t, s, ref, "system of a subagent,another task", "system 5,a,b,c,d"+marker)
	})
}

func TestFormatsKeepTheirOwnBranches(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		save(t, s, ref, "a")
		other := snapshot("a", "b")
		other.Format = "responses"
		check(t, s.Save(t.Context(), ref, other))
		branches, err := s.Branches(t.Context(), ref)
		check(t, err)
		if len(branches) != 2 || branches[0].Format != "responses" || branches[1].Format != "chat" {
			t.Errorf("Branches = %q", branches)
		}
	})
}

func TestConversationsAreListedNewestFirst(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		wantTenants(t, s)
		start := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
		for i, id := range []string{"b", "c", "a", "c"} {
			turn := snapshot("x", "y", "z")
			turn.Time = start.Add(time.Duration(i) * time.Second)
			check(t, s.Save(t.Context(), store.Ref{Tenant: "one", Conversation: id}, turn))
		}
		save(t, s, store.Ref{Tenant: "two", Conversation: "d"}, "x")
		wantListed(t, s, "one", "c", "a", "b")
		wantListed(t, s, "three")
		wantTenants(t, s, "one", "two")

		listed, err := s.Conversations(t.Context(), "one")
		check(t, err)
		if want := (store.Conversation{ID: "b", Format: "chat", Messages: 3, Updated: start}); listed[2] != want {
			t.Errorf("listed %+v, want %+v", listed[2], want)
		}
		if _, err := s.Latest(t.Context(), store.Ref{Tenant: "two", Conversation: "a"}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("another tenant's conversation gave %v", err)
		}
	})
}

func TestNamesMayHoldAnyBytes(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for i, tenant := range oddNames {
			for j, id := range oddNames {
				save(t, s, store.Ref{Tenant: tenant, Conversation: id}, fmt.Sprint(i, j))
			}
		}
		wantTenants(t, s, oddNames...)
		newestFirst := slices.Clone(oddNames)
		slices.Reverse(newestFirst)
		for i, tenant := range oddNames {
			wantListed(t, s, tenant, newestFirst...)
			for j, id := range oddNames {
				wantBranches(t, s, store.Ref{Tenant: tenant, Conversation: id}, fmt.Sprint(i, j))
			}
		}
	})
}

func TestDeleteRemovesEveryBranchAndNote(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		kept := store.Ref{Tenant: "other", Conversation: ref.Conversation}
		save(t, s, kept, "a", "b")
		save(t, s, ref, "a", "b")
		saveStep(t, s, snapshot("a", "c"), "tools")
		check(t, putNotes(t.Context(), s, ref, "kind", row("key", "value")))
		check(t, s.Delete(t.Context(), ref))
		check(t, s.Delete(t.Context(), ref))

		wantGone(t, s, ref)
		wantTenants(t, s, "other")
		wantLatest(t, s, kept, "a", "b")

		save(t, s, ref, "a", "c", "d")
		wantBranches(t, s, ref, "a,c,d")
	})
}

func TestRequestThatWasOpenAtADeletionWritesNothingOnAnyReplica(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		deleter := open(t, location)
		replicas := []store.Store{deleter, open(t, location)}
		earlier := store.WithStart(t.Context(), time.Now().Add(-time.Minute))
		check(t, replicas[1].Save(earlier, ref, snapshot("a")))
		wantLatest(t, deleter, ref, "a")
		check(t, deleter.Delete(t.Context(), ref))
		writeLate := func() {
			for _, s := range replicas {
				check(t, s.Save(earlier, ref, snapshot("a", "late")))
				check(t, s.SaveStep(earlier, ref, step(snapshot("new"), "late")))
				check(t, putNotes(earlier, s, ref, "kind", row("key", "late")))
			}
		}
		writeLate()
		wantGone(t, deleter, ref)

		check(t, replicas[1].Save(store.WithStart(t.Context(), time.Now()), ref, snapshot("new")))
		writeLate()
		wantBranches(t, deleter, ref, "new")
		wantNotes(t, deleter, ref, "kind", "")
		wantSteps(t, deleter, ref)
	})
}

func TestTheNewestRequestWinsOnEveryReplica(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		replicas := []store.Store{open(t, location), open(t, location), open(t, location)}
		random, first := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-30*time.Second)
		for conversation := range 12 {
			ref, newest := store.Ref{Conversation: fmt.Sprint(conversation)}, -1
			for _, request := range random.Perm(6) {
				// Later histories may be shorter, as after a client's compaction.
				history := snapshot(slices.Repeat([]string{fmt.Sprint(request)}, 1+request%3)...)
				history.Time = first.Add(time.Duration(request) * 4 * time.Second)
				check(t, replicas[random.IntN(3)].Save(store.WithStart(t.Context(), history.Time), ref, history))
				newest = max(newest, request)
				wantLatest(t, replicas[0], ref, slices.Repeat([]string{fmt.Sprint(newest)}, 1+newest%3)...)
			}
		}
	})
}

func TestNotesGoWithAHistoryOrAStep(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		other := store.Ref{Conversation: "other"}
		notes := func(key string) []store.Note {
			return []store.Note{{Ref: other, Kind: "kind", Key: key, Value: []byte("1")}, {Ref: ref, Kind: "kind", Key: key, Value: []byte("2")}}
		}
		check(t, s.Save(t.Context(), ref, snapshot("a"), notes("history")...))
		check(t, s.SaveStep(t.Context(), ref, step(snapshot("a"), "tools"), notes("step")...))
		check(t, s.SaveStep(t.Context(), ref, step(snapshot("never saved")), notes("unsaved")...))
		wantNotes(t, s, other, "kind", "history=1 step=1 unsaved=1")
		wantNotes(t, s, ref, "kind", "history=2 step=2 unsaved=2")
		check(t, s.Delete(t.Context(), other, ref))
		wantGone(t, s, other)
		wantGone(t, s, ref)
	})
}

func TestDeletingAUserReachesEvenStepsWithoutAHistory(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		ann, bo := strings.Repeat("a", 20), strings.Repeat("b", 20)
		save(t, s, store.Ref{Conversation: "saved~" + ann}, "a")
		save(t, s, store.Ref{Conversation: "named~" + ann + "~" + bo}, "a")
		save(t, s, store.Ref{Tenant: "other", Conversation: "theirs~" + ann}, "a")
		check(t, s.SaveStep(t.Context(), store.Ref{Conversation: "missed~" + ann}, step(snapshot("a"))))
		ids, err := s.VoidUser(t.Context(), "", ann)
		if err != nil || !slices.Contains(ids, "saved~"+ann) || len(ids) > 2 {
			t.Fatalf("VoidUser = %q (%v)", ids, err)
		}
		for _, id := range ids {
			check(t, s.Delete(t.Context(), store.Ref{Conversation: id}))
		}
		wantSteps(t, s, store.Ref{Conversation: "missed~" + ann})
		wantListed(t, s, "", "named~"+ann+"~"+bo)
		wantListed(t, s, "other", "theirs~"+ann)
	})
}

func wantGone(t *testing.T, s store.Store, ref store.Ref) {
	t.Helper()
	_, latestErr := s.Latest(t.Context(), ref)
	_, branchesErr := s.Branches(t.Context(), ref)
	if !errors.Is(latestErr, store.ErrNotFound) || !errors.Is(branchesErr, store.ErrNotFound) {
		t.Errorf("Latest gave %v and Branches %v, want ErrNotFound", latestErr, branchesErr)
	}
	notes, err := s.AllNotes(t.Context(), ref, "kind")
	check(t, err)
	if len(notes) > 0 {
		t.Errorf("notes remain: %s", describe(notes))
	}
	wantSteps(t, s, ref)
	wantListed(t, s, ref.Tenant)
}

func TestConversationsExpireWithTheirNotes(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, cache.Options{Retention: 100 * time.Millisecond, NoSync: true})
		unsaved := store.Ref{Tenant: ref.Tenant, Conversation: "only a note"}
		save(t, s, ref, "a", "b")
		_ = s.SaveStep(t.Context(), ref, step(snapshot("a", "b"))) // a slow machine finds it expired already
		check(t, putNotes(t.Context(), s, ref, "kind", row("key", "value")))
		check(t, putNotes(t.Context(), s, unsaved, "kind", row("key", "value")))
		time.Sleep(110 * time.Millisecond)
		wantGone(t, s, ref)
		wantGone(t, s, unsaved)
		wantTenants(t, s)
	})
}

func TestSaveRenewsTheWholeConversation(t *testing.T) {
	for _, later := range []time.Duration{0, time.Hour} {
		t.Run(later.String(), func(t *testing.T) {
			eachLocation(t, func(t *testing.T, location string) {
				// A slow machine can miss the renewal: it then tries with more time.
				for retention := 200 * time.Millisecond; ; retention *= 2 {
					start := time.Now()
					s := storetest.Open(t, location, cache.Options{Retention: retention, NoSync: true})
					save(t, s, ref, "a", "b")
					check(t, putNotes(t.Context(), s, ref, "kind", row("key", "value")))
					check(t, s.Close())
					s = storetest.Open(t, location, cache.Options{Retention: later, NoSync: true})
					save(t, s, ref, "a", "c")
					if time.Since(start) >= retention {
						check(t, s.Delete(t.Context(), ref))
						check(t, s.Close())
						continue
					}
					time.Sleep(retention)
					wantBranches(t, s, ref, "a,c", "a,b")
					wantListed(t, s, ref.Tenant, ref.Conversation)
					wantTenants(t, s, ref.Tenant)
					wantNotes(t, s, ref, "kind", "key=value")
					return
				}
			})
		})
	}
}

func TestHugeHistories(t *testing.T) {
	t.Parallel()
	texts := make([]string, 20_000)
	for i := range texts {
		texts[i] = fmt.Sprint("message ", i)
	}
	texts[0] = strings.Repeat("0123456789", 4<<20)
	huge := snapshot(texts...)
	storetest.Each(t, func(t *testing.T, s store.Store) {
		check(t, s.Save(t.Context(), ref, huge))
		wantLatest(t, s, ref, texts...)
	})
}

func TestConcurrentBranchesAllSurvive(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		const agents, turns = 24, 8
		want := make([]string, agents)
		var running sync.WaitGroup
		for agent := range agents {
			running.Go(func() {
				texts := []string{"system", "task"}
				for turn := range turns {
					texts = append(texts, fmt.Sprint(agent, "/", turn))
					if err := s.Save(t.Context(), ref, snapshot(texts...)); err != nil {
						t.Error(err)
					}
				}
				want[agent] = strings.Join(texts, ",")
			})
		}
		running.Wait()
		branches, err := s.Branches(t.Context(), ref)
		check(t, err)
		var got []string
		for _, branch := range branches {
			got = append(got, strings.Join(textsOf(branch), ","))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("Branches = %q, want %q", got, want)
		}
	})
}

func TestCallsEndWithTheirContextOrTheStore(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := s.Save(ctx, ref, snapshot("a")); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled Save gave %v", err)
		}
		wantTenants(t, s)
		check(t, s.Close())
		if err := s.Save(t.Context(), ref, snapshot("a")); err == nil {
			t.Error("a closed store took a Save")
		}
	})
}

func TestReadOnlyReadsAndRefusesWrites(t *testing.T) {
	eachLocation(t, func(t *testing.T, location string) {
		s := open(t, location)
		save(t, s, ref, "a")
		check(t, s.Close())
		s = storetest.Open(t, location, cache.Options{ReadOnly: true})
		if err := s.Delete(t.Context(), ref); err == nil {
			t.Error("a read-only store took a Delete")
		}
		wantLatest(t, s, ref, "a")
	})
}
