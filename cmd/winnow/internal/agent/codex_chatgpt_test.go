package agent

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"
	"winnow/internal/web/caller"
)

const workspaceAnswer = `{"id":1,"result":{}}
{"method":"account/updated"}
{"id":2,"result":{"workspaceRouting":{"chatgptAccountId":"team","backendOrigin":"https://us.example","accountRoutingOverride":"us_cr"}}}`

func prepareWithLogin(t *testing.T, line, answer string) (*Launch, error) {
	testenv.WriteFile(t, "account", answer)
	return Prepare(t.Context(), strings.Fields(line), Options{Scratch: t.TempDir(), ChatGPTLogin: true})
}

func TestAChatGPTLoginThatCannotBeFollowedIsRefused(t *testing.T) {
	emptyHome(t)
	t.Setenv("CODEX_API_KEY", "made-up")
	for _, tt := range []struct{ line, answer, want string }{
		{"claude", workspaceAnswer, "only with codex"},
		{"codex exec", workspaceAnswer, "would use CODEX_API_KEY"},
		{"codex", `{"id":2,"result":{"account":{"type":"apiKey"}}}`, "run `codex login`"},
		{"codex", `{"id":2,"error":{"message":"discovery failed"}}`, "discovery failed"},
		{"codex", `{"id":1`, "gave no answer"},
	} {
		if _, err := prepareWithLogin(t, tt.line, tt.answer); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s after %s: %v", tt.line, tt.answer, err)
		}
	}
}

func TestAChatGPTLoginGoesWhereItsWorkspaceSaysAndStaysOneTenant(t *testing.T) {
	emptyHome(t)
	launch, err := prepareWithLogin(t, "codex", workspaceAnswer)
	if err != nil || len(launch.Upstreams) != 1 || launch.Upstreams[0].URL != "https://us.example/backend-api/codex" {
		t.Fatalf("the upstreams are %v, %v", launch.Upstreams, err)
	}
	server := httptest.NewServer(launch.Guard(caller.Identify(nil, nil)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", r.Header.Get("X-Openai-Account-Routing-Override")+" "+caller.From(r.Context()).Tenant)
	}))))
	defer server.Close()
	send := func(account, claims string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/u/chatgpt/v1/responses", nil)
		request.Header.Set("OpenAI-Project", launch.secret)
		request.Header.Set("Authorization", "Bearer a."+base64.RawURLEncoding.EncodeToString([]byte(claims))+".c")
		request.Header.Set("Chatgpt-Account-Id", account)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		return reply.Header.Get("Seen")
	}
	first, renewed, colleague := send("team", `{"sub":"ann","exp":1}`), send("team", `{"sub":"ann","exp":2}`), send("team", `{"sub":"bob"}`)
	if !strings.HasPrefix(first, "us_cr ") || renewed != first || colleague == first {
		t.Errorf("Ann was seen as %q and then %q, and Bob as %q", first, renewed, colleague)
	}
	if seen := send("other", `{}`) + send("", `{}`); seen != "" {
		t.Errorf("another workspace's login, or a key, was let through as %q", seen)
	}
}
