package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

// providers is a general upstream, one whose key winnow holds, and one with no key.
type providers map[string]*Upstream

func newProviders(t *testing.T) providers {
	return providers{"general": NewUpstream(t, nil), "held": NewUpstream(t, nil), "local": NewUpstream(t, nil)}
}

func (p providers) configure(c *config.Config) {
	c.Clients = []config.Client{{Name: "me", Keys: []string{Key}}}
	c.Upstreams = []config.Upstream{
		{Name: "held", URL: p["held"].URL, Key: "held-key", Models: []string{"claude-*", "qwen-max"}},
		{Name: "local", URL: p["local"].URL, Models: []string{"qwen*"}},
	}
}

// reached returns the one request that any of them has had since the last call.
func (p providers) reached(t *testing.T) (string, *Request) {
	t.Helper()
	var name string
	var all []*Request
	for candidate, upstream := range p {
		if got := upstream.Take(); len(got) > 0 {
			name, all = candidate, append(all, got...)
		}
	}
	if len(all) != 1 {
		t.Fatalf("%d requests reached the upstreams, want 1", len(all))
	}
	return name, all[0]
}

func TestAKeyGoesOnlyToTheUpstreamThatWasAddressed(t *testing.T) {
	all := newProviders(t)
	w := Start(t, all["general"], all.configure)
	for _, tt := range []struct {
		path, model, upstream, key string
		addressed                  bool
	}{
		{"/v1/chat/completions", "gpt-4o", "general", "", true},
		{"/v1/chat/completions", "Qwen3", "local", "", false},
		{"/v1/chat/completions", "qwen-max", "held", "Bearer held-key", false},
		{"/openai/deployments/d/chat/completions", "qwen3", "local", "", false},
		{"/v1/embeddings", "qwen3", "local", "", false},
		{"/v1/embeddings", "other", "general", "", true},
		{"/u/local/v1/chat/completions", "claude-x", "local", "", true},
		{"/u/held/w/team/v1/chat/completions", "gpt-4o", "held", "Bearer held-key", true},
		{"/w/team/u/local/v1/embeddings", "gpt-4o", "local", "", true},
	} {
		body := Chat{}.Encode(Prompt{Model: tt.model, Messages: Head()})
		w.Do(http.MethodPost, tt.path+"?beta=1&key=private", body, "Helicone-Auth", "private", "Cookie", "a=private", "OpenAI-Organization", "private",
			"Cf-Access-Jwt-Assertion", "private", "X-Portkey-Config", "private")
		name, got := all.reached(t)
		if name != tt.upstream || got.Header.Get("Authorization") != tt.key || !bytes.Equal(got.Body, body) || !strings.HasPrefix(got.URI, "/v1/") || !strings.Contains(got.URI, "?beta=1") {
			t.Errorf("%s for %s reached %s at %s with %q", tt.path, tt.model, name, got.URI, got.Header.Get("Authorization"))
		}
		if count := strings.Count(fmt.Sprint(got.URI, got.Header), "private"); tt.addressed && count != 6 || !tt.addressed && count != 0 {
			t.Errorf("%s for %s: %s got %s with %v", tt.path, tt.model, name, got.URI, got.Header)
		}
	}

	w.Do(http.MethodPost, "/v1/messages/count_tokens", []byte(`{"model":"claude-x"}`), "Anthropic-Version", "2023-06-01")
	if name, got := all.reached(t); name != "held" || got.Header.Get("X-Api-Key") != "held-key" || got.Header.Get("Authorization") != "" {
		t.Errorf("a count of tokens reached %s with %v", name, got.Header)
	}
	if w.Stop(); !strings.Contains(w.Log(), `"upstream":"local"`) {
		t.Errorf("the log says:\n%s", w.Log())
	}
}

func TestAKeyThatSpendsTheHeldOneReachesNoUpstream(t *testing.T) {
	for _, generalKey := range []string{"", "paid-key"} {
		all := newProviders(t)
		w := Start(t, all["general"], func(c *config.Config) {
			all.configure(c)
			c.UpstreamKey = generalKey
		})
		for _, tt := range []struct {
			header []string
			want   string
		}{
			{nil, ""},
			{[]string{"X-Winnow-Key", Key}, ""},
			{[]string{"X-Api-Key", Key, "Helicone-Auth", "Bearer " + Key}, ""},
			{[]string{"X-Winnow-Key", Key, "Authorization", "Bearer own"}, "Bearer own"},
		} {
			for _, path := range []string{"/u/local/v1/chat/completions", "/u/local/v1/embeddings", "/u/held/v1/embeddings", "/v1/chat/completions"} {
				w.Do(http.MethodPost, path+"?key="+Key, Chat{}.Encode(ToolRun(0, 0)), tt.header...)
				name, got := all.reached(t)
				if name == "local" && got.Header.Get("Authorization") != tt.want || strings.Contains(fmt.Sprint(got.URI, got.Header), Key) {
					t.Errorf("with %q, %s got %s with %v", tt.header, name, got.URI, got.Header)
				}
			}
		}
	}
}

func TestARequestWithNoUpstreamIsRefused(t *testing.T) {
	all := newProviders(t)
	w := Start(t, &Upstream{}, all.configure)
	for path, want := range map[string]string{"/u/lokal/v1/chat/completions": `"lokal"`, "/v1/chat/completions": "/u/held/v1", "/v1/models": "/u/held/v1"} {
		if reply := w.Do(http.MethodPost, path, Chat{}.Encode(ToolRun(0, 0))); reply.Status != 404 || !strings.Contains(reply.Failure().Message, want) {
			t.Errorf("%s gives %d: %s", path, reply.Status, reply.Body)
		}
	}
}

func TestAChainStaysWithItsUpstream(t *testing.T) {
	all, kept := newProviders(t), storetest.File(t)
	// Each request meets a new replica.
	ask := func(prompt Prompt) string {
		w := StartOn(t, kept, all["general"], all.configure)
		defer w.Stop()
		return w.Ask(Responses{}, prompt).ID
	}
	id := ask(Prompt{Model: "qwen3", Messages: Head(), Stream: true})
	all.reached(t)
	for _, model := range []string{"gpt-4o", "claude-x"} {
		id = ask(Prompt{Model: model, Messages: Head()[1:], Extra: fmt.Sprintf(`"previous_response_id":%q`, id)})
		if name, got := all.reached(t); name != "local" || got.Header.Get("Authorization") != "" {
			t.Errorf("going on with %s reached %s with %v", model, name, got.Header)
		}
	}
	StartOn(t, kept, all["general"], all.configure).Do(http.MethodGet, "/v1/responses/"+id+"/input_items", nil)
	if name, _ := all.reached(t); name != "local" {
		t.Errorf("asking for the reply reached %s", name)
	}
}

func TestAnEditedRequestForOpenAIGetsACacheKey(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) {
		c.Budget, c.Upstreams = 3000, []config.Upstream{{Name: "openai", URL: strings.TrimSuffix(upstream.URL, "/v1") + "/api.openai.com/v1"}}
	})
	keyOf := func(base string, prompt Prompt, header ...string) string {
		w.Do(http.MethodPost, base+"/v1/chat/completions", Chat{}.Encode(prompt), header...)
		var body struct {
			Key string `json:"prompt_cache_key"`
		}
		_ = json.Unmarshal(upstream.Last().Body, &body)
		return body.Key
	}
	first := keyOf("/u/openai", ToolRun(20, 30))
	if first == "" || keyOf("/u/openai", ToolRun(21, 30)) != first || keyOf("/u/openai", ToolRun(21, 30), conversationHeader, "other") == first {
		t.Errorf("the key %q is not the conversation's", first)
	}
	if keyOf("/u/openai", ToolRun(1, 1)) != "" || keyOf("", ToolRun(20, 30)) != "" || keyOf("/u/openai", withExtra(ToolRun(20, 30), `"prompt_cache_key":"own"`)) != "own" {
		t.Error("a key was added to an untouched request, for another provider, or in place of the client's")
	}
}
