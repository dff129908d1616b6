package workspace

import (
	"html"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"winnow/internal/ops/admin"
	"winnow/internal/testkit/testenv"
)

func TestABrowserShowsRulesAndProposalsAsText(t *testing.T) {
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	const markup = `<img src=x onerror="document.title='ran'">`
	r := startTeam(t)
	r.ok("PUT /first", "")
	r.ok("POST /sales/rules", `{"key":"join","category":"schema","text":"Join on id.","status":"confirmed","schema_version":"v1"}`)
	r.rule("idea", markup, Proposed)
	r.rule("old", "Gone by.", Confirmed)
	r.ok("DELETE /sales/rules/old", "")
	r.ok("PUT /sales/schema", `{"version":"v2"}`)
	r.ok("POST /sales/artifacts", artifactBody("report.py", "text"))
	handler, err := admin.New("127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	r.AddDashboard(handler)
	server := httptest.NewServer(handler)
	defer server.Close()

	dom, err := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--user-data-dir="+t.TempDir(), "--virtual-time-budget=10000", "--dump-dom", server.URL+"/workspaces#shared%2Fsales").Output()
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]string{
		"list": "ana (owner)", "stopped": "join (confirmed for v1)", "rules": "confirmed by ana",
		"proposals": markup, "retired": "Gone by.", "artifacts": "report.py",
	} {
		_, section, _ := strings.Cut(string(dom), `id="`+id+`"`)
		if section, _, _ = strings.Cut(section, "</section>"); !strings.Contains(html.UnescapeString(section), want) || strings.Contains(section, "<img") {
			t.Errorf("#%s must show %q as text:\n%s", id, want, section)
		}
	}
}
