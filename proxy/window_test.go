package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

// localServer answers routes of its own in front of an upstream, and counts the calls to them.
func localServer(t *testing.T, upstream *Upstream, answer func(*http.Request) string) (base string, asked *atomic.Int32) {
	asked = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/chat/completions" {
			upstream.ServeHTTP(w, r)
			return
		}
		asked.Add(1)
		if text := answer(r); text != "" && r.Header.Get("Authorization") == "Bearer "+Key {
			_, _ = io.WriteString(w, text)
			return
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1", asked
}

func routes(answers map[string]string) func(*http.Request) string {
	return func(r *http.Request) string { return answers[r.URL.Path] }
}

func coldOllama() func(*http.Request) string {
	var loaded atomic.Bool
	return func(r *http.Request) string {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/api/generate":
			loaded.Store(strings.Contains(string(body), `"model":"qwen3"`))
			return `{"done":true}`
		case r.URL.Path != "/api/ps":
			return ""
		case loaded.Load():
			return `{"models":[{"model":"other:latest","context_length":99999},{"model":"qwen3:latest","context_length":4096}]}`
		}
		return `{"models":[]}`
	}
}

func TestALocalServersWindowNeedsNoSetting(t *testing.T) {
	t.Parallel()
	const stray = `{"error":"Unexpected endpoint or method."}`
	for name, answer := range map[string]func(*http.Request) string{
		"Ollama":    coldOllama(),
		"llama.cpp": routes(map[string]string{"/props": `{"default_generation_settings":{"n_ctx":4096}}`}),
		"vLLM":      routes(map[string]string{"/v1/models": `{"data":[{"id":"other","max_model_len":99999},{"id":"qwen3","max_model_len":4096}]}`}),
		"LM Studio": routes(map[string]string{"/api/ps": stray, "/props": stray,
			"/api/v0/models": `{"data":[{"id":"qwen3","max_context_length":99999,"loaded_context_length":4096}]}`}),
	} {
		upstream := NewUpstream(t, nil)
		base, asked := localServer(t, upstream, answer)
		w := Start(t, upstream, func(c *config.Config) { c.Upstream = base })
		prompt := ToolRun(30, 20)
		prompt.Model = "qwen3"
		w.Ask(Chat{}, prompt)
		first := asked.Load()
		w.Ask(Chat{}, prompt, "X-Winnow-Budget", "50000")
		for _, sent := range upstream.Take() {
			if sent.Tokens() > 4096 || sent.Tokens() < 1000 {
				t.Errorf("%s got %d tokens for a window of 4096", name, sent.Tokens())
			}
		}
		if asked.Load() != first {
			t.Errorf("%s was asked again at once", name)
		}
	}
}

func TestAServerIsAskedOnlyWhenItsWindowCouldMatter(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		model         string
		steps, window int
		asks          bool
	}{
		{"qwen3", 30, 0, true}, {"gpt-oss:20b", 30, 0, true},
		{"qwen3", 1, 0, false}, {"qwen3", 30, 50000, false}, {"gpt-4o", 30, 0, false}, {"anthropic/claude-opus-5.6", 30, 0, false},
	} {
		upstream := NewUpstream(t, nil)
		base, asked := localServer(t, upstream, func(*http.Request) string { return "<html>" })
		w := Start(t, upstream, func(c *config.Config) { c.Upstream, c.Window = base, test.window })
		prompt := ToolRun(test.steps, 20)
		prompt.Model = test.model
		w.Ask(Chat{}, prompt)
		if sent := upstream.Last(); asked.Load() > 0 != test.asks || len(sent.Messages) != len(prompt.Messages) {
			t.Errorf("%+v: asked %d times, and sent %d of %d messages", test, asked.Load(), len(sent.Messages), len(prompt.Messages))
		}
	}
}
