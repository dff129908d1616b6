package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

func refuses(status int, message string) Reply {
	return Raw(status, "application/json", fmt.Sprintf(`{"error":{"message":%q,"code":%d}}`, message, status))
}

func TestEveryProvidersWordingOfAnOverflowIsKnown(t *testing.T) {
	// Whether the figures in a wording are enough for one retry to fit.
	wordings := map[string]bool{
		"The input (PROMPT tokens) is longer than the model's context length (8192 tokens).":                  true,
		"Your request exceeded model token limit: 8192 (requested: PROMPT)":                                   true,
		"prompt token count of PROMPT exceeds the limit of 8192":                                              true,
		"Input length PROMPT exceeds the maximum allowed input length of 8,192 tokens.":                       true,
		"Input length (PROMPT) exceeds model's maximum context length (8192).":                                true,
		"input length and `max_tokens` exceed context limit: PROMPT + 1000 > 8192, decrease input length":     true,
		"The decoder prompt (length PROMPT) is longer than the maximum model length of 8192.":                 true,
		"You passed PROMPT input tokens and requested 0 output tokens. The context length is only 8192":       true,
		"Prompt has PROMPT tokens, but the configured context size is 8192 tokens":                            true,
		"Prompt contains PROMPT tokens, too large for model with 8192 maximum context length":                 true,
		"The input token count (PROMPT) exceeds the maximum number of tokens allowed (8192).":                 true,
		"This model's maximum prompt length is 8192 but the request contains PROMPT tokens.":                  true,
		"Trying to keep the first PROMPT tokens when context the overflows, with context length of only 8192": true,
		"Range of input length should be [1, 8192]":                                                           false,
		"The number of tokens to keep from the initial prompt is greater than the context length":             false,
		"prompt too long; exceeded max context length by 5000 tokens":                                         false,
		"invalid params, context window exceeds limit":                                                        false,
		"litellm.ContextWindowExceededError: the pre-call check failed":                                       false,
		"Please reduce the length of the messages or completion.":                                             false,
		"Input is too long for requested model.":                                                              false,
		"Prompt exceeds max length":                                                                           false,
		"Prompt too long":                                                                                     false,
	}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(64000))
	for wording, exact := range wordings {
		upstream.SetModel(func(r *Request) Reply {
			if counted := 4 * r.Tokens(); counted > 8192 {
				return refuses(400, strings.ReplaceAll(wording, "PROMPT", fmt.Sprint(counted)))
			}
			return Reply{Text: "ok"}
		})
		reply := w.Post(Chat{}, ToolRun(20, 30), "X-Winnow-Conversation", wording)
		if rounds := len(upstream.Take()); reply.Status != 200 || exact && rounds != 2 {
			t.Errorf("%q: status %d after %d rounds", wording, reply.Status, rounds)
		}
	}
	for _, wording := range []string{
		"ThrottlingException: Too many tokens, please wait before trying again.",
		"max_tokens exceeds the limit of 4096",
		"Invalid 'tools': array too long. Expected an array with maximum length 128",
		"messages.3.content.0.image: image exceeds 5 MB maximum",
	} {
		upstream.SetModel(Script(refuses(400, wording)))
		if reply := w.Post(Chat{}, ToolRun(20, 30)); reply.Failure().Message != wording || len(upstream.Take()) != 1 {
			t.Errorf("%q was taken for an overflow", wording)
		}
	}
}

func TestLimitsThatOnlyAStatusOrACodeSeemsToNameAreMended(t *testing.T) {
	t.Parallel()
	const tooLarge = "Request too large for gpt-4o in organization org-a1 on tokens per min (TPM): Limit 9000, Requested SENT. " +
		"The input or output tokens must be reduced in order to run successfully. Visit https://platform.openai.com/account/rate-limits to learn more."
	coded := func(code string) string {
		return `{"type":"error","error":{"type":"invalid_request_error","message":"Refused.","details":{"error_code":"` + code + `"}}}`
	}
	tokens := (*Request).Tokens
	messages := func(r *Request) int { return len(r.Elements) }
	size := func(r *Request) int { return len(r.Body) }
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(64_000)) // so that only the refusal calls for a compaction
	for i, tt := range []struct {
		status  int
		body    string
		measure func(*Request) int
		limit   int
		rounds  int // at most
	}{
		{429, `{"error":{"message":"` + tooLarge + `","type":"tokens","code":"rate_limit_exceeded"}}`, tokens, 9000, 2},
		{400, coded("request_json_values_limit_exceeded"), messages, 400, 2},
		{400, coded("request_body_too_large_after_decoding"), size, 70_000, 3},
		{400, coded("document_text_limit_exceeded"), tokens, 15_000, 3},
		{400, `{"error":{"message":"upstream 400: at most 100 messages"}}`, messages, 100, 2},
		{502, `{"error":{"message":"Error code: 400 - too many messages (max 100)","code":502}}`, messages, 100, 2},
		{400, `{"error":{"message":"Too many messages: limit exceeded, status 400. Send 100 messages or fewer."}}`, messages, 100, 2},
	} {
		upstream.SetModel(func(r *Request) Reply {
			if sent := tt.measure(r); sent > tt.limit {
				return Raw(tt.status, "application/json", strings.ReplaceAll(tt.body, "SENT", fmt.Sprint(sent)))
			}
			return Reply{Text: "ok"}
		})
		for _, dialect := range Dialects {
			reply := w.Post(dialect, ToolRun(250, 4), "X-Winnow-Conversation", fmt.Sprint(dialect.Name(), i))
			if rounds := len(upstream.Take()); reply.Status != http.StatusOK || rounds < 2 || rounds > tt.rounds {
				t.Errorf("%s, %s: status %d after %d rounds", dialect.Name(), tt.body, reply.Status, rounds)
			}
		}
	}
	for _, wording := range []string{
		"Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 20000, Requested 15000. Please try again in 10s.",
		"Request too large for gpt-4o in organization org-a1 on requests per min (RPM): Limit 0, Requested 1.",
	} {
		upstream.SetModel(Script(refuses(429, wording)))
		if reply := w.Post(Chat{}, ToolRun(20, 30)); reply.Status != 429 || len(upstream.Take()) != 1 {
			t.Errorf("%q was taken for an overflow", wording)
		}
	}
}

const (
	created = "event: response.created\ndata: {\"type\":\"response.created\",\"sequence_number\":0,\"response\":{\"id\":\"r\",\"output\":[],\"error\":null}}\n\n"
	opened  = ": PROCESSING\r\n\r\ndata: {\"id\":\"r\",\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\r\n\r\n"
)

// errorsInA200 has CAUSE where the error says what went wrong.
var errorsInA200 = []struct {
	dialect       Dialect
	opening, rest string // a body that is not streamed has no opening
}{
	{Responses{}, created, "event: error\ndata: {\"type\":\"error\",\"code\":\"CAUSE\",\"message\":\"No.\"}\n\n"},
	{Responses{}, created, "data: {\"type\":\"response.failed\",\"response\":{\"id\":\"r\",\"status\":\"failed\",\"error\":{\"code\":\"CAUSE\"}}}\n\n"},
	{Responses{}, "", `{"id":"r","status":"failed","instructions":"Say context_length_exceeded.","output":[],"error":{"code":"CAUSE"}}`},
	{Chat{}, opened, "event: error\ndata: {\"error\":{\"message\":\"CAUSE\"}}\n\n"},
	{Chat{}, opened, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"error\",\"error\":{\"message\":\"CAUSE\"}}]}\n\n"},
	{Chat{}, "", ` {"error":"CAUSE"}`},
}

func TestErrorInsideA200IsRetriedOrCountedAsAFault(t *testing.T) {
	for i, tt := range errorsInA200 {
		prompt, contentType := ToolRun(20, 30), "application/json"
		if tt.opening != "" {
			prompt.Stream, contentType = true, "text/event-stream"
		}
		failure := func(cause string) string { return tt.opening + strings.ReplaceAll(tt.rest, "CAUSE", cause) }
		for _, budget := range []int{6000, 64000} {
			upstream := NewUpstream(t, Script(Raw(200, contentType, failure("context_length_exceeded")), Reply{Text: "ok"}, Raw(200, contentType, failure("server_error"))))
			w := Start(t, upstream, Budget(budget))
			answer := w.Ask(tt.dialect, prompt)
			if sent := upstream.Take(); answer.Text != "ok" || len(sent) != 2 || sent[1].Tokens() >= sent[0].Tokens() {
				t.Errorf("case %d at %d: %q after %d rounds", i, budget, answer.Text, len(sent))
			}
			reply := w.Post(tt.dialect, prompt, "X-Winnow-Conversation", "other")
			if len(upstream.Take()) != 1 || !bytes.Contains(reply.Body, []byte("server_error")) || budget == 64000 && string(reply.Body) != failure("server_error") {
				t.Errorf("case %d at %d: another error became %s", i, budget, reply.Body)
			}
			if w.Stop(); strings.Count(w.Log(), `"level":"WARN"`) != 1 || strings.Count(w.Log(), "under a status of success") != 1 {
				t.Errorf("case %d at %d: the log says\n%s", i, budget, w.Log())
			}
		}
	}
}

func TestOverflowIsRetriedAfterTheClientHasTheOpening(t *testing.T) {
	for _, tt := range errorsInA200[1:4] {
		if tt.opening == "" {
			continue
		}
		t.Run(tt.dialect.Name(), func(t *testing.T) {
			t.Parallel()
			begun := make(chan struct{})
			slow := Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, tt.opening)
				w.(http.Flusher).Flush()
				select {
				case <-begun:
				case <-time.After(time.Minute):
				}
				_, _ = io.WriteString(w, strings.ReplaceAll(tt.rest, "CAUSE", "context_length_exceeded"))
			}}
			w := Start(t, NewUpstream(t, Script(slow, Reply{Text: "ok"})), Budget(64000))
			reply, err := http.Post(w.URL+"/v1"+tt.dialect.Path(), "application/json", bytes.NewReader(tt.dialect.Encode(streamed(ToolRun(20, 30)))))
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			close(begun)
			body, _ := io.ReadAll(reply.Body)
			if answer, err := tt.dialect.Assemble(bytes.ReplaceAll(body, []byte("\r"), nil), true); err != nil || answer.Text != "ok" {
				t.Errorf("%v:\n%s", err, body)
			}
		})
	}
}

func TestOldMessagesMakeWayForOtherLimits(t *testing.T) {
	t.Parallel()
	images := func(r *Request) int { return bytes.Count(r.Body, []byte("data:image")) }
	messages := func(r *Request) int { return len(r.Elements) }
	size := func(r *Request) int { return len(r.Body) }
	tests := []struct {
		measure       func(*Request) int
		limit, status int
		wording       string
		imageBytes    int
	}{
		{images, 50, 400, "Request contains SENT images, exceeding the maximum of 50 allowed per request", 40},
		{images, 5, 400, "At most 5 image(s) may be provided in one request.", 40},
		{images, 16, 500, "too many images in the message, max allowed is 16", 40},
		{images, 30, 400, "Too much media: 0 document pages + SENT images > 30", 40},
		{images, 20, 400, "messages.19.content.27: the image dimensions exceed max allowed size for many-image requests: 2000 pixels", 40},
		{images, 25, 400, "Too many images.", 40},
		{messages, 60, 400, "Invalid 'messages': array too long. Expected an array with maximum length 60, but got an array with length SENT instead.", 0},
		{size, 100_000, 413, "", 4000},
		{size, 20_000, 413, "Request Entity Too Large", 0},
		{size, 30_000, 400, "decoded body exceeds 30000 bytes", 0},
	}
	for _, dialect := range []Dialect{Chat{}, Responses{}} {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, func(c *config.Config) { c.Budget, c.TokenRatio = 200_000, 1 })
		for i, tt := range tests {
			upstream.SetModel(func(r *Request) Reply {
				if sent := tt.measure(r); sent > tt.limit {
					return refuses(tt.status, strings.ReplaceAll(tt.wording, "SENT", fmt.Sprint(sent)))
				}
				return Reply{Text: "ok"}
			})
			prompt := ToolRun(0, 0)
			for step := 1; step <= 62; step++ {
				prompt = prompt.With(ToolStep(step, 12)...)
				newest := fmt.Sprintf("step %d line 3", step)
				if tt.imageBytes > 0 {
					newest = fmt.Sprintf("data:image/png;base64,%04d", step)
					prompt = prompt.With(Message{Role: "user", Text: "The screen:", Image: newest + strings.Repeat("A", tt.imageBytes)})
				}
				if step < 55 {
					continue
				}
				reply := w.Post(dialect, prompt, "X-Winnow-Conversation", fmt.Sprint(i))
				sent := upstream.Take()
				if reply.Status != 200 || !bytes.Contains(sent[len(sent)-1].Body, []byte(newest)) || step == 56 && len(sent) > 1 {
					t.Errorf("%s, %q, step %d: status %d after %d rounds", dialect.Name(), tt.wording, step, reply.Status, len(sent))
					break
				}
			}
		}
	}
}
