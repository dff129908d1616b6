package stats

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
)

type shownMoney struct {
	Steps      int
	Cost       float64
	Currency   string
	ByCurrency []Money
}

func shownInStats(t *testing.T, r *Recorder, query string) shownMoney {
	t.Helper()
	type bucket struct{ Live map[string]float64 }
	got := get[struct {
		bucket
		Series     []bucket
		Currency   string
		ByCurrency struct{ Live []Money } `json:"by_currency"`
	}](t, r, "/api/stats"+query)
	inSeries := 0.0
	for _, b := range got.Series {
		inSeries += b.Live["cost"]
	}
	if math.Abs(inSeries-got.Live["cost"]) > 1e-12 {
		t.Errorf("the series costs %g, and the total %g", inSeries, got.Live["cost"])
	}
	return shownMoney{int(got.Live["steps"]), got.Live["cost"], got.Currency, got.ByCurrency.Live}
}

func shownInConversation(t *testing.T, r *Recorder, id string) shownMoney {
	t.Helper()
	got := get[struct {
		Totals     map[string]float64
		Currency   string
		ByCurrency []Money `json:"by_currency"`
	}](t, r, "/api/conversation?tenant=tenant&id="+id)
	return shownMoney{int(got.Totals["steps"]), got.Totals["cost"], got.Currency, got.ByCurrency}
}

func onModel(model, conversation string) *turn.Record {
	record := inArm("control", untouched(conversation, run(1)))
	record.Model = model
	return record
}

func TestCurrenciesAreNeverAdded(t *testing.T) {
	c := experimenting("first")
	c.Prices.Currency, c.Prices.Models = "EUR", []config.ModelPrice{{Name: "ours", Input: 10, Output: 10}}
	r, deployed := New(c, storetest.File(t), quiet), onModel("prod", "dollars")
	deployed.Rounds[0].Usage.Model = "gpt-4o-2024-08-06"
	for _, record := range []*turn.Record{onModel("gpt-4o", "mixed"), onModel("ours", "mixed"), onModel("who", "mixed"), deployed} {
		r.Observe(record)
	}
	flush(t, r)
	all := []Money{{"EUR", 1, 0.0201, 0, 0.0201, 0}, {"USD", 2, 0.0102, 0, 0.0102, 0}, {"guess", 1, 0.00204, 0, 0.00204, 0}}
	for query, want := range map[string]shownMoney{"": {4, 0.0102, "USD", all}, "?currency=guess": {4, 0.00204, "guess", all}} {
		if got := shownInStats(t, r, query); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, want %+v", query, got, want)
		}
	}
	if got := shownInConversation(t, r, "mixed"); len(got.ByCurrency) != 3 || got.Cost != 0.0201 || got.Currency != "EUR" {
		t.Errorf("the conversation shows %+v", got)
	}
	report := get[Experiments](t, r, "/api/experiments").Experiments[0]
	if cost := measureOf(report.Arms[0], "cost"); report.Currency != "USD" || cost.Count != 1 || cost.Total != 0.0051 || !strings.Contains(report.Text(), "in USD") {
		t.Errorf("the experiment's cost is %+v in %q, want only the conversation that is all in dollars", cost, report.Currency)
	}
}

// A withCounters has one set of counters, as an earlier release wrote them.
type withCounters struct {
	store.Store
	set    string
	counts map[string]int64
}

func (s withCounters) Counts(_ context.Context, set string) (map[string]int64, error) {
	return map[string]map[string]int64{s.set: s.counts}[set], nil
}

func TestCostsStoredWithoutAUnitAreNotDollars(t *testing.T) {
	span, bucket := byDay.locate(time.Now().Unix())
	field := fmt.Sprintf("%d/live/", bucket)
	s := withCounters{storetest.File(t), fmt.Sprint("stats1/series/86400/", span), map[string]int64{field + "steps": 7, field + "cost": 3e9, "writer/a": 1}}
	const figures = `"figures":{"steps":7,"cost":3000000000}`
	for _, err := range []error{ // as the first release wrote them
		s.PutNotes(t.Context(), store.Note{Ref: ref("old"), Kind: "stats1.tally", Key: "a", Value: []byte(`{"model":"gpt-4o",` + figures + `}`)}),
		s.PutNotes(t.Context(), store.Note{Ref: ref("old"), Kind: "stats1.steps", Key: "b", Value: []byte(`[{"id":"b",` + figures + `}]`)}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r, old := newRecorder(s), shownMoney{7, 3, "", []Money{{"", 7, 3, 0, 0, -3}}}
	for _, got := range []shownMoney{shownInStats(t, r, ""), shownInConversation(t, r, "old")} {
		if !reflect.DeepEqual(got, old) {
			t.Errorf("got %+v, want %+v", got, old)
		}
	}
	r.Observe(onModel("gpt-4o", "old"))
	if got := shownInStats(t, r, ""); got.Steps != 8 || got.Cost != 0.0051 || got.Currency != "USD" || got.ByCurrency[0] != old.ByCurrency[0] {
		t.Errorf("with a request in dollars: %+v", got)
	}
}

func TestManySpendersAreBoundedAndStillAddUp(t *testing.T) {
	r, h := newRecorder(storetest.File(t)), run(0)
	for i := range maxSpendersADay + 100 {
		record := untouched("run", h)
		record.Model = fmt.Sprint("model/", i)
		r.Observe(record)
	}
	r.ModelCall("model/0", turn.Usage{Reported: true, Input: 1000})
	if counted := len(r.admitted.names[byModel]); counted != maxSpendersADay {
		t.Errorf("%d names are counted", counted)
	}
	all := totals(t, r)
	for _, by := range divisions {
		rows, sum := get[Spend](t, r, "/api/spend?by="+by).Live, 0.0
		for _, row := range rows {
			sum += row.Cost + row.OwnCost
		}
		if want := all.Value(Cost) + all.Value(OwnCost); len(rows) > maxSpendersShown+1 || math.Abs(sum-want) > 1e-9 {
			t.Errorf("by %s, %d rows cost %g, want %g", by, len(rows), sum, want)
		}
	}
}
