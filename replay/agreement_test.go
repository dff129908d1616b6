package replay

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
)

const thinkingModel = "claude-opus-5-6"

// asClaudeCode sends each step of a run as Claude Code would: with a system
// prompt, thinking and tools that its log lacks. It returns the cost of the input,
// and that log.
func asClaudeCode(t *testing.T, run proxytest.Prompt, change func(*config.Config)) (float64, rawjson.Value) {
	t.Helper()
	upstream := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Text: "ok"}))
	winnow, model := proxytest.Start(t, upstream, change), models.Find(thinkingModel)
	run.Model = thinkingModel
	sent := run
	sent.Cache, sent.Messages = "5m", []proxytest.Message{{Role: "system", Text: proxytest.Output(0, 300)}}
	var paid float64
	var usage []string
	for _, m := range run.Messages {
		if m.Role == "assistant" {
			body := rawjson.Value(proxytest.Messages{}.Encode(sent))
			body = body.With("tools", body.Get("tools").Extend(rawjson.Value(`{"name":"placeholder","defer_loading":true,"input_schema":{}}`)))
			if reply := winnow.Do(http.MethodPost, "/v1/messages", body, "Anthropic-Beta", "inline-tools-2026-09-15"); reply.Status != http.StatusOK {
				t.Fatalf("status %d: %s", reply.Status, reply.Body)
			}
			got := upstream.Last()
			paid += model.Cost(models.Cached(float64(got.Tokens()), float64(got.Cached.Read)))
			m.Reasoning = proxytest.Output(len(usage), 8)
			said, _ := provider.Decode(proxytest.Messages{}, proxytest.Messages{}.Encode(proxytest.Prompt{Messages: []proxytest.Message{m}}))
			usage = append(usage, fmt.Sprintf(`{"cache_read":%d,"cache_write":%d,"output":%d}`, got.Cached.Read, got.Tokens()-got.Cached.Read, said.Tokens()-6))
		}
		sent = sent.With(m)
	}
	log := rawjson.Value(proxytest.Chat{}.Encode(run)).WithText("agent", "claude-code")
	return paid, log.With("usage", rawjson.Value("["+strings.Join(usage, ",")+"]"))
}

func TestReplayOfALogAgreesWithTheProxyInFrontOfClaudeCode(t *testing.T) {
	run := proxytest.ToolRun(60, 12)
	settings := func(c *config.Config) { c.Policy, c.Keep = "mask", 2000 }
	whole, log := asClaudeCode(t, run, func(c *config.Config) { c.Policy = "full" })
	paid, _ := asClaudeCode(t, run, settings)
	got := savingsOf(t, settings, json.RawMessage(log)).Savings.Totals[0]
	if got.Compactions == 0 || !near(got.InputCost, whole, 1e-6) || !near(got.InputWithWinnow, paid, 0.03) {
		t.Errorf("the run cost $%f, and $%f through the proxy; replay gives %+v", whole, paid, got)
	}
}

func TestReplayAgreesWithTheRunningProxy(t *testing.T) {
	const steps = 45
	upstream := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Text: "ok"}))
	upstream.Cache.TTL, upstream.Cache.Minimum = time.Hour, 1
	settings := func(c *config.Config) { c.Policy, c.Keep, c.CacheTTL = "mask", 1500, 59*time.Minute }
	winnow, model := proxytest.Start(t, upstream, settings), models.Find("gpt-5.5")
	prompt := func(steps int) proxytest.Prompt {
		run := proxytest.ToolRun(steps, 12)
		run.Model = model.Name
		return run
	}
	var paid float64
	compactions := 0
	for step := range steps {
		if winnow.Post(proxytest.Chat{}, prompt(step)).Header.Get("X-Winnow-Compacted") != "" {
			compactions++
		}
		sent := upstream.Last()
		paid += model.Cost(models.Cached(float64(sent.Tokens()), float64(sent.Cached.Read)))
	}
	got := savingsOf(t, settings, json.RawMessage(proxytest.Chat{}.Encode(prompt(steps)))).Savings.Totals[0]
	if compactions == 0 || got.Compactions != compactions || !near(got.InputWithWinnow, paid, 0.03) {
		t.Errorf("the proxy compacted %d times, for $%f; replay gives %+v", compactions, paid, got)
	}
}
