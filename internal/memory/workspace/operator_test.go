package workspace

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
)

func (r *site) decides(d decision, status int) (decided Rule) {
	r.t.Helper()
	router, got := chi.NewRouter(), httptest.NewRecorder()
	r.MountForOperators(router)
	d.Key = "k"
	router.ServeHTTP(got, httptest.NewRequest(http.MethodPost, "/workspace/decision?workspace=shared/sales", strings.NewReader(encode(d))))
	if got.Code != status {
		r.t.Fatalf("%+v gave %d %s, want %d", d, got.Code, got.Body, status)
	}
	return decode[Rule](r.t, got.Body.String())
}

// startUndecided has a stale rule, a proposal for the old schema and one for the new.
func startUndecided(t *testing.T) *site {
	r := startTeam(t)
	r.ok("POST /sales/rules", encode(NewRule{"k", Content{Category: "schema", Text: "One.", SchemaVersion: "v1"}, Confirmed}))
	r.ok("POST /sales/rules", encode(NewRule{"k", Content{Category: "schema", Text: "Two.", SchemaVersion: "v1"}, Proposed}))
	r.ok("POST /sales/rules", encode(NewRule{"k", Content{Category: "schema", Text: "Three.", SchemaVersion: "v2"}, Proposed}))
	r.ok("PUT /sales/schema", `{"version":"v2"}`)
	return r
}

func TestEveryDecisionCanBeUndone(t *testing.T) {
	t.Parallel()
	r := startUndecided(t)
	before := r.ok("GET /sales/rules", "")
	for _, tt := range []struct {
		action  string
		version int
		waiting []string
	}{
		{"confirm", 1, []string{"Two.", "Three."}}, {"confirm", 2, []string{"Three."}}, {"confirm", 3, nil},
		{"reject", 2, []string{"Three."}}, {"reject", 3, []string{"Two."}},
	} {
		d := decision{Action: tt.action, Version: tt.version, Schema: "v2"}
		got := r.decides(d, http.StatusOK)
		var waiting []string
		for _, number := range got.Waiting {
			waiting = append(waiting, string(got.Versions[number-1].Text))
		}
		if !slices.Equal(waiting, tt.waiting) {
			t.Errorf("after %+v, %q wait; want %q", d, waiting, tt.waiting)
		}
		r.decides(d, http.StatusConflict)
		if d.Action == "confirm" {
			d.Version = got.Active
		}
		r.decides(decision{Action: "undo", Version: d.Version, By: "another"}, http.StatusConflict)
		r.decides(decision{Action: "undo", Version: d.Version}, http.StatusOK)
		if after := r.ok("GET /sales/rules", ""); after != before {
			t.Fatalf("undoing %+v left\n%s\nwant\n%s", tt, after, before)
		}
	}
}

func TestADecisionOnAnOutdatedPageChangesNothing(t *testing.T) {
	t.Parallel()
	r := startUndecided(t)
	r.decides(decision{Action: "confirm", Version: 2, Schema: "v1"}, http.StatusConflict)
	r.decides(decision{Action: "undo", Version: 1}, http.StatusConflict)
	confirmed := r.decides(decision{Action: "confirm", Version: 1, Schema: "v2"}, http.StatusOK)
	r.rule("k", "A member's later proposal.", Proposed)
	r.decides(decision{Action: "undo", Version: confirmed.Active}, http.StatusConflict)
	r.refuses("ana", "POST /sales/workspace/decision", "{}", http.StatusNotFound, "")
	r.refuses("ana", "PUT /sales/members/sam", `{"role":"operator"}`, http.StatusBadRequest, "role")
}
