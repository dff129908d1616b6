package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/testkit/provider"
	"winnow/proxy/endpoint"
)

func TestOwnCallGoesWhereTheClientsWent(t *testing.T) {
	var got *provider.Request
	server := httptest.NewServer(&provider.Upstream{Model: func(r *provider.Request) provider.Reply {
		got = r
		return provider.Reply{Text: "ok", PromptTokens: 900, Cached: provider.Cached{Read: 800}}
	}})
	defer server.Close()
	upstream, err := endpoint.NewUpstream(config.Upstream{URL: server.URL + "/v1"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/messages?beta=true", nil)
	r.Header = http.Header{"X-Api-Key": {"k"}, "Anthropic-Version": {"2023-06-01"}, "Content-Encoding": {"zstd"}, "X-Winnow-Budget": {"9"}}
	x := &exchange{r: r, path: r.URL.Path, route: endpoint.Find(r), upstream: upstream}

	body := provider.Messages{}.Encode(provider.Prompt{Model: "m", Messages: []provider.Message{{Role: "user", Text: "Hi"}}})
	round, err := x.address().ask(t.Context(), history.Body{{Bytes: body}})
	if err != nil || round.Status != http.StatusOK || round.Usage.Input != 900 || round.Usage.CacheRead != 800 {
		t.Fatalf("got %+v, %v", round, err)
	}
	if got.URI != "/v1/messages?beta=true" || got.Header.Get("X-Api-Key") != "k" || got.Header.Get("Content-Encoding")+got.Header.Get("X-Winnow-Budget") != "" {
		t.Errorf("the upstream got %s with %v", got.URI, got.Header)
	}
}
