package session_test

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/session"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

var ref = store.Ref{Tenant: "t", Conversation: "c"}

func run(t *testing.T, steps, lines int) *history.History {
	t.Helper()
	request, err := wire.Parser{}.Parse(chat.Format{}, proxytest.Chat{}.Encode(proxytest.ToolRun(steps, lines)))
	if err != nil {
		t.Fatal(err)
	}
	return request.History
}

func TestEntryFollowsALongRunAndNoOther(t *testing.T) {
	kept, writes := storetest.File(t), 0
	for steps := 1; steps <= 50; steps++ {
		page, _ := session.NewJournal(kept).Open(t.Context(), ref, "s", run(t, steps, 1), false)
		if steps > 1 && page.Entry().Limit != 900 {
			t.Fatalf("the entry is lost at step %d", steps)
		}
		if notes := page.Keep(session.Of(session.Entry{Limit: 900}), "", false).Notes; notes != nil && kept.PutNotes(t.Context(), notes...) == nil {
			writes++
		}
	}
	if writes > 8 {
		t.Errorf("%d writes for an entry that never changed", writes)
	}
	otherHistory, _ := session.NewJournal(kept).Open(t.Context(), ref, "s", run(t, 50, 2), false)
	otherSettings, _ := session.NewJournal(kept).Open(t.Context(), ref, "z", run(t, 50, 1), false)
	if otherHistory.Entry().Limit != 0 || otherSettings.Entry().Limit != 0 {
		t.Error("the entry applies where it was not made")
	}
}

func TestAReplyMustWaitForAnyEntryThatDoesMoreThanDateIt(t *testing.T) {
	kept, first := storetest.File(t), session.Entry{Seen: 1.2, Cache: session.CacheState{Units: 1, Used: 1000}}
	page, _ := session.NewJournal(kept).Open(t.Context(), ref, "s", run(t, 1, 1), false)
	if write := page.Keep(session.Of(first), "", false); write.Stored == nil || kept.PutNotes(t.Context(), write.Notes...) != nil {
		t.Fatal("the first entry must be stored")
	}
	page, _ = session.NewJournal(kept).Open(t.Context(), ref, "s", run(t, 2, 1), false)
	for i, change := range []func(*session.Entry){
		func(*session.Entry) {},
		func(e *session.Entry) { e.Cut.Units = 2 },
		func(e *session.Entry) { e.Cache.Misses = 1 },
		func(e *session.Entry) { e.Rounds = []session.StoredRound{{After: 2}} },
	} {
		next := session.Entry{Seen: 1.2, Cache: session.CacheState{Units: 2, Used: 2000}}
		change(&next)
		if waits := page.Keep(session.Of(next), "", false).Stored != nil; waits != (i > 0) {
			t.Errorf("the reply waits for %+v: %t", next, waits)
		}
	}
}

func TestATurnThatChangesOnlyTheTimeStoresNoRoundAgain(t *testing.T) {
	kept, recalled := storetest.File(t), strings.Repeat("recalled ", 1000)
	rounds, stored := []session.StoredRound{{After: 1, Answers: []session.ShownAnswer{{Text: recalled}}}}, 0
	for steps := 1; steps <= 40; steps++ {
		// Each turn is served by a replica that knows only the store.
		page, _ := session.NewJournal(kept).Open(t.Context(), ref, "s", run(t, steps, 1), false)
		if got := page.Entry(); steps > 1 && (got.Cache.Used != int64(steps-1) || !reflect.DeepEqual(got.Rounds, rounds)) {
			t.Fatalf("step %d goes on from %+v, with %d rounds", steps, got.Cache, len(got.Rounds))
		}
		entry := session.Entry{Rounds: rounds, Cache: session.CacheState{Units: steps, Used: int64(steps)}}
		notes := page.Keep(session.Of(entry), "", false).Notes
		if err := kept.PutNotes(t.Context(), notes...); err != nil {
			t.Fatal(err)
		}
		stored += len(notes[0].Value)
	}
	if stored > 6*len(recalled) {
		t.Errorf("40 turns stored %d bytes for a round of %d", stored, len(recalled))
	}
}

func TestFormatOneStillOpens(t *testing.T) {
	const stored = `{"format":1,"cut":{"units":1,"reserve":9},"rounds":[{"after":1,"mixed":true,"offer":1,"reply":"r","turn":["e30="],` +
		`"turn_tokens":3,"answers":[{"call_id":"a","text":"x","tokens":5,"folded":"f"}]}],"limit":900,"ratio":1.5,"seen":2}`
	kept, h := storetest.File(t), run(t, 1, 1)
	if err := kept.PutNotes(t.Context(), store.Note{Ref: ref, Kind: "journal", Key: "s" + hex.EncodeToString(h.Chain()[1][:16]), Value: []byte(stored)}); err != nil {
		t.Fatal(err)
	}
	want := session.Entry{Format: 1, Cut: plan.Cut{Units: 1, Reserve: 9}, Limit: 900, Ratio: 1.5, Seen: 2, Rounds: []session.StoredRound{{
		After: 1, Mixed: true, Offer: plan.ByTool, Reply: "r", Turn: [][]byte{[]byte("{}")}, TurnTokens: 3,
		Answers: []session.ShownAnswer{{CallID: "a", Text: "x", Tokens: 5, Placeholder: "f"}},
	}}}
	if page, _ := session.NewJournal(kept).Open(t.Context(), ref, "s", h, false); !reflect.DeepEqual(page.Entry(), want) {
		t.Errorf("got %+v", page.Entry())
	}
}
