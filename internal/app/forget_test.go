package app_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

func TestAnOperatorForgetsAnEndUserInAnyTenant(t *testing.T) {
	s := serve(t, nil)
	const ada, bo = "X-Winnow-User: ada@example.com", "X-Winnow-User: bo"
	s.store(bearer("old-key"), ada)
	s.store(bearer("new-key"), ada)
	s.store(bearer("new-key"), bo)
	// This tenant has a fact of hers, and no conversation.
	s.expect(200, s.main, "PUT /winnow/workspaces/shop", `{"facts":true}`, bearer("oldest-key"))
	s.expect(200, s.main, "POST /winnow/workspaces/shop/facts", `{"facts":[{"text":"Ada lives at 12 Elm Street."}]}`, bearer("oldest-key"), ada)
	tenants := func(route string) []string {
		var reply struct{ Tenants []string }
		_ = json.Unmarshal(s.expect(200, s.admin, route, "", s.asOwner()).Body, &reply)
		return reply.Tenants
	}
	all := tenants("GET /api/tenants")
	if len(all) != 3 {
		t.Fatalf("the tenants are %v", all)
	}

	const forget = "DELETE /api/user?user=ada%40example.com"
	s.expect(400, s.admin, forget, "", s.asOwner())
	if one, rest := tenants(forget+"&tenant="+all[0]), tenants(forget+"&tenant=*"); len(one) != 1 || len(rest) != 2 {
		t.Errorf("she was forgotten in %v, and then in %v", one, rest)
	}
	s.expect(404, s.admin, forget+"&tenant=*", "", s.asOwner())
	s.expect(404, s.main, "GET /winnow/conversations/c1", "", bearer("old-key"), ada)
	s.expect(200, s.main, "GET /winnow/conversations/c1", "", bearer("new-key"), bo)
	if facts := s.expect(200, s.main, "GET /winnow/workspaces/shop/facts", "", bearer("oldest-key"), ada); strings.Contains(string(facts.Body), "Elm") {
		t.Errorf("her fact is left: %s", facts.Body)
	}
	if s.stop(); strings.Contains(s.log.String(), "example.com") {
		t.Errorf("the log has her id:\n%s", s.log)
	}
}

func TestWithNoStoreTrimmingAndRecallWorkAndNothingIsKept(t *testing.T) {
	t.Chdir(testenv.EmptyHome(t))
	upstream := proxytest.NewUpstream(t, proxytest.Seeker("step 2 line 3"))
	start := func(change func(*config.Config)) *proxytest.Winnow {
		none := storetest.Open(t, config.NoStore, cache.Options{})
		return proxytest.StartOn(t, none, upstream, func(c *config.Config) {
			c.Store, c.Budget = config.NoStore, 3000
			change(c)
		})
	}
	w := start(func(*config.Config) {})
	for _, dialect := range []proxytest.Dialect{proxytest.Chat{}, proxytest.Responses{}, proxytest.Messages{}} {
		answer := w.Ask(dialect, proxytest.ToolRun(20, 30), "X-Winnow-Conversation", "c1", "X-Winnow-User", "ada")
		if !strings.Contains(answer.Text, "step 2 line 3") || answer.Number("X-Winnow-Tokens-Sent") > 3000 {
			t.Errorf("the answer is %.200q, with %v", answer.Text, answer.Header)
		}
	}
	for path, want := range map[string]string{
		"/winnow/conversations": `{"conversations":[]}`, "/winnow/workspaces/w/rules": "store is none",
	} {
		if reply := w.Do(http.MethodGet, path, nil); !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s gives %.400s", path, reply.Body)
		}
	}
	redistest.Eventually(t, "the dashboard counts the steps", func() bool {
		return strings.Contains(string(w.Do(http.MethodGet, w.AdminURL+"/api/stats", nil).Body), `"steps":3`)
	})
	if w.Stop(); !strings.Contains(w.Log(), "workspaces, facts and experiments are off") || strings.Contains(w.Log(), "store_fault") {
		t.Errorf("the log says:\n%s", w.Log())
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("winnow made %v", files)
	}

	upstream.SetModel(nil)
	w = start(func(c *config.Config) {
		c.UpstreamKey, c.Clients = "paid", []config.Client{{Name: "ann", Keys: []string{proxytest.Key}}}
	})
	id := w.Ask(proxytest.Responses{}, proxytest.ToolRun(0, 0)).ID
	if reply := w.Do(http.MethodGet, "/v1/responses/"+id, nil); !strings.Contains(reply.Failure().Message, "store: none") {
		t.Errorf("a stored response gives %d: %s", reply.Status, reply.Body)
	}
}
