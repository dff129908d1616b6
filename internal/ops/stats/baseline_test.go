package stats_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"sync"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
)

// cachingModel bills a model as a provider with a prefix cache does. It has a
// tokenizer of its own, of four bytes a token, and caches in blocks of 128.
func cachingModel(model proxytest.Model) proxytest.Model {
	var cached sync.Map
	return func(r *proxytest.Request) proxytest.Reply {
		prefix, size, read := sha256.New(), 0, 0
		for _, element := range append([]json.RawMessage{r.RawTools}, r.Elements...) {
			prefix.Write(element)
			size += len(element)
			if _, hit := cached.LoadOrStore(string(prefix.Sum(nil)), true); hit {
				read = size / 4 / 128 * 128
			}
		}
		reply := model(r)
		reply.PromptTokens = size / 4
		details := fmt.Appendf(nil, `"usage":{"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`, read, size/4-read)
		body := bytes.Replace(chat.Render(reply, "reply", false), []byte(`"usage":{`), details, 1)
		return proxytest.Raw(http.StatusOK, "application/json", string(body))
	}
}

// Each estimate is set against a second run in which the other side happened.
// Run with -v for the figures in docs/figures.md.
func TestEstimatesMatchWhatTheOtherSideReallyCosts(t *testing.T) {
	t.Parallel()
	for steps, saves := range map[int]bool{16: false, 60: true} {
		run := func(change func(*config.Config)) struct{ Live, Observed figures } {
			upstream := proxytest.NewUpstream(t, cachingModel(proxytest.Script(proxytest.Reply{Text: "ok"})))
			w := proxytest.Start(t, upstream, func(c *config.Config) {
				c.Budget, c.Policy, c.TokenRatio = 4500, "mask", 1
				c.Prices = config.Prices{Input: 1, Output: 4, CacheRead: 0.1, CacheWrite: 1.25}
				change(c)
			})
			for step := range steps {
				w.Ask(chat, task(1, step))
			}
			return summary(t, restart(t, w))
		}
		full := run(func(c *config.Config) { c.Policy = "full" }).Live
		trimmed := run(func(*config.Config) {}).Live
		observed := run(func(c *config.Config) { c.Observe = true }).Observed

		// The scripted model reads nothing again, so the estimate of that is put back.
		baselineError := (trimmed["estimated_baseline_cost"]+trimmed["reread_cost"])/full["cost"] - 1
		observeError := (observed["cost"]-observed["reread_cost"])/trimmed["cost"] - 1
		if trimmed["reread_cost"] <= 0 || observed["reread_cost"] <= 0 {
			t.Errorf("%d steps: forgetting is not counted", steps)
		}
		t.Logf("%d steps: tokens saved %.0f%%, real saving %.1f%%, baseline off by %+.1f%%, observe mode off by %+.1f%%", steps,
			100*trimmed["tokens_saved"]/trimmed["tokens_in"], 100*(1-trimmed["cost"]/full["cost"]), 100*baselineError, 100*observeError)
		if math.Abs(baselineError) > 0.05 || math.Abs(observeError) > 0.08 {
			t.Errorf("%d steps: the estimates are off", steps)
		}
		if observed["estimated_baseline_cost"] != full["cost"] || full["estimated_saving"] != 0 || trimmed["estimated_steps"] != 0 {
			t.Errorf("%d steps: a cost that the upstream reported is not exact", steps)
		}
		if trimmed["tokens_saved"] <= 0 || (trimmed["estimated_saving"] > 0) != saves {
			t.Errorf("%d steps save %g tokens and %g in cost", steps, trimmed["tokens_saved"], trimmed["estimated_saving"])
		}
	}
}
