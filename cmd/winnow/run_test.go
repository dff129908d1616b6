package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"

	. "winnow/internal/testkit/proxytest"
)

func winnowRun(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append([]string{"run"}, args...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

// TestAsAnAgent is the program that TestRun starts.
func TestAsAnAgent(t *testing.T) {
	if os.Getenv("AS_AGENT") == "" {
		return
	}
	for url, body := range map[string][]byte{
		os.Getenv("OPENAI_BASE_URL") + "/chat/completions": Chat{}.Encode(ToolRun(20, 30)),
		os.Getenv("ANTHROPIC_BASE_URL") + "/v1/messages":   Messages{}.Encode(ToolRun(0, 0)),
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
		request.Header.Set("Anthropic-Version", "2023-06-01")
		if login := os.Getenv("LOGIN"); login != "" {
			request.Header.Set("Authorization", "Bearer "+login)
		}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
	os.Exit(3)
}

func TestRunLeadsEachVendorsRequestsToItsOwnUpstream(t *testing.T) {
	openAI, anthropic, path := NewUpstream(t, nil), NewUpstream(t, nil), storetest.Path(t)
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("AS_AGENT", "1")
	t.Setenv("OPENAI_BASE_URL", openAI.URL)
	t.Setenv("ANTHROPIC_BASE_URL", strings.TrimSuffix(anthropic.URL, "/v1"))
	out, err := winnowRun(t, "--store", path, "--budget", "3000", "--check", "true", "--", os.Args[0], "-test.run=^TestAsAnAgent$")
	if !errors.Is(err, exitStatusError(3)) || strings.Count(out, "\n") != 1 || !strings.Contains(out, "winnow: sent") || !strings.Contains(out, "USD. The check passed.") {
		t.Errorf("%v after %q", err, out)
	}
	if got := openAI.Take(); len(got) != 1 || got[0].Tokens() > 3000 || anthropic.Last().URI != "/v1/messages" {
		t.Errorf("OpenAI got %d requests, and Anthropic one at %s", len(got), anthropic.Last().URI)
	}
	kept := storetest.Open(t, path, cache.Options{})
	tenants, _ := kept.Tenants(t.Context())
	conversations, _ := kept.Conversations(t.Context(), tenants[0])
	scores, err := kept.AllNotes(t.Context(), store.Ref{Tenant: tenants[0], Conversation: conversations[0].ID}, "stats1.score")
	if len(scores) != 1 || string(scores[0].Value) != "1" {
		t.Errorf("the scores are %s, %v", scores, err)
	}

	if out, err := winnowRun(t, "--store", path, "--", "true"); err != nil || !strings.Contains(out, "no request came through") {
		t.Errorf("%v after %q", err, out)
	}

	agent := []string{"--store", path, "--prices-input=2", "--prices-output=4", "--prices-cache-read=1", "--prices-cache-write=2", "--", os.Args[0], "-test.run=^TestAsAnAgent$"}
	if out, _ := winnowRun(t, agent...); !strings.Contains(out, "saved 0.00 at your prices") {
		t.Errorf("with prices of no currency: %q", out)
	}
	anthropic.Take()
	t.Setenv("LOGIN", "sk-ant-oat01-made-up")
	if out, _ := winnowRun(t, agent...); !strings.Contains(out, "needs an API key") || len(anthropic.Take()) > 0 {
		t.Errorf("with a subscription's login: %q", out)
	}
}

func TestRunStopsWithOnlyASubscription(t *testing.T) {
	t.Chdir(testenv.EmptyHome(t))
	for agent, file := range map[string]string{
		"claude": ".claude/.credentials.json", "codex": ".codex/auth.json", "pi": ".pi/agent/auth.json", "opencode": ".local/share/opencode/auth.json",
	} {
		testenv.WriteFile(t, file, `{"anthropic":{"type":"oauth"}}`)
		testenv.WriteFile(t, agent, "#!/bin/sh\n[ $1 = debug ] || echo started")
		if out, err := winnowRun(t, "--", "./"+agent); err == nil || !strings.Contains(err.Error(), "needs an API key") || out != "" {
			t.Errorf("%s: %v after %q", agent, err, out)
		}
	}
}
