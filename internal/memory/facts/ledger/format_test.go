package ledger

import (
	"testing"

	"winnow/internal/memory/facts/search"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

// These rows are in users' stores: add to them, and never change one.
func TestFormatOneOpens(t *testing.T) {
	kept := storetest.File(t)
	var rows []store.Row
	for key, value := range map[string]string{
		"f/aa": `1{"id":"aa","order":2,"status":"active","text":"Ann keeps bees.","tokens":4,"time":"2024-05-08T10:00:00Z","source":"§1a2b3c4d",` +
			`"date":"2024-05","keywords":["hive"],"entities":["Ann"],"origins":[{"conversation":"c1","turn":"t1","message":"§1a2b3c4d"}],"digest":"d1","merges":["bb"]}`,
		"f/bb":    `1{"id":"bb","order":1,"status":"superseded","text":"Ann keeps something.","tokens":4,"time":"2024-05-07T10:00:00Z"}`,
		"f/cc":    `1{"id":"cc","order":3,"status":"deleted"}`,
		"v/aa":    "1880e2c3def5df90779dd841e\x7f\x00",
		"c/c1":    "1",
		"t/c1/t1": `1{"stage":"done"}`,
		"t/c1/t2": `1{"message":"§5e6f7a8b","speaker":"user","text":"And hens.","time":"2024-05-08T10:01:00Z","stage":"pending","order":4}`,
	} {
		rows = append(rows, store.Row{Key: key, Value: []byte(value)})
	}
	if _, err := kept.Write(t.Context(), "facts/w", nil, rows...); err != nil {
		t.Fatal(err)
	}
	l := New(kept, "w", "e")
	if err := l.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, want := l.Totals(), (Totals{Active: 1, Superseded: 1, Deleted: 1, Turns: 2, PendingTurns: 1}); got != want {
		t.Errorf("totals = %+v, want %+v", got, want)
	}
	for _, q := range []search.Query{{Terms: []string{"hive"}}, {Vector: []float32{1, 0}}} {
		if found := l.Search(Reader{}, q, 5); len(found) != 1 || found[0].Text != "Ann keeps bees." || found[0].Source != "§1a2b3c4d" {
			t.Errorf("%+v found %+v", q, found)
		}
	}
	if w := l.NextWindow("c1", WindowTurns); len(w.New) != 1 || w.New[0].Text != "And hens." {
		t.Errorf("window = %+v", w)
	}
	if deleted, err := l.DeleteConversation(t.Context(), "c1"); err != nil || deleted != 1 || len(l.Latest(Reader{}, Active, 5)) != 1 {
		t.Errorf("DeleteConversation = %d, %v; want the merged fact gone and its fragment back", deleted, err)
	}
}
