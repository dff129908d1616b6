package replay

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
	"winnow/replay/transcript"
)

const thinkingModel = "claude-opus-5-6"

var sessions = flag.String("sessions", "", "also check replay against the proxy on the runs in this file or folder")

// asClaudeCode sends each step of a run as Claude Code would under winnow run: with
// a system prompt, thinking and tools that its log lacks. times has the second at which
// each message came. It returns the cost of the input, pings included, and that log.
func asClaudeCode(t *testing.T, run proxytest.Prompt, times []float64, change func(*config.Config)) (paid float64, pings int, log rawjson.Value) {
	t.Helper()
	upstream := proxytest.NewUpstream(t, nil)
	still := time.Now()
	upstream.Cache.Now = func() time.Time { return still }
	winnow, model := proxytest.StartAsRun(t, upstream, change), models.Find(thinkingModel)
	defer winnow.Stop()
	pause := func(until float64) {
		upstream.Pause(time.Duration(until*float64(time.Second)) - upstream.Cache.Time().Sub(still))
		for _, got := range upstream.Take() {
			paid += model.Cost(models.Cached(float64(got.Tokens()), float64(got.Cached.Read)))
			if got.IsPing() {
				pings++
			}
		}
	}
	run.Model = thinkingModel
	sent := run
	sent.Cache, sent.Messages = "5m", []proxytest.Message{{Role: "system", Text: proxytest.Output(0, 300)}}
	var usage []string
	for i, m := range run.Messages {
		if m.Role == "assistant" {
			pause(times[i-1])
			upstream.SetModel(proxytest.Script(proxytest.Reply{Text: "ok", Calls: m.Calls}))
			body := rawjson.Value(proxytest.Messages{}.Encode(sent))
			body = body.With("tools", body.Get("tools").Extend(rawjson.Value(`{"name":"placeholder","defer_loading":true,"input_schema":{}}`)))
			if reply := winnow.Do(http.MethodPost, "/v1/messages", body, "Anthropic-Beta", "inline-tools-2026-09-15"); reply.Status != http.StatusOK {
				t.Fatalf("status %d: %s", reply.Status, reply.Body)
			}
			got := upstream.Last()
			m.Reasoning = proxytest.Output(len(usage), 8)
			said, _ := provider.Decode(proxytest.Messages{}, proxytest.Messages{}.Encode(proxytest.Prompt{Messages: []proxytest.Message{m}}))
			usage = append(usage, fmt.Sprintf(`{"cache_read":%d,"cache_write":%d,"output":%d}`, got.Cached.Read, got.Tokens()-got.Cached.Read, said.Tokens()-6))
		}
		sent = sent.With(m)
	}
	pause(times[len(times)-1] + 1e5)
	encodedTimes, _ := json.Marshal(times)
	log = rawjson.Value(proxytest.Chat{}.Encode(run)).WithText("agent", "claude-code").With("times", encodedTimes)
	return paid, pings, log.With("usage", rawjson.Value("["+strings.Join(usage, ",")+"]"))
}

// agreement plays a run through the proxy, and returns replay's cost for it as a share
// of what the upstream billed. A scripted model reads nothing again, so that is left out.
func agreement(t *testing.T, run proxytest.Prompt, times []float64, settings func(*config.Config)) (share float64, compactions, pings int) {
	t.Helper()
	whole, _, log := asClaudeCode(t, run, times, func(c *config.Config) { c.Policy = "full" })
	paid, pings, _ := asClaudeCode(t, run, times, settings)
	given := config.Default()
	settings(&given)
	got := replayRuns(t, Options{Settings: given}, json.RawMessage(log)).summary.Savings.Totals[0]
	if !near(got.InputCost, whole, 1e-6) {
		t.Errorf("the run cost $%f, and replay gives $%f", whole, got.InputCost)
	}
	return (got.WithWinnow - got.now[output] - got.now[readingAgain]) / paid, got.Compactions, pings
}

func TestReplayOfALogAgreesWithTheProxyInFrontOfClaudeCode(t *testing.T) {
	run := proxytest.ToolRun(0, 0)
	for step := 1; step <= 60; step++ {
		if run = run.With(proxytest.ToolStep(step, 20)...); step%12 == 0 {
			run = run.With(proxytest.Message{Role: "assistant", Text: "That is done."}, proxytest.Message{Role: "user", Text: fmt.Sprint("Now do part ", step)})
		}
	}
	times := make([]float64, len(run.Messages))
	for i := 1; i < len(times); i++ {
		times[i] = times[i-1] + 5
		if run.Messages[i].Role == "user" && i > 1 {
			times[i] += float64(400 + i%4*500) // the pings outlast some pauses, and not others
		}
	}
	for _, policy := range []string{"excerpt", "mask"} {
		share, compactions, pings := agreement(t, run, times, func(c *config.Config) { c.Policy, c.Keep = policy, 3000 })
		if compactions == 0 || pings == 0 || !near(share, 1, 0.03) {
			t.Errorf("%s: with %d compactions and %d pings, replay gives %.3f of the real cost", policy, compactions, pings, share)
		}
	}
	if *sessions != "" {
		checkSessions(t)
	}
}

// checkSessions plays recorded runs with their own pauses.
func checkSessions(t *testing.T) {
	set, err := transcript.Open(t.Context(), transcript.Source{Paths: []string{*sessions}})
	if err != nil {
		t.Fatal(err)
	}
	for logged, err := range set.Runs(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := provider.Decode(proxytest.Chat{}, logged.Body(len(logged.History.Messages)))
		if err != nil {
			t.Fatal(err)
		}
		run := decoded.Alternating()
		run.Messages = slices.DeleteFunc(run.Messages, func(m proxytest.Message) bool { return m.Role == "system" })
		times, step := make([]float64, len(run.Messages)), 0
		for i, m := range run.Messages {
			times[i] = logged.Calls[min(step, len(logged.Calls)-1)].Time.Sub(logged.Calls[0].Time).Seconds()
			if m.Role == "assistant" {
				step++
			}
		}
		share, compactions, pings := agreement(t, run, times, func(*config.Config) {})
		t.Logf("%s: %.3f, with %d compactions and %d pings", logged.Name, share, compactions, pings)
		if !near(share, 1, 0.03) {
			t.Fail()
		}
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
	if compactions == 0 || got.Compactions != compactions || !near(got.InputWithWinnow-got.now[readingAgain], paid, 0.03) {
		t.Errorf("the proxy compacted %d times, for $%f; replay gives %+v", compactions, paid, got)
	}
}
