package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

const members = `{"members":{"sam":"steward","vic":"viewer"}}`

func TestEveryRoleOnEveryRoute(t *testing.T) {
	t.Parallel()
	tests := []struct {
		route, body string
		least       Role
	}{
		{"GET /", "", Viewer},
		{"PUT /", `{"facts":true}`, Steward},
		{"PUT /", `{"members":{"ana":"owner"}}`, Owner},
		{"DELETE /", "", Owner},
		{"PUT /members/{client}", `{"role":"owner"}`, Owner},
		{"DELETE /members/{client}", "", Owner},
		{"GET /rules", "", Viewer},
		{"POST /rules", ruleBody("new", "text", Proposed), Steward},
		{"POST /rules/{key}/confirm", "", Steward},
		{"DELETE /rules/{key}", "", Steward},
		{"POST /proposals", `{"conversation":"c"}`, Steward},
		{"GET /schema", "", Viewer},
		{"PUT /schema", `{"version":"v3"}`, Steward},
		{"GET /prompt", "", Viewer},
		{"POST /profile", "n\n1", Viewer},
		{"GET /artifacts", "", Viewer},
		{"POST /artifacts", artifactBody("new", "text"), Steward},
		{"GET /artifacts/{name}", "", Viewer},
		{"DELETE /artifacts/{name}", "", Steward},
		{"POST /artifacts/{name}/restore", `{"version":1}`, Steward},
		{"POST /artifacts/{name}/refresh", "n\n1", Viewer},
		{"GET /export", "", Viewer},
		{"POST /import", "format: 1\nschema: {version: v9}", Steward},
		{"POST /import", "format: 1\nmembers: {sam: owner}", Owner},
	}
	covered := map[string]bool{}
	for _, tt := range tests {
		covered[tt.route] = true
	}
	for _, route := range New(Options{}).routes() {
		if route.Role != Operator && !covered[route.Method+" "+route.Pattern] {
			t.Errorf("the table lacks %s %s", route.Method, route.Pattern)
		}
	}
	storetest.Each(t, func(t *testing.T, st store.Store) {
		cfg := team()
		cfg.Memory = config.Memory{Model: "m", BaseURL: startModel(t, `{"rules":[]}`).url}
		r := start(t, cfg, st)
		saveConversation(t, st, "client-ana", "c", "hello")
		saveConversation(t, st, "client-sam", "c", "hello")
		for i, tt := range tests {
			for _, who := range []struct {
				key  string
				role Role
			}{{"nob", ""}, {"vic", Viewer}, {"sam", Steward}, {"ana", Owner}} {
				ws := fmt.Sprintf("/w%d%s", i, who.key)
				r.ok("PUT "+ws, members)
				r.ok("POST "+ws+"/rules", ruleBody("x", "text", Proposed))
				r.ok("POST "+ws+"/artifacts", artifactBody("x", "text"))
				before := r.ok("GET "+ws+"/export", "")
				route := strings.NewReplacer(" ", " "+ws, "{client}", "sam", "{key}", "x", "{name}", "x").Replace(tt.route)
				switch got := r.call(who.key, strings.TrimSuffix(route, "/"), tt.body); {
				case who.role.rank() >= tt.least.rank():
					if got.status/100 != 2 {
						t.Errorf("%s by the %s = %v, want success", tt.route, who.role, got)
					}
				case who.role == "" && got.status != http.StatusNotFound, who.role != "" && got.status != http.StatusForbidden:
					t.Errorf("%s by %s = %v, want 404 for a stranger and else 403", tt.route, who.key, got)
				case r.ok("GET "+ws+"/export", "") != before:
					t.Errorf("%s by %s was refused, yet changed the workspace", tt.route, who.key)
				}
			}
		}
	})
}

func TestAStrangerLearnsNothing(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	free := r.call("nob", "GET /sales", "")
	r.ok("PUT /sales", members)
	if taken := r.call("nob", "GET /sales", ""); taken != free {
		t.Errorf("a taken name gives %v and a free one %v", taken, free)
	}
	r.refuses("nob", "POST /sales/rules", "not JSON", 404, "workspace_not_found")
	r.refuses("nob", "GET /added/sales", "", 404, "workspace_not_found")
	if got := r.call("nob", "GET ", ""); strings.Contains(got.body, "sales") || !strings.Contains(r.ok("GET ", ""), "sales") {
		t.Errorf("the list must show sales to members only; a stranger got %s", got.body)
	}
}

func TestOnlyAGoodWriteCreatesAWorkspace(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	if got := r.call("nob", "GET /added/sales", ""); got != (answer{200, ""}) {
		t.Errorf("a chat request before the first write gives %v, want nothing added", got)
	}
	r.refuses("nob", "POST /sales/rules", `{"key":"k"}`, 400, "category")
	r.refuses("nob", "PUT /sales", `{"members":{"typo":"viewer"}}`, 400, "not a client")
	r.refuses("nob", "POST /sales/profile", "n\n1", 200, "number")
	r.rule("k", "text", Confirmed)
	if got := decode[Summary](t, r.ok("GET /sales", "")); len(got.Members) != 1 || got.Members["ana"] != Owner {
		t.Errorf("members = %v, want the first writer as the owner", got.Members)
	}
}

func TestAWorkspaceAlwaysHasAnOwner(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	r.ok("PUT /sales", `{"facts":true}`)
	if got := decode[Summary](t, r.ok("PUT /sales", members)); got.Members["ana"] != Owner || !got.Facts {
		t.Errorf("got %+v; the sender and the fields left out must stay", got)
	}
	r.refuses("ana", "PUT /sales", `{"members":{"ana":"viewer"}}`, 400, "without an owner")
	r.refuses("ana", "PUT /sales/members/ana", `{"role":"steward"}`, 400, "without an owner")
	r.refuses("ana", "DELETE /sales/members/ana", "", 400, "without an owner")
	r.refuses("ana", "POST /sales/import", "format: 1\nmembers: {ana: viewer}", 400, "without an owner")
	r.refuses("ana", "PUT /sales/members/sam", `{"role":"admin"}`, 400, "owner, steward or viewer")
	r.ok("PUT /sales/members/sam", `{"role":"owner"}`)
	r.ok("DELETE /sales/members/ana", "")
	r.refuses("ana", "GET /added/sales", "", 404, "workspace_not_found")

	cfg := team()
	cfg.Clients = cfg.Clients[1:]
	r.refuses("sam", "PUT /sales/members/ana", `{"role":"owner"}`, 200, "")
	start(t, cfg, r.store).refuses("sam", "DELETE /sales/members/sam", "", 400, "without an owner")
}

func TestWithoutClientsAWorkspaceIsItsTenants(t *testing.T) {
	t.Parallel()
	r := start(t, config.Default(), storetest.File(t))
	r.rule("k", "mine", Confirmed)
	r.refuses("other", "GET /sales/rules", "", 404, "workspace_not_found")
	r.refuses("other", "POST /sales/rules", ruleBody("k", "theirs", Confirmed), 201, `"version":1`)
	r.refuses("ana", "PUT /sales", members, 400, "names clients")
	if got := r.added(); !strings.Contains(got, "mine") || strings.Contains(got, "theirs") {
		t.Errorf("added %q", got)
	}
}

func TestRoutesAreOffOnAnOpenListenerWithoutClients(t *testing.T) {
	t.Parallel()
	for listen, want := range map[string]int{":8484": 404, "0.0.0.0:1": 404, "[::]:1": 404, "localhost:1": 200, "[::1]:1": 200} {
		alone, shared := config.Default(), team()
		alone.Listen, shared.Listen = listen, listen // only read: the test's server is on loopback
		start(t, alone, storetest.File(t)).refuses("ana", "PUT /sales", "", want, "")
		start(t, shared, storetest.File(t)).ok("PUT /sales", "")
	}
}

func TestDeletingRemovesEverything(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st store.Store) {
		var failing atomic.Bool
		r := start(t, team(), st, Extension{OnDelete: func(context.Context, Workspace) error {
			if failing.Load() {
				return errors.New("not now")
			}
			return nil
		}})
		other := start(t, team(), st)
		r.rule("k", "old", Confirmed)
		r.ok("POST /sales/artifacts", artifactBody("a", "text"))
		other.added()

		failing.Store(true)
		r.refuses("ana", "DELETE /sales", "", 500, "not now")
		failing.Store(false)
		r.ok("DELETE /sales", "")
		if left, err := st.TableNames(t.Context(), ""); err != nil || len(left) > 0 {
			t.Errorf("tables left: %v, %v", left, err)
		}
		r.rule("j", "new", Confirmed)
		if got := other.added(); strings.Contains(got, "old") || !strings.Contains(got, "new") {
			t.Errorf("another replica adds %q", got)
		}
	})
}

func TestBadInputNamesTheCause(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	r.rule("k", "text", Confirmed)
	for _, tt := range []struct {
		route, body string
		status      int
		want        string
	}{
		{"PUT /a%2Fb", "", 400, "workspace's name"},
		{"PUT /sales", `{"fact":true}`, 400, "unknown field"},
		{"PUT /sales", `{"facts":"yes"}`, 400, "facts must be true or false"},
		{"PUT /sales", `{} {}`, 400, "goes on after"},
		{"PUT /sales", strings.Repeat(" ", maxBody+1), 413, "limit of 1048576 bytes"},
		{"POST /sales/rules", `{"key":"k","category":"task","text":7}`, 400, "winnow: text must be a string"},
		{"POST /sales/rules", ruleBody(`a"b`, "text", Confirmed), 400, "key must be"},
		{"POST /sales/rules", ruleBody("k", " ", Confirmed), 400, "text is missing"},
		{"POST /sales/rules", ruleBody("k", "a\U000e0041", Confirmed), 400, "invisible"},
		{"POST /sales/rules", ruleBody("k", strings.Repeat("a", maxRuleText+1), Confirmed), 400, "the limit is"},
		{"POST /sales/rules", ruleBody("k", "text", ""), 400, "status must be"},
		{"POST /sales/rules/k/confirm", `{"review_by":"soon"}`, 400, "review_by must be"},
		{"POST /sales/rules/k/confirm", `{"version":2}`, 404, "versions 1 to 1"},
		{"DELETE /sales/rules/j", "", 404, "no rule"},
		{"PUT /sales/schema", `{}`, 400, "version is missing"},
		{"PUT /sales/schema", `{"version":"v1","joins":[{"from":"a.b","to":"c.d"}]}`, 400, "no table.column"},
		{"POST /sales/artifacts", `{"name":"a","content":"x"}`, 400, "contract is missing"},
		{"POST /sales/artifacts", strings.Replace(artifactBody("a", "x"), "number", "money", 1), 400, "must be one of"},
		{"POST /sales/profile?delimiter=;", "n\n1", 400, "%3B"},
		{"POST /sales/proposals", "", 400, "memory.model"},
		{"POST /sales/import", "format: 2\nnovel: 1", 400, "format 2"},
		{"POST /sales/import", "format: 1\nrule: []", 400, "line 2: unknown field rule\""},
		{"POST /sales/import", "format: 1\nrules: [{key: a, category: task, text: t, status: proposed, created: 2030-01-01T00:00:00+24:00}]", 400, "created must be"},
		{"POST /sales/import", "format: 1\nrules: [{key: a, earlier: [&v {text: " + strings.Repeat("t", 1<<16) + "}" + strings.Repeat(", *v", 700) + "]}]", 413, "more than a workspace can hold"},
		{"POST /sales/artifacts", artifactBody("a", "fine\npassword=hunter2\n"), 400, "line 2 of content"},
		{"POST /sales/import", "format: 1\n---\nformat: 1", 400, "goes on after"},
		{"POST /sales/import", "format: 1\nrules: [{key: a}]", 400, `rule \"a\": status must be`},
	} {
		r.refuses("ana", tt.route, tt.body, tt.status, tt.want)
	}
}

func TestSecretsAreRefusedOnEveryWayIn(t *testing.T) {
	t.Parallel()
	const leak = "postgres://report:hunter2@db/sales"
	r := startTeam(t)
	r.rule("k", "Use the connection warehouse; its password is in $WAREHOUSE_PASSWORD.", Confirmed)
	before := r.ok("GET /sales/export", "")
	filed := "format: 1\nrules:\n- {key: fine, category: task, status: confirmed, text: fine}\n"
	for _, tt := range [][2]string{
		{"POST /sales/rules", ruleBody("k", leak, Proposed)},
		{"POST /sales/rules", ruleBody("ghp_"+strings.Repeat("a1", 18), "text", Proposed)},
		{"POST /sales/rules", `{"key":"k","category":"task","status":"confirmed","text":"t","source":"` + leak + `"}`},
		{"POST /sales/rules/k/confirm", `{"schema_version":"` + leak + `"}`},
		{"PUT /sales/schema", `{"version":"v1","tables":[{"name":"` + leak + `","columns":[{"name":"a"}]}]}`},
		{"POST /sales/artifacts", artifactBody("a", "connect('"+leak+"')")},
		{"POST /sales/import", filed + "- {key: j, category: task, status: confirmed, text: t, earlier: [{category: task, status: withdrawn, text: '" + leak + "'}]}"},
		{"POST /sales/import", filed + "artifacts: [" + artifactBody("a", leak) + "]"},
		{"POST /sales/import", filed + "schema: {version: '" + leak + "'}"},
	} {
		if got := r.call("ana", tt[0], tt[1]); got.status != 400 || !strings.Contains(got.body, "secret_refused") || strings.Contains(got.body, "hunter2") {
			t.Errorf("%s %s = %v, want a refusal that does not repeat the secret", tt[0], tt[1], got)
		}
	}
	if after := r.ok("GET /sales/export", ""); after != before {
		t.Errorf("refused writes left this:\n%s", after)
	}
}
