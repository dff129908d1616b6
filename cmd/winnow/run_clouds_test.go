package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"

	. "winnow/internal/testkit/proxytest"
)

// TestAsACloudAgent is the program that the test below starts. It signs a long
// prompt for Bedrock, each time with another temporary key, and prints each status.
// Its last request lacks the run's secret, as another user's would.
func TestAsACloudAgent(t *testing.T) {
	if os.Getenv("AS_CLOUD_AGENT") == "" {
		return
	}
	base, _ := url.Parse(os.Getenv("ANTHROPIC_BEDROCK_BASE_URL"))
	for i, address := range []string{base.String(), base.String(), "http://" + base.Host + "/u/bedrock"} {
		prompt := ToolRun(20+i, 30)
		address, body := address+provider.Route(Bedrock{}, prompt), Bedrock{}.Encode(prompt)
		header := append(provider.SignAWS(fmt.Sprint("ASIA", i), "agent's own", "bedrock", address, body), "X-Amz-Security-Token", fmt.Sprint("agent-", i))
		reply, _ := provider.NewClient("", "").Do(t.Context(), http.MethodPost, address, body, header...)
		fmt.Println("status", reply.Status)
	}
	os.Exit(0)
}

func TestRunSignsOnlyItsAgentsRequestsAndKeepsThemOneConversation(t *testing.T) {
	home, upstream, path := testenv.EmptyHome(t), NewUpstream(t, nil), storetest.Path(t)
	t.Setenv("TMPDIR", home)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("ANTHROPIC_BEDROCK_BASE_URL", strings.TrimSuffix(upstream.URL, "/v1"))
	// Only Claude Code's settings lead to the credentials.
	keys, claude := filepath.Join(home, "keys"), filepath.Join(home, "claude")
	testenv.WriteFile(t, keys, `[work]
credential_process = echo '{"Version": 1, "AccessKeyId": "WORK", "SecretAccessKey": "`+provider.AWSSecret+`", "SessionToken": "work"}'`)
	testenv.WriteFile(t, filepath.Join(home, ".claude/settings.json"),
		fmt.Sprintf(`{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work", "AWS_SHARED_CREDENTIALS_FILE": %q}}`, keys))
	testenv.WriteFile(t, claude, fmt.Sprintf("#!/bin/sh\nAS_CLOUD_AGENT=1 exec %q -test.run=^TestAsACloudAgent$", os.Args[0]))

	out, err := winnowRun(t, "--store", path, "--budget", "3000", "--", claude)
	sent := upstream.Take() // the upstream has verified the signatures
	if err != nil || !strings.Contains(out, "status 200\nstatus 200\nstatus 403\n") || len(sent) != 2 {
		t.Fatalf("%v and %d upstream requests after %q", err, len(sent), out)
	}
	for _, request := range sent {
		if request.Tokens() > 3000 || !strings.Contains(request.Header.Get("Authorization"), "=WORK/") || request.Header.Get("X-Amz-Security-Token") != "work" {
			t.Errorf("the upstream got %d tokens with %v", request.Tokens(), request.Header)
		}
	}
	kept := storetest.Open(t, path, cache.Options{})
	tenants, _ := kept.Tenants(t.Context())
	if conversations, err := kept.Conversations(t.Context(), tenants[0]); len(tenants) != 1 || len(conversations) != 1 {
		t.Errorf("the store has the tenants %v, and the first has %v, %v", tenants, conversations, err)
	}

	// Every program reads the same key from a file, so another key is another role's.
	testenv.WriteFile(t, keys, "[work]\naws_access_key_id=ASIA0\naws_secret_access_key="+provider.AWSSecret+"\naws_session_token=work")
	if out, err := winnowRun(t, "--store", path, "--", claude); err != nil || !strings.Contains(out, "status 200\nstatus 403\nstatus 403\n") {
		t.Errorf("with a key in a file: %v after %q", err, out)
	}
}
