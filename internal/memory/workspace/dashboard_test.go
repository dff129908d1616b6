package workspace

import (
	"context"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"winnow/config"
	"winnow/internal/ops/admin"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"
)

// dashboard returns the admin listener as a signed-in operator sees it.
func (r *site) dashboard() http.Handler {
	handler := admin.New(config.Default(), slog.New(slog.DiscardHandler))
	r.AddDashboard(handler)
	return testenv.WithBearer(handler.Token, handler)
}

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
	handler := r.dashboard()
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

func TestAnOperatorDecidesOnThePage(t *testing.T) {
	t.Parallel()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))
	r := start(t, config.Default(), storetest.File(t))
	for _, key := range []string{"ana", "sam"} { // two tenants, each with a workspace of one name
		r.refuses(key, "POST /sales/rules", ruleBody("good", "Of "+key, Proposed), 201, "good")
		r.refuses(key, "POST /sales/rules", ruleBody("poor", "No.", Proposed), 201, "poor")
	}
	all, _ := r.All(t.Context())
	chosen, other := all[1], all[0]
	handler := r.dashboard()
	server := httptest.NewServer(handler)
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	for i, action := range []chromedp.Action[chromedp.Void]{
		chromedp.Navigate(server.URL + "/workspaces#" + url.QueryEscape(chosen.Address)),
		chromedp.SendKeys(chromedp.CSS("#operator"), "Kim"),
		chromedp.Click(chromedp.CSS("#proposals .confirm")),
		chromedp.WaitVisible(chromedp.CSS("#rules .rule")),
		chromedp.Click(chromedp.CSS("#proposals .reject")),
		chromedp.WaitVisible(chromedp.CSS("#retired .rule")),
		chromedp.Navigate(server.URL + "/workspaces?again#gone%2Fsales"),
		chromedp.WaitVisible(chromedp.CSS("#missing")),
	} {
		if err := chromedp.Do(ctx, action); err != nil {
			t.Fatalf("step %d: %v", i+1, err)
		}
	}
	if got := r.lastSeen(chosen.Address).ruleList(); got[0].ConfirmedBy != "operator Kim" || got[1].Status != Rejected || got[1].RemovedBy != "operator Kim" {
		t.Errorf("the rules are %+v", got)
	}
	if r.lastSeen(other.Address).version != other.state.version {
		t.Error("the other tenant's workspace changed")
	}
	for site, want := range map[string]int{"same-origin": http.StatusConflict, "cross-site": http.StatusForbidden} {
		request := httptest.NewRequest(http.MethodPost, server.URL+"/api/workspace/decision?address="+url.QueryEscape(chosen.Address), strings.NewReader(`{"key":"poor","version":1,"confirm":true}`))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Sec-Fetch-Site", site)
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, request)
		if got.Code != want {
			t.Errorf("a %s confirmation of a rejected rule gave %d %s", site, got.Code, got.Body)
		}
	}
}
