package facts_test

import (
	"html"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
)

func TestOperatorsSearchAndDelete(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.post("The gate is green.", "The shed is red.")[0].ID
	api, query := s.AdminURL+"/api/facts", "?workspace="+url.QueryEscape(s.address())
	if body := string(s.must(http.MethodGet, api+query+"&q=gate", "")); !strings.Contains(body, id) || strings.Contains(body, "shed") {
		t.Errorf("the search gave %s", body)
	}
	if got := s.Do(http.MethodDelete, api+"/"+id+"?workspace=shared/other", nil); got.Status != http.StatusNotFound {
		t.Errorf("deleting in another workspace gave %d %s", got.Status, got.Body)
	}
	s.must(http.MethodDelete, api+"/"+id+query, "")
	s.wantActive("The shed is red.")
}

func TestABrowserShowsFactsAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title='ran'">`
	chromium, s := testenv.Program(t, "chromium"), newSite(t)
	s.post(markup)
	out, err := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--user-data-dir="+t.TempDir(), "--virtual-time-budget=10000", "--dump-dom", s.AdminURL+"/facts").Output()
	if dom := string(out); err != nil || !strings.Contains(html.UnescapeString(dom), `"Fact">`+markup) || strings.Contains(dom, "<img src=\"x") || !strings.Contains(dom, "1 active") {
		t.Errorf("the page must show one fact, as text (%v):\n%s", err, dom)
	}
}
