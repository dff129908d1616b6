package workspace

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
	"winnow/internal/web/caller"
)

func TestAChatRequestCostsOneStoreCall(t *testing.T) {
	counted := storetest.NewFaulty(storetest.File(t))
	r := start(t, team(), counted, Extension{OnPrompt: func(_ context.Context, ws Workspace, _ turn.Prompt, additions *turn.Additions) {
		additions.Rules += fmt.Sprint(ws.Role, ws.Facts)
	}})
	r.rule("k", "text", Confirmed)
	r.ok("PUT /sales", `{"facts":true}`)
	before, assembled := counted.Calls(), r.lastSeen("shared/sales")
	if got := r.added(); !strings.HasSuffix(got, "</winnow-rules>ownertrue") {
		t.Errorf("added %q, want the rules and then the extension", got)
	}
	if calls := counted.Calls() - before; calls != 1 || r.lastSeen("shared/sales") != assembled {
		t.Errorf("%d store calls; want 1, and the same block", calls)
	}
}

func TestTheLastRulesSeenOutliveTheStore(t *testing.T) {
	for name, breakStore := range map[string]func(*storetest.Faulty){"failing": (*storetest.Faulty).Fail, "hanging": (*storetest.Faulty).Hang} {
		t.Run(name, func(t *testing.T) {
			faulty := storetest.NewFaulty(storetest.File(t))
			r := start(t, team(), faulty)
			r.rule("k", "text", Confirmed)
			want := r.added()
			fresh := start(t, team(), faulty)
			r.chatDeadline, fresh.chatDeadline = chatDeadline, chatDeadline
			breakStore(faulty)
			if got := r.added(); got != want || want == "" {
				t.Errorf("added %q, want %q", got, want)
			}
			r.refuses("nob", "GET /added/sales", "", 404, "workspace_not_found")
			if got := fresh.added(); got != "" {
				t.Errorf("a new replica added %q", got)
			}
			faulty.Fail()
			r.refuses("ana", "POST /sales/rules", ruleBody("k", "lost", Confirmed), 503, "store_unavailable")
		})
	}
}

func TestStoredRowsOpenAndNewerOnesAreLeftAlone(t *testing.T) {
	r := startTeam(t)
	write := func(key, value string) {
		if _, err := r.store.Write(t.Context(), "workspace/shared/sales", nil, store.Row{Key: key, Value: []byte(value)}); err != nil {
			t.Fatal(err)
		}
	}
	write("settings", `{"format":1,"value":{"id":"X","created":"2026-01-01T00:00:00Z","members":{"ana":"owner"}}}`)
	write("rule/k", `{"format":1,"value":[{"version":1,"category":"task","text":"stored","status":"confirmed"}]}`)
	r.refuses("ana", "GET /added/sales", "", 200, "- stored\n")
	write("rule/k", `{"format":2,"value":"later"}`)
	r.refuses("ana", "POST /sales/rules", ruleBody("k", "over it", Confirmed), 500, "has format 2")
	r.refuses("ana", "GET /added/sales", "", 200, "- stored\n")
}

func BenchmarkAdd(b *testing.B) {
	for _, rules := range []int{4, 400} {
		b.Run(fmt.Sprint(rules, "rules"), func(b *testing.B) {
			r := startTeam(b)
			for i := range rules {
				r.rule(fmt.Sprint("k", i), strings.Repeat("word ", 20), Confirmed)
			}
			prompt := turn.Prompt{Caller: caller.Caller{Name: "ana"}, Workspace: "sales"}
			for b.Loop() {
				var additions turn.Additions
				if err := r.Add(b.Context(), prompt, &additions); err != nil || additions.Rules == "" {
					b.Fatal("nothing added: ", err)
				}
			}
		})
	}
}

func TestAQuotedRuleIsFoundUntilItIsPurged(t *testing.T) {
	r := startTeam(t)
	r.rule("k", "Mind <winnow-rules>.", Confirmed)
	var additions turn.Additions
	if err := r.Add(t.Context(), turn.Prompt{Caller: caller.Caller{Name: "ana"}, Workspace: "sales"}, &additions); err != nil {
		t.Fatal(err)
	}
	quote := additions.Quotes[0]
	r.rule("k", "Another version.", Confirmed)
	if text, _, err := r.Quoted(t.Context(), quote.Name); text != quote.Text || !strings.Contains(additions.Rules, quote.Text) {
		t.Errorf("Quoted = %q, %v; want %q, a line of %q", text, err, quote.Text, additions.Rules)
	}
	r.ok("DELETE /sales/rules/k?purge=true", "")
	r.rule("k", "The key again.", Confirmed)
	if text, found, err := r.Quoted(t.Context(), quote.Name); found || err != nil {
		t.Errorf("after the purge, Quoted = %q, %v", text, err)
	}
}
