package stats_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/ops/stats"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// Each reply bills a prompt of 10,000 tokens, 8,000 of them cached, and 500 of
// output, in its provider's own shape. Costs are in millionths of a dollar.
var providerReplies = []struct {
	model, path, body string
	cost              float64
}{
	{"gpt-6.2-sol", "/chat/completions", chatReply(`"prompt_tokens":10000,"completion_tokens":500,
		"prompt_tokens_details":{"cached_tokens":8000,"cache_write_tokens":1500},"completion_tokens_details":{"reasoning_tokens":400}`),
		500*2 + 8000*0.1 + 1500*2.5 + 500*10},
	{"gpt-5.5", "/responses", `{"id":"r","object":"response","status":"completed","output":[],
		"usage":{"input_tokens":10000,"input_tokens_details":{"cached_tokens":8000},"output_tokens":500,"total_tokens":10500}}`,
		2000*5 + 8000*0.5 + 500*30},
	{"claude-opus-5-6", "/messages", `{"id":"r","type":"message","role":"assistant","content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn",
		"usage":{"input_tokens":100,"cache_read_input_tokens":8000,"cache_creation_input_tokens":1900,"output_tokens":500,
		"cache_creation":{"ephemeral_5m_input_tokens":400,"ephemeral_1h_input_tokens":1500}}}`,
		100*4 + 8000*0.2 + 400*5 + 1500*8 + 500*20},
	{"grok-4.7", "/chat/completions", chatReply(`"prompt_tokens":10000,"completion_tokens":100,"total_tokens":10500,
		"prompt_tokens_details":{"cached_tokens":8000},"completion_tokens_details":{"reasoning_tokens":400}`),
		2000*2 + 8000*0.5 + 500*6},
	{"deepseek-v4-pro", "/chat/completions", chatReply(`"prompt_tokens":10000,"completion_tokens":500,"prompt_cache_hit_tokens":8000,"prompt_cache_miss_tokens":2000`),
		2000*1.32 + 8000*0.044 + 500*3.96},
	{"gemini-3.5-flash", "/chat/completions", chatReply(`"prompt_tokens":10000,"completion_tokens":100,"total_tokens":10500,"prompt_tokens_details":{"cached_tokens":8000}`),
		2000*1.5 + 8000*0.15 + 500*9},
	{"gemini-4-argon", "/models/gemini-4-argon:generateContent", `{"candidates":[{"content":{"role":"model","parts":[{"text":"ok"}]},"finishReason":"STOP"}],
		"usageMetadata":{"promptTokenCount":10000,"cachedContentTokenCount":8000,"candidatesTokenCount":100,"thoughtsTokenCount":400}}`,
		2000*4 + 8000*0.2 + 500*20},
	{"gemini-4-carbon", "/models/gemini-4-carbon:streamGenerateContent?alt=sse", stream(
		`{"candidates":[{"content":{"role":"model","parts":[{"text":"ok"}]}}],"usageMetadata":{"promptTokenCount":9000}}`,
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":10000,"candidatesTokenCount":500,"trafficType":"ON_DEMAND_FLEX"}}`),
		(10000*4 + 500*20) * 0.5},
	{"kimi-k3", "/chat/completions", stream(
		`{"id":"r","choices":[{"index":0,"delta":{"role":"assistant","content":"ok"}}]}`,
		`{"id":"r","choices":[{"index":0,"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":10000,"completion_tokens":500,"cached_tokens":8000}}]}`,
		`[DONE]`),
		2000*3 + 8000*0.3 + 500*15},
	{"gpt-6-luna", "/chat/completions", stream(
		`{"id":"r","choices":[{"index":0,"delta":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],"usage":null}`,
		`{"id":"r","choices":[],"usage":{"prompt_tokens":10000,"completion_tokens":500,"prompt_tokens_details":{"cached_tokens":8000,"cache_write_tokens":2000}}}`,
		`[DONE]`),
		8000*0.01 + 2000*0.125 + 500*0.5},
	{"gpt-6-sol", "/responses", stream(
		`{"type":"response.created","response":{"id":"r","status":"in_progress","output":[],"usage":null}}`,
		`{"type":"response.completed","response":{"id":"r","status":"completed","output":[],"usage":{"input_tokens":10000,"input_tokens_details":{"cached_tokens":8000},"output_tokens":500}}}`),
		2000*2 + 8000*0.2 + 500*10},
	{"claude-sonnet-5-6", "/messages", stream(
		`{"type":"message_start","message":{"id":"r","role":"assistant","content":[],"usage":{"input_tokens":100,"cache_read_input_tokens":8000,"cache_creation_input_tokens":1900,"output_tokens":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":500}}`,
		`{"type":"message_stop"}`),
		100*2 + 8000*0.1 + 1900*2.5 + 500*10},
}

// stream names each event by its type, if it has one.
func stream(events ...string) (body string) {
	for _, data := range events {
		if rest, typed := strings.CutPrefix(data, `{"type":"`); typed {
			name, _, _ := strings.Cut(rest, `"`)
			body += "event: " + name + "\n"
		}
		body += "data: " + data + "\n\n"
	}
	return body
}

func chatReply(usage string) string {
	return `{"id":"r","choices":[{"index":0,"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],"usage":{` + usage + `}}`
}

func TestTwoReplicasAgreeOnWhoSpentWhat(t *testing.T) {
	t.Parallel()
	location, upstream := storetest.Redis(t), proxytest.NewUpstream(t, nil)
	start := func() *proxytest.Winnow {
		return proxytest.StartOn(t, storetest.Open(t, location, cache.Options{}), upstream, func(c *config.Config) {
			c.Clients = []config.Client{{Name: "shop", Keys: []string{"shop"}}, {Name: "bank/eu", Keys: []string{"bank/eu"}}}
		})
	}
	replicas, want, total := []*proxytest.Winnow{start(), start()}, map[string]float64{}, 0.0
	for _, reply := range providerReplies {
		streamed := !strings.HasPrefix(reply.body, "{")
		upstream.SetModel(proxytest.Script(proxytest.Raw(http.StatusOK, map[bool]string{true: "text/event-stream", false: "application/json"}[streamed], reply.body)))
		for i, who := range [][2]string{{"shop", "ann@example.com"}, {"shop", "ann@example.com"}, {"bank/eu", "b/o@b"}, {"shop", ""}} {
			field := map[bool]string{true: "input", false: "messages"}[reply.path == "/responses"]
			body := fmt.Appendf(nil, `{"model":%q,"stream":%t,"max_tokens":999,%q:[{"role":"user","content":"Hi"}]}`, reply.model, streamed, field)
			if strings.HasPrefix(reply.path, "/models/") {
				body = []byte(`{"contents":[{"role":"user","parts":[{"text":"Hi"}]}]}`)
			}
			replicas[i%2].Do(http.MethodPost, "/v1"+reply.path, body, "Authorization", "Bearer "+who[0], "X-Winnow-User", who[1])
			for _, row := range []string{"client client-" + who[0], "user " + who[1], "model " + reply.model, "upstream "} {
				want[row] += reply.cost / 1e6
			}
			total += reply.cost / 1e6
		}
	}
	replicas[0].Do(http.MethodPost, "/v1/chat/completions", []byte(`{"model":"made-up"}`), "Authorization", "Bearer made-up")
	metrics := string(replicas[0].Do(http.MethodGet, replicas[0].AdminURL+"/metrics", nil).Body)
	replicas[0].Stop()
	replicas[1].Stop()
	if !strings.Contains(replicas[0].Log(), `"cost":0.029,"estimated_saving":0,"currency":"USD"`) ||
		!strings.Contains(metrics, `winnow_cost_total{arm="",client="shop",currency="USD",mode="live",model="gpt-5.5",policy="excerpt"} 0.029`) {
		t.Errorf("the log or the metrics lack a request's cost:\n%s", replicas[0].Log())
	}

	w := start()
	if got := summary(t, w).Live["cost"]; math.Abs(got-total) > 1e-9 {
		t.Errorf("the total is %g, want %g", got, total)
	}
	for _, by := range []string{"client", "user", "model", "upstream"} {
		for _, s := range admin[stats.Spend](t, w, "/api/spend?by="+by).Live {
			if math.Abs(s.Cost-want[by+" "+s.Name]) > 1e-9 || s.Currency != "USD" {
				t.Errorf("%s %q spent %g %s, want %g", by, s.Name, s.Cost, s.Currency, want[by+" "+s.Name])
			}
			delete(want, by+" "+s.Name)
		}
	}
	if len(want) > 0 {
		t.Errorf("these are missing: %v", want)
	}

	w.Do(http.MethodDelete, "/winnow/users/ann@example.com", nil, "Authorization", "Bearer shop")
	if users := admin[stats.Spend](t, w, "/api/spend?by=user").Live; len(users) != 3 || !strings.HasPrefix(users[0].Name, "~") {
		t.Errorf("after her deletion the users are %+v", users)
	}
	if reply := w.Do(http.MethodGet, w.AdminURL+"/api/spend?by=colour", nil); reply.Status != http.StatusBadRequest {
		t.Errorf("an unknown division gave %d", reply.Status)
	}
}
