package stats

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/web"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
)

// serve archives and counts a request, as the proxy would.
func serve(t *testing.T, r *Recorder, conversation string, h *history.History, p *plan.Plan) {
	t.Helper()
	var raw [][]byte
	for _, m := range h.Messages {
		raw = append(raw, m.Raw)
	}
	format := formats.All[0]
	h, err := wire.FromMessages(format, raw)
	if err == nil {
		err = r.store.Save(t.Context(), ref(conversation), store.Snapshot{Format: format.Name(), Messages: h.Elements(), Time: time.Now()})
	}
	if err != nil {
		t.Fatal(err)
	}
	record := untouched(conversation, h)
	record.Plan = p
	finish(t, r, record)
}

func TestEachStepShowsItsOwnBranchAndFates(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s store.Store) {
		r := newRecorder(s)
		serve(t, r, "a/b", run(1), nil)
		serve(t, r, "a/b", run(2), &plan.Plan{Fates: []plan.Fate{{}, {}, {Action: plan.Drop}, {Action: plan.Drop, Excerpted: true}, {}, {Action: plan.Stub}}})
		serve(t, r, "a/b", historyOf(opening("task"), units(7, 1)), nil)

		const query = "?tenant=tenant&id=a%2Fb"
		steps := get[struct{ Steps []struct{ ID string } }](t, r, "/api/conversation"+query).Steps
		for i, want := range []string{
			"kept action 0, kept result 0",
			"dropped action 0, excerpted result 0, kept action 1, stubbed result 1",
			"kept action 7, kept result 7",
		} {
			var got []string
			for _, m := range get[Messages](t, r, "/api/conversation/messages"+query+"&step="+steps[i].ID).Items[2:] {
				got = append(got, m.Fate+" "+m.Preview)
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("step %d = %q, want %q", i+1, got, want)
			}
		}
		if got := get[Original](t, r, "/api/conversation/message"+query+"&index=5&step="+steps[1].ID); got.Raw != string(units(1, 1)[1].Raw) {
			t.Errorf("the stubbed message's original = %+v", got)
		}
		if got := get[Messages](t, r, "/api/conversation/messages"+query+"&step=last"); got.Step != steps[2].ID || got.Items[2].Preview != "action 7" {
			t.Errorf("the last step = %+v, want %s", got, steps[2].ID)
		}
	})
}

func TestStepsLeaveOutTheirZerosOnlyOnRequest(t *testing.T) {
	r := newRecorder(storetest.File(t))
	serve(t, r, "run", run(1), nil)
	figures := func(query string) map[string]float64 {
		type step struct{ Figures map[string]float64 }
		return get[struct{ Steps []step }](t, r, "/api/conversation?tenant=tenant&id=run"+query).Steps[0].Figures
	}
	all, sparse := figures(""), figures("&zeros=omit")
	if _, has := sparse["recalls"]; has || len(all) < int(figureCount) {
		t.Errorf("the figures are %v, and without zeros %v", all, sparse)
	}
	for name, want := range all {
		if sparse[name] != want {
			t.Errorf("without zeros, %s = %v, want %v", name, sparse[name], want)
		}
	}
}

func TestListsComeInPages(t *testing.T) {
	r := newRecorder(storetest.File(t))
	for i := range conversationsPerPage {
		serve(t, r, fmt.Sprint("short-", i), run(0), nil)
	}
	serve(t, r, "long", run(messagesPerPage/2), nil)
	type item struct{ Totals struct{ Steps int } }
	for path, want := range map[string]int{"": conversationsPerPage, "?offset=50": 1, "?offset=99": 0, "?match=lon": 1} {
		if got := get[web.Page[item]](t, r, "/api/conversations"+path).Items; len(got) != want || want > 0 && got[0].Totals.Steps != 1 {
			t.Errorf("%q lists %v, want %d conversations of one step", path, got, want)
		}
	}
	got := get[Messages](t, r, "/api/conversation/messages?tenant=tenant&id=long&offset=200")
	if got.Total != 202 || len(got.Items) != 2 || got.Items[0].Index != 200 {
		t.Errorf("the second page = %+v", got)
	}
}

func TestBadQueriesNameTheirFault(t *testing.T) {
	r := newRecorder(storetest.File(t))
	serve(t, r, "run", run(1), nil)
	for path, want := range map[string]string{
		"stats?period=decade":                               "400 period must be",
		"experiments?name=other":                            "404 no experiment",
		"conversations?offset=-1":                           "400 offset must be",
		"conversation?id=run":                               "400 tenant and id",
		"conversation?tenant=other&id=run":                  "404 no conversation",
		"conversation/messages?tenant=tenant&id=run&step=x": "404 no step",
		"conversation/message?tenant=tenant&id=run&index=4": "404 only 4 messages",
	} {
		if w := call(r, "GET", "/api/"+path, ""); fmt.Sprint(w.Code) != want[:3] || !strings.Contains(w.Body.String(), want[4:]) {
			t.Errorf("%s = %d %s, want %s", path, w.Code, w.Body, want)
		}
	}
}
