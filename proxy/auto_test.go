package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// reportsCached is a model whose upstream says that it had cached a share of each prompt.
func reportsCached(share float64) Model {
	return func(r *Request) Reply {
		return Raw(http.StatusOK, "application/json", fmt.Sprintf(
			`{"id":"r","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":%d,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":%.0f}}}`, r.Tokens(), share*float64(r.Tokens())))
	}
}

func keeping(c *config.Config) { c.Keep, c.Policy = 1500, "mask" }

// autoStep sends a run's step of about 200 tokens, and returns why it compacted.
func autoStep(w *Winnow, model string, step int) string {
	prompt := ToolRun(step, 12)
	prompt.Model = model
	return w.Post(Chat{}, prompt).Header.Get("X-Winnow-Compacted")
}

// firstCompaction plays a run until it compacts. The step is 0 if it never does.
func firstCompaction(t *testing.T, model string, cached float64, change func(*config.Config)) (step int, cause string) {
	t.Helper()
	upstream := NewUpstream(t, reportsCached(cached))
	w := Start(t, upstream, func(c *config.Config) {
		keeping(c)
		change(c)
	})
	for step := 1; step <= 100; step++ {
		if cause := autoStep(w, model, step); cause != "" {
			return step, cause
		}
		prompt := ToolRun(step, 12)
		prompt.Model = model
		if !bytes.Equal(upstream.Last().Body, Chat{}.Encode(prompt)) {
			t.Fatalf("step %d was changed before any compaction", step)
		}
	}
	return 0, ""
}

func TestAutomaticModeGoesByTheModelsPrices(t *testing.T) {
	var steps []int
	for _, model := range []string{"gpt-4o", "gpt-5.5", "gpt-6.2-sol", "claude-fable-5-2"} { // reads get cheaper
		step, cause := firstCompaction(t, model, 0.9, func(*config.Config) {})
		if cause != "pays" || len(steps) > 0 && step <= slices.Max(steps) {
			t.Errorf("%s compacted at step %d for %q, and dearer reads at %v", model, step, cause, steps)
		}
		steps = append(steps, step)
	}
}

func TestWhatElseCallsForACompaction(t *testing.T) {
	for _, tt := range []struct {
		name, model string
		cached      float64
		change      func(*config.Config)
		want        string
		by          int
	}{
		{"the cache has expired", "claude-fable-5-2", 0.9, func(c *config.Config) { c.CacheTTL = time.Nanosecond }, "cache_expired", 14},
		{"usage shows no cache", "claude-fable-5-2", 0, func(*config.Config) {}, "no_cache", 14},
		{"the window is near", "claude-fable-5-2", 0.9, func(c *config.Config) { c.ReplyReserve = 0.997 }, "window", 16},
		{"a budget is only a limit", "gpt-4o", 0, func(c *config.Config) { c.Budget, c.CacheTTL = 50_000, time.Nanosecond }, "", 0},
		{"an unknown model waits for its budget", "prod", 0, func(*config.Config) {}, "", 0},
		{"a deployment's name is explained", "prod", 0.9, func(c *config.Config) { c.Models = []config.Model{{Name: "prod", SameAs: "gpt-4o"}} }, "pays", 20},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if step, cause := firstCompaction(t, tt.model, tt.cached, tt.change); cause != tt.want || step > tt.by {
				t.Errorf("compacted at step %d for %q, want %q by step %d", step, cause, tt.want, tt.by)
			}
		})
	}
}

func TestReplicasSendOnePrefixInAutomaticMode(t *testing.T) {
	play := func(t *testing.T, upstream *Upstream, replicaAt func(step int) *Winnow) (causes []string) {
		t.Helper()
		var before []Message
		for step := 1; step <= 45; step++ {
			cause := autoStep(replicaAt(step), "gpt-5.5", step)
			sent := upstream.Last().Messages
			if cause != "" {
				causes = append(causes, cause)
			} else if len(sent) < len(before) || fmt.Sprint(sent[:len(before)]) != fmt.Sprint(before) {
				t.Fatalf("the prefix moved at step %d, which is no compaction", step)
			}
			before = sent
		}
		return causes
	}
	t.Run("with no common store", func(t *testing.T) {
		upstream := NewUpstream(t, reportsCached(0.9))
		// Neither sees two steps in a row, so neither can know of a pause.
		impatient := func(c *config.Config) { keeping(c); c.CacheTTL = time.Nanosecond }
		replicas := []*Winnow{Start(t, upstream, impatient), Start(t, upstream, impatient)}
		causes := play(t, upstream, func(step int) *Winnow { return replicas[step%2] })
		if len(causes) == 0 || slices.Contains(causes, "cache_expired") {
			t.Errorf("compactions: %q", causes)
		}
	})
	t.Run("after a pause", func(t *testing.T) {
		upstream, shared := NewUpstream(t, reportsCached(0.9)), storetest.File(t)
		impatient := func(c *config.Config) { keeping(c); c.CacheTTL = time.Nanosecond }
		replicas := []*Winnow{StartOn(t, shared, upstream, impatient), StartOn(t, shared, upstream, impatient)}
		if causes := play(t, upstream, func(step int) *Winnow { return replicas[step%2] }); !slices.Contains(causes, "cache_expired") {
			t.Errorf("compactions: %q", causes)
		}
	})
}

func TestTheOperatorSeesWhy(t *testing.T) {
	w := Start(t, NewUpstream(t, reportsCached(0.9)), keeping)
	for step := 1; autoStep(w, "gpt-5.5", step) == ""; step++ {
	}
	w.Do(http.MethodGet, "/v1/models", nil)
	metrics := string(w.Do(http.MethodGet, w.AdminURL+"/metrics", nil).Body)
	w.Stop()
	for _, want := range []string{
		`"why":"little_to_remove"`, `"why":"not_yet_paying"`, `"why":"pays"`,
		`winnow_compaction_causes_total{cause="pays"} 1`, `reason="not_yet_paying"`, `currency="USD"`,
	} {
		if !strings.Contains(w.Log()+metrics, want) {
			t.Errorf("neither the log nor the metrics have %s", want)
		}
	}
}

func TestAWindowIsACeilingOnEveryBudget(t *testing.T) {
	t.Parallel()
	entry := func(c *config.Config) { c.Models = []config.Model{{Name: "small", Window: 4000}} }
	for name, tt := range map[string]struct {
		model  string
		change func(*config.Config)
		header []string
		most   int
	}{
		"a header's":               {"small", entry, []string{"X-Winnow-Budget", "64000"}, 3000},
		"under the general window": {"small", func(c *config.Config) { c.Window = 4000 }, []string{"X-Winnow-Budget", "64000"}, 3000},
		"under the catalogue's":    {"gpt-4", Budget(64000), nil, 6144},
		"a lower one still holds":  {"small", entry, []string{"X-Winnow-Budget", "2000"}, 2000},
		"an arm's": {"small", func(c *config.Config) {
			entry(c)
			c.Experiment = config.Experiment{Name: "e", Arms: []config.Arm{{Name: "wide", Weight: 1, Eviction: c.Eviction}}}
			c.Experiment.Arms[0].Budget = 64000
		}, nil, 3000},
	} {
		prompt := ToolRun(60, 12)
		prompt.Model = tt.model
		answer := Start(t, NewUpstream(t, nil), tt.change).Ask(Chat{}, prompt, tt.header...)
		if sent := answer.Number("X-Winnow-Tokens-Sent"); sent > tt.most || sent < tt.most/4 {
			t.Errorf("%s: %d tokens were sent, want at most %d", name, sent, tt.most)
		}
	}
}
