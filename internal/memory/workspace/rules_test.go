package workspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func (r *site) leftOut() (reasons []string) {
	for _, left := range decode[Preview](r.t, r.ok("GET /sales/prompt", "")).LeftOut {
		reasons = append(reasons, fmt.Sprint(left.Key, left.Version, " ", left.Reason))
	}
	return reasons
}

func TestARulesLife(t *testing.T) {
	r := startTeam(t)
	r.ok("PUT /sales", members)
	for _, step := range []struct{ route, body, inUse string }{
		{"POST /sales/rules", ruleBody("k", "one", Proposed), ""},
		{"POST /sales/rules/k/confirm", "", "one"},
		{"POST /sales/rules/k/confirm", "", "one"},
		{"POST /sales/rules", ruleBody("k", "two", Proposed), "one"},
		{"DELETE /sales/rules/k?version=2", "", "one"},
		{"POST /sales/rules", ruleBody("k", "three", Confirmed), "three"},
		{"DELETE /sales/rules/k", "", ""},
		{"POST /sales/rules", ruleBody("k", "four", Proposed), ""},
		{"POST /sales/rules/k/confirm", `{"version":1}`, "one"},
		{"POST /sales/rules", ruleBody("k", "six", Proposed), "one"},
	} {
		if got := r.call("sam", step.route, step.body); got.status/100 != 2 {
			t.Fatalf("%s = %v", step.route, got)
		}
		if got := r.added(); step.inUse == "" && got != "" || step.inUse != "" && !strings.HasSuffix(got, ":\n- "+step.inUse+"\n</winnow-rules>") {
			t.Fatalf("after %s %s, added %q; want %q", step.route, step.body, got, step.inUse)
		}
	}
	if got, want := r.leftOut(), []string{"k1 superseded", "k2 rejected", "k3 withdrawn", "k4 superseded", "k6 unconfirmed"}; !slices.Equal(got, want) {
		t.Errorf("left out %v, want %v", got, want)
	}
	if got := decode[RuleList](t, r.ok("GET /sales/rules", "")).Rules[0]; len(got.Versions) != 6 || got.Active != 5 || got.Versions[4].ConfirmedBy != "sam" {
		t.Errorf("listed %+v", got)
	}
	r.ok("DELETE /sales/rules/k?purge=true", "")
	if got := r.ok("GET /sales/rules", ""); got != `{"rules":[]}`+"\n" {
		t.Errorf("after purging: %s", got)
	}
}

func TestReconfirmingNeverConfirmsAProposalUnread(t *testing.T) {
	r := startTeam(t)
	r.ok("POST /sales/rules", `{"key":"k","category":"schema","text":"known","status":"confirmed","schema_version":"v1"}`)
	r.rule("k", "unread", Proposed)
	before := r.added()
	r.ok("PUT /sales/schema", `{"version":"v2"}`)
	r.refuses("ana", "GET /added/sales", "", 409, "k (confirmed for v1)")
	r.refuses("ana", "POST /sales/rules/k/confirm", "", 409, "version_needed")
	r.ok("POST /sales/rules/k/confirm", `{"version":1}`)
	if got := r.added(); got != before {
		t.Errorf("added %q, want %q", got, before)
	}
	if got := r.leftOut(); !slices.Contains(got, "k4 unconfirmed") {
		t.Errorf("left out %v; the proposal must still be waiting", got)
	}
}

func TestAnOverdueRuleIsFlaggedAndStillUsed(t *testing.T) {
	r := startTeam(t)
	r.ok("POST /sales/rules", `{"key":"k","category":"task","text":"t","status":"confirmed","review_by":"2001-01-01"}`)
	if got := decode[Preview](t, r.ok("GET /sales/prompt", "")).Included; len(got) != 1 || !got[0].Overdue {
		t.Errorf("included %+v", got)
	}
	if decode[Rule](t, r.ok("POST /sales/rules/k/confirm", `{"review_by":"2999-01-01T00:00:00Z"}`)).Overdue {
		t.Error("still overdue with a new date")
	}
}
