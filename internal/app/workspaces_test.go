package app_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// editWorkspace takes a route such as "PUT sales/schema", which must succeed.
func editWorkspace(t *testing.T, winnow *proxytest.Winnow, route, body string) string {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	got := winnow.Do(method, "/winnow/workspaces/"+path, []byte(body))
	if got.Status/100 != 2 {
		t.Fatalf("%s = %d %s", route, got.Status, got.Body)
	}
	return string(got.Body)
}

func TestFourOfNineRulesReachTheUpstreamUntilTheSchemaMoves(t *testing.T) {
	candidates := []struct {
		workspace, key, category, text, status, schema string
		survives                                       bool
	}{
		{"sales", "threshold", "task", "Flag a fall of 5 percent.", "confirmed", "", false},
		{"sales", "threshold", "task", "Flag a fall of 10 percent.", "confirmed", "", true},
		{"sales", "join", "schema", "Join on customer_id.", "confirmed", "v2", true},
		{"sales", "guess", "schema", "Amounts are perhaps in cents.", "proposed", "v2", false},
		{"sales", "warehouse", "tool", "Use the connection named warehouse.", "confirmed", "", true},
		{"sales", "retries", "tool", "The query timed out twice.", "proposed", "", false},
		{"sales", "layout", "output", "Answer with one table.", "confirmed", "", true},
		{"sales", "theme", "output", "Use a dark theme.", "proposed", "", false},
		{"support", "threshold", "task", "Flag a fall of 50 percent.", "confirmed", "", false},
	}
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		upstream := proxytest.NewUpstream(t, nil)
		winnow := proxytest.StartOn(t, kept, upstream, nil)
		editWorkspace(t, winnow, "PUT sales/schema", `{"version":"v2"}`)
		for _, c := range candidates {
			for range map[string]int{"sales": 1, "support": 3}[c.workspace] { // the other workspace's version is the highest
				editWorkspace(t, winnow, "POST "+c.workspace+"/rules",
					fmt.Sprintf(`{"key":%q,"category":%q,"text":%q,"status":%q,"schema_version":%q}`, c.key, c.category, c.text, c.status, c.schema))
			}
		}
		prompt := proxytest.Prompt{Messages: proxytest.Head()}
		for _, dialect := range proxytest.Dialects {
			winnow.Ask(dialect, prompt, "X-Winnow-Workspace", "sales")
			byHeader := upstream.Last()
			winnow.Do(http.MethodPost, "/w/sales"+proxytest.Route(dialect, prompt), dialect.Encode(prompt))
			if byURL := upstream.Last(); byURL == byHeader || !bytes.Equal(byURL.Body, byHeader.Body) {
				t.Errorf("%s: the base URL sent %s and the header %s", dialect.Name(), byURL.Body, byHeader.Body)
			}
			system := systemPrompt(byHeader)
			if !strings.HasPrefix(system, prompt.Messages[0].Text+"\n\n<winnow-rules") {
				t.Errorf("%s: the system message is %q", dialect.Name(), system)
			}
			for _, c := range candidates {
				if strings.Contains(string(byHeader.Body), c.text) != c.survives {
					t.Errorf("%s: %q must reach the upstream: %t", dialect.Name(), c.text, c.survives)
				}
			}
		}

		editWorkspace(t, winnow, "PUT sales/schema", `{"version":"v3"}`)
		upstream.Take()
		for _, dialect := range proxytest.Dialects {
			got := winnow.Post(dialect, prompt, "X-Winnow-Workspace", "sales")
			if failure := got.Failure(); got.Status != http.StatusConflict || failure.Code != "workspace_stale" || !strings.Contains(failure.Message, "join") || len(upstream.Take()) > 0 {
				t.Errorf("%s after the schema moved: %d %s", dialect.Name(), got.Status, got.Body)
			}
		}
		if preview := editWorkspace(t, winnow, "GET sales/prompt", ""); strings.Count(preview, `\n- `) != 3 || !strings.Contains(preview, `"reason":"stale"`) {
			t.Errorf("want three rules left and one stale: %s", preview)
		}
		editWorkspace(t, winnow, "POST sales/rules/join/confirm", "")
		winnow.Ask(proxytest.Chat{}, prompt, "X-Winnow-Workspace", "sales")
	})
}

func TestRulesAreForMembersWhoChoseTheWorkspaceAndFitTheBudget(t *testing.T) {
	const budget = 2500
	upstream := proxytest.NewUpstream(t, nil)
	winnow := proxytest.Start(t, upstream, func(c *config.Config) {
		c.Budget = budget
		c.Clients = []config.Client{{Name: "ana", Keys: []string{proxytest.Key}}, {Name: "bo", Keys: []string{"key-of-bo"}}}
	})
	text := strings.Repeat("A long rule. ", 200) + "The end."
	editWorkspace(t, winnow, "POST sales/rules", fmt.Sprintf(`{"key":"k","category":"task","status":"confirmed","text":%q}`, text))
	short := proxytest.Prompt{Messages: []proxytest.Message{{Role: "user", Text: "Hello."}}}
	for _, dialect := range proxytest.Dialects {
		for _, header := range [][]string{nil, {"X-Winnow-Workspace", "unwritten"}} {
			if winnow.Ask(dialect, short, header...); !bytes.Equal(upstream.Last().Body, dialect.Encode(short)) {
				t.Errorf("%s with %v was changed to %s", dialect.Name(), header, upstream.Last().Body)
			}
		}
		if winnow.Ask(dialect, short, "X-Winnow-Workspace", "sales"); len(upstream.Last().Messages) != 2 || !strings.Contains(upstream.Last().Messages[0].Text, text) {
			t.Errorf("%s without a system message: %s", dialect.Name(), upstream.Last().Body)
		}
		for steps := 1; steps < 12; steps++ {
			winnow.Ask(dialect, proxytest.ToolRun(steps, 20), "X-Winnow-Workspace", "sales")
			if sent := upstream.Last(); sent.Tokens() > budget || !strings.Contains(systemPrompt(sent), text) {
				t.Errorf("%s at step %d: %d tokens; want the whole rule within %d", dialect.Name(), steps, sent.Tokens(), budget)
			}
		}
		upstream.Take()
		if got := winnow.Post(dialect, short, "X-Winnow-Workspace", "sales", "Authorization", "Bearer key-of-bo"); got.Status != http.StatusNotFound || len(upstream.Take()) > 0 {
			t.Errorf("%s by a stranger: %d %s", dialect.Name(), got.Status, got.Body)
		}
	}
}

// systemPrompt joins the system messages that open a request. In Anthropic's
// format the rules are a block of their own.
func systemPrompt(r *proxytest.Request) string {
	var blocks []string
	for i := 0; i < len(r.Messages) && r.Messages[i].Role == "system"; i++ {
		blocks = append(blocks, r.Messages[i].Text)
	}
	return strings.Join(blocks, "\n\n")
}
