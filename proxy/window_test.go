package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/storetest"
	"winnow/proxy"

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

func TestALocalServersWindowHoldsWhateverTheModelIsCalled(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		model          string
		budget, window int
	}{{"gpt-4o", 0, 0}, {"claude-opus-5-6", 0, 0}, {"qwen3", 50_000, 0}, {"qwen3", 0, 50_000}} {
		for _, answers := range []map[string]string{
			{"/api/ps": `{"models":[{"model":"` + tt.model + `:latest","context_length":4096}]}`},
			{"/props": `{"default_generation_settings":{"n_ctx":4096}}`},
		} {
			upstream := NewUpstream(t, nil)
			base, _ := localServer(t, upstream, routes(answers))
			w := Start(t, upstream, func(c *config.Config) { c.Upstream, c.Budget, c.Window = base, tt.budget, tt.window })
			prompt := ToolRun(30, 20)
			prompt.Model = tt.model
			if w.Ask(Chat{}, prompt); upstream.Last().Tokens() > 4096 {
				t.Errorf("%+v, %v: %d tokens went to a window of 4096", tt, answers, upstream.Last().Tokens())
			}
		}
	}
}

func TestAServerIsAskedOnlyWhenItsWindowCouldMatter(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		steps, window int
		asks          bool
	}{{30, 0, true}, {1, 0, false}, {30, 50000, false}} {
		upstream := NewUpstream(t, nil)
		base, asked := localServer(t, upstream, func(*http.Request) string { return "<html>" })
		w := Start(t, upstream, func(c *config.Config) { c.Upstream, c.Models = base, []config.Model{{Name: "*", Window: test.window}} })
		prompt := ToolRun(test.steps, 20)
		w.Ask(Chat{}, prompt)
		if sent := upstream.Last(); asked.Load() > 0 != test.asks || len(sent.Messages) != len(prompt.Messages) {
			t.Errorf("%+v: asked %d times, and sent %d of %d messages", test, asked.Load(), len(sent.Messages), len(prompt.Messages))
		}
	}
}

func TestEveryWindowIsACeiling(t *testing.T) {
	t.Parallel()
	entry := func(budget, window int) []config.Model {
		return []config.Model{{Name: "*", Budget: budget, Window: window}}
	}
	for name, change := range map[string]func(*config.Config){
		"the general one, on a model's budget": func(c *config.Config) { c.Window, c.Models = 8192, entry(50_000, 0) },
		"the general one, on a model's window": func(c *config.Config) { c.Window, c.Models = 8192, entry(0, 50_000) },
		"a model's, on the general one":        func(c *config.Config) { c.Window, c.Models = 50_000, entry(0, 8192) },
		"the catalogue's, on the general one":  func(c *config.Config) { c.Window, c.Models = 50_000, []config.Model{{Name: "*", SameAs: "gpt-4"}} },
		"the catalogue's, on a budget":         func(c *config.Config) { c.Budget, c.Models = 8000, []config.Model{{Name: "*", SameAs: "gpt-4"}} },
		"an arm's": func(c *config.Config) {
			arm := config.Arm{Name: "small", Weight: 1, Eviction: c.Eviction}
			arm.Window = 8192
			c.Experiment.Name, c.Experiment.Arms = "sizes", []config.Arm{arm}
		},
	} {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, change)
		for _, header := range [][]string{nil, {"X-Winnow-Budget", "60000"}} {
			// The history fits the window, but leaves too little of it for the reply.
			if w.Ask(Chat{}, ToolRun(22, 20), header...); upstream.Last().Tokens() > 8192*3/4 {
				t.Errorf("%s, with the header %v: %d tokens were sent", name, header, upstream.Last().Tokens())
			}
		}
	}
}

func TestAGuessedBudgetNeverHidesTheNewestTurn(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name                 string
		system, task, result int // in lines of about 15 tokens
	}{
		{"the system prompt is over the guess", 5800, 10, 400},
		{"the system prompt nearly fills it", 4300, 10, 400},
		{"the task is over it", 1, 5000, 400},
		{"one result is over it", 1, 10, 5000},
	} {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, nil)
		task := Message{Role: "user", Text: Output(1001, tt.task)}
		prompt := Prompt{Model: "house-model", Tools: []string{"read"}, Messages: []Message{{Role: "system", Text: Output(1000, tt.system)}, task}}
		compactions := 0
		for step := 1; step <= 10; step++ {
			answer := w.Ask(Chat{}, prompt)
			sent := upstream.Last()
			if !strings.HasPrefix(sent.Last().Text, prompt.Last().Text) || !strings.HasPrefix(sent.Messages[1].Text, task.Text) {
				t.Fatalf("%s: at step %d the task or the newest message was cut", tt.name, step)
			}
			if answer.Header.Get("X-Winnow-Compacted") != "" {
				compactions++
			}
			lines := 400
			if step == 3 {
				lines = tt.result
			}
			prompt = prompt.With(ToolStep(step, lines)...)
		}
		if compactions == 0 || compactions > 5 {
			t.Errorf("%s: %d of 10 steps compacted", tt.name, compactions)
		}
	}
}

func TestAGuessedBudgetEvictsNothingThatCannotBeRecalled(t *testing.T) {
	t.Parallel()
	upstream, prompt := NewUpstream(t, nil), ToolRun(12, 400)
	prompt.Model, prompt.Extra = "house-model", `"n":2`
	Start(t, upstream, nil).Post(Chat{}, prompt)
	if sent := upstream.Last(); sent.Tokens() < 64_000 || len(sent.Messages) != len(prompt.Messages) {
		t.Errorf("the upstream got %d of %d messages, and %d tokens", len(sent.Messages), len(prompt.Messages), sent.Tokens())
	}
}

func TestOllamaBehindHTTPSIsAskedForItsWindow(t *testing.T) {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	base, _ := localServer(t, upstream, coldOllama())
	target, _ := url.Parse(strings.TrimSuffix(base, "/v1"))
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer front.Close()
	settings := config.Default()
	settings.Upstream = front.URL + "/v1"
	made, err := proxy.New(proxy.Options{Config: settings, Store: storetest.File(t), Network: func(transport *http.Transport) {
		transport.TLSClientConfig = front.Client().Transport.(*http.Transport).TLSClientConfig
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer made.Close()
	server, prompt := httptest.NewServer(made), ToolRun(30, 20)
	defer server.Close()
	prompt.Model = "qwen3"
	if _, err := provider.NewClient(server.URL, Key).Ask(t.Context(), Chat{}, prompt); err != nil || upstream.Last().Tokens() > 4096 {
		t.Errorf("%d tokens went to a window of 4096: %v", upstream.Last().Tokens(), err)
	}
}

func TestAWindowThatAGatewayHidesIsLearnedFromUsage(t *testing.T) {
	t.Parallel()
	for reported, isWindow := range map[int]bool{4096: true, 900: false} {
		upstream := NewUpstream(t, func(r *Request) Reply { return Reply{Text: "ok", PromptTokens: min(r.Tokens(), reported)} })
		w := Start(t, upstream, nil)
		for steps := 5; steps <= 30; steps++ {
			w.Ask(Chat{}, ToolRun(steps, 20))
		}
		if sent := upstream.Last().Tokens(); sent <= 4096 != isWindow {
			t.Errorf("with counts that stop at %d, the upstream got %d tokens", reported, sent)
		}
	}
}
