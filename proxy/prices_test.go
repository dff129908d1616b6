package proxy_test

import (
	"math"
	"net/http"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

func TestEveryCallHasItsOwnPrice(t *testing.T) {
	t.Parallel()
	const (
		hello    = `"messages":[{"role":"user","content":"hi"}]`
		opus     = `{"model":"claude-opus-5-6","max_tokens":9,` + hello + `}` // $4 and $20
		sol      = `{"model":"gpt-5.5",` + hello + `}`                        // $5 and $30
		counts   = `"input_tokens":1000,"output_tokens":100`
		message  = `{"type":"message","id":"m","role":"assistant","content":[],"stop_reason":"end_turn","usage":{` + counts
		chat     = `{"choices":[{"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"completion_tokens":100},`
		response = `{"id":"r","status":"completed","output":[],"usage":{` + counts
	)
	for _, tt := range []struct {
		name, path, request, reply string
		cost                       float64 // in millionths of a dollar
		unpriced                   int64
	}{
		{"fast mode", "/v1/messages", opus, message + `,"speed":"fast"}}`, 12_000, 0},
		{"the provider's compaction", "/v1/messages", opus,
			message + `,"iterations":[{"type":"compaction","input_tokens":100000,"output_tokens":1000},{"type":"message",` + counts + `}]}}`, 426_000, 0},
		{"an advisor", "/v1/messages", opus,
			message + `,"iterations":[{"type":"message",` + counts + `},{"type":"advisor_message","model":"claude-fable-5-2",` + counts + `}]}}`, 18_000, 0},
		{"an advisor with no known price", "/v1/messages", opus,
			message + `,"iterations":[{"type":"message",` + counts + `},{"type":"advisor_message","model":"new",` + counts + `}]}}`, 6000, 1},
		{"a fallback", "/v1/messages", opus,
			message + `,"iterations":[{"type":"message","model":"claude-opus-5-6",` + counts + `},{"type":"fallback_message","model":"claude-sonnet-5-6",` + counts + `}]}}`, 9000, 0},
		{"searches", "/v1/messages", opus, message + `,"server_tool_use":{"web_search_requests":2}}}`, 26_000, 0},
		{"the default tier", "/v1/chat/completions", sol, chat + `"service_tier":"default"}`, 8000, 0},
		{"priority", "/v1/chat/completions", sol, chat + `"service_tier":"priority"}`, 20_000, 0},
		{"flex", "/v1/chat/completions", sol, chat + `"service_tier":"flex"}`, 4000, 0},
		{"writes for twelve hours", "/v1/responses", `{"model":"gpt-6.2-sol","input":"hi"}`,
			response + `,"input_tokens_details":{"cache_write_tokens":1000,"cache_write_tokens_details":{"ttl_30m_tokens":400,"ttl_12h_tokens":600}}}}`, 5000, 0},
		{"a chained response", "/v1/responses", `{"model":"gpt-5.5","input":"hi","previous_response_id":"q"}`, response + `},"service_tier":"flex"}`, 4000, 0},
		{"a compaction", "/v1/responses/compact", `{"model":"gpt-5.5","input":"hi"}`, response + `}}`, 8000, 0},
		{"embeddings", "/v1/embeddings", `{"model":"text-embedding-3-small","input":"hi"}`, `{"data":[],"usage":{"prompt_tokens":1000,"total_tokens":1000}}`, 20, 0},
		{"a background response", "/v1/responses", `{"model":"gpt-5.5","input":"hi","background":true}`, `{"id":"r","status":"queued","usage":null}`, 0, 1},
		{"an image", "/v1/images/generations", `{"prompt":"a cat"}`, `{"data":[]}`, 0, 1},
		{"a count of tokens", "/v1/messages/count_tokens", opus, `{"input_tokens":9}`, 0, 0},
	} {
		w := Start(t, NewUpstream(t, Script(Raw(200, "application/json", tt.reply))), nil)
		reply := w.Do(http.MethodPost, tt.path, []byte(tt.request), UncheckedHeader, "1")
		got := requestsIn(t, w)[0]
		if string(reply.Body) != tt.reply || math.Abs(1e6*got.Cost-tt.cost) > 0.01 || got.Unpriced != tt.unpriced {
			t.Errorf("%s: logged %+v, want a cost of %v with %d unpriced calls; the client got %s", tt.name, got, tt.cost/1e6, tt.unpriced, reply.Body)
		}
	}
}
