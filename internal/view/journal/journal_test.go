package journal_test

import (
	"encoding/hex"
	"reflect"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/view/journal"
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
		page, _ := journal.New(kept).Open(t.Context(), ref, "s", run(t, steps, 1))
		if steps > 1 && page.Entry.Limit != 900 {
			t.Fatalf("the entry is lost at step %d", steps)
		}
		if notes := page.Write(journal.Entry{Limit: 900}); notes != nil && kept.PutNotes(t.Context(), notes...) == nil {
			writes++
		}
	}
	if writes > 8 {
		t.Errorf("%d writes for an entry that never changed", writes)
	}
	otherHistory, _ := journal.New(kept).Open(t.Context(), ref, "s", run(t, 50, 2))
	otherSettings, _ := journal.New(kept).Open(t.Context(), ref, "z", run(t, 50, 1))
	if otherHistory.Entry.Limit != 0 || otherSettings.Entry.Limit != 0 {
		t.Error("the entry applies where it was not made")
	}
}

func TestAReplyMustWaitForAnyEntryThatDoesMoreThanDateIt(t *testing.T) {
	kept, first := storetest.File(t), journal.Entry{Seen: 1.2, Cache: journal.Cache{Units: 1, Used: 1000}}
	page, _ := journal.New(kept).Open(t.Context(), ref, "s", run(t, 1, 1))
	if page.OnlyDates(first) || kept.PutNotes(t.Context(), page.Write(first)...) != nil {
		t.Fatal("the first entry must be stored")
	}
	page, _ = journal.New(kept).Open(t.Context(), ref, "s", run(t, 2, 1))
	for i, change := range []func(*journal.Entry){
		func(*journal.Entry) {},
		func(e *journal.Entry) { e.Cut.Units = 2 },
		func(e *journal.Entry) { e.Cache.Misses = 1 },
		func(e *journal.Entry) { e.Rounds = []journal.Round{{After: 2}} },
	} {
		next := journal.Entry{Seen: 1.2, Cache: journal.Cache{Units: 2, Used: 2000}}
		change(&next)
		if page.OnlyDates(next) != (i == 0) {
			t.Errorf("%+v only dates its request: %t", next, i != 0)
		}
	}
}

func TestFormatOneStillOpens(t *testing.T) {
	const stored = `{"format":1,"cut":{"units":1,"reserve":9},"rounds":[{"after":1,"mixed":true,"offer":1,"reply":"r","turn":["e30="],` +
		`"turn_tokens":3,"answers":[{"call_id":"a","text":"x","tokens":5,"folded":"f"}]}],"limit":900,"ratio":1.5,"seen":2}`
	kept, h := storetest.File(t), run(t, 1, 1)
	if err := kept.PutNotes(t.Context(), store.Note{Ref: ref, Kind: "journal", Key: "s" + hex.EncodeToString(h.Chain()[1][:16]), Value: []byte(stored)}); err != nil {
		t.Fatal(err)
	}
	want := journal.Entry{Format: 1, Cut: plan.Cut{Units: 1, Reserve: 9}, Limit: 900, Ratio: 1.5, Seen: 2, Rounds: []journal.Round{{
		After: 1, Mixed: true, Offer: plan.ByTool, Reply: "r", Turn: [][]byte{[]byte("{}")}, TurnTokens: 3,
		Answers: []journal.Answer{{CallID: "a", Text: "x", Tokens: 5, Placeholder: "f"}},
	}}}
	if page, _ := journal.New(kept).Open(t.Context(), ref, "s", h); !reflect.DeepEqual(page.Entry, want) {
		t.Errorf("got %+v", page.Entry)
	}
}
