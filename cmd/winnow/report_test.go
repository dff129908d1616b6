package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/ops/stats"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

func runReport(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(append([]string{"report"}, args...))
	root.SetOut(&out)
	if err := root.ExecuteContext(t.Context()); err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestReport(t *testing.T) {
	path := storetest.Path(t)
	w := proxytest.StartOn(t, storetest.Open(t, path, cache.Options{}), proxytest.NewUpstream(t, nil), func(c *config.Config) {
		c.AdminToken = "operators-only"
		c.Experiment = config.Experiment{Name: "first", Arms: []config.Arm{
			{Name: "control", Weight: 1e9, Eviction: c.Eviction}, {Name: "trimmed", Weight: 1, Eviction: c.Eviction},
		}}
	})
	w.Ask(proxytest.Chat{}, proxytest.ToolRun(1, 1), "X-Winnow-Conversation", "run")
	w.Do(http.MethodPost, "/winnow/outcomes", []byte(`{"conversation": "run", "score": 0.75}`))
	expect := func(want string, args ...string) {
		t.Helper()
		if got := runReport(t, args...); !strings.Contains(got, want) {
			t.Errorf("report %q lacks %q:\n%s", args, want, got)
		}
	}

	address := "--admin-listen=" + strings.TrimPrefix(w.AdminURL, "http://")
	expect("give its --admin-token", address)
	t.Setenv("WINNOW_ADMIN_TOKEN", "operators-only")
	expect("Score 0.750, 1 scored", address)
	expect(`(running) Not known yet: trimmed and control each need`, "--admin-url", w.AdminURL, "first")
	expect(`there is no experiment "other"`, address, "other")
	expect("must be a URL", "--admin-url", "nowhere")
	var results stats.Experiments
	if err := json.Unmarshal([]byte(runReport(t, address, "--json")), &results); err != nil || results.Experiments[0].Arms[0].Conversations != 1 {
		t.Errorf("--json gave %+v (%v)", results, err)
	}

	w.Stop()
	_ = w.Store.Close()
	expect("no winnow answers", address)
	expect("Score 0.750, 1 scored", "--store", path)
	expect("opening the store", "--store", path+".absent")
}
