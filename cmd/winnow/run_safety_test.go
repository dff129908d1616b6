package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"

	. "winnow/internal/testkit/proxytest"
)

// TestAsAProgram is a process that the tests below start. AS_PROGRAM says what it does.
func TestAsAProgram(t *testing.T) {
	switch os.Getenv("AS_PROGRAM") {
	case "winnow":
		os.Args = append([]string{"winnow"}, strings.Split(os.Getenv("WORDS"), "\n")...)
		main()
	case "agent": // it calls its base URL, and then the same port as a stranger would
		base, _ := url.Parse(os.Getenv("ANTHROPIC_BASE_URL"))
		fmt.Println("path", base.Path)
		for _, address := range []string{base.String(), "http://" + base.Host + "/u/anthropic"} {
			reply, _ := provider.NewClient(address, "made-up").Do(t.Context(), http.MethodPost, "/v1/messages", Messages{}.Encode(ToolRun(1, 1)), "Anthropic-Version", "2023-06-01")
			fmt.Println("status", reply.Status)
		}
	case "long agent":
		askAndShowStatus(t)
	default:
		return
	}
	os.Exit(0)
}

// standInForClaude returns the path of a program named claude, in an empty home.
func standInForClaude(t *testing.T) string {
	home := testenv.EmptyHome(t)
	t.Setenv("TMPDIR", home)
	t.Setenv("ANTHROPIC_API_KEY", "made-up")
	testenv.WriteFile(t, filepath.Join(home, "claude"), fmt.Sprintf("#!/bin/sh\nAS_PROGRAM=agent exec %q -test.run=^TestAsAProgram$", os.Args[0]))
	return filepath.Join(home, "claude")
}

func TestRunServesOnlyItsAgentAndLogsNoSecret(t *testing.T) {
	claude, upstream := standInForClaude(t), NewUpstream(t, nil)
	t.Setenv("ANTHROPIC_BASE_URL", strings.TrimSuffix(upstream.URL, "/v1"))
	out, err := winnowRun(t, "--store", storetest.Path(t), "--log-level", "debug", "--", claude)
	if err != nil || !strings.Contains(out, "status 200\nstatus 403\n") || len(upstream.Take()) != 1 {
		t.Fatalf("%v after %q", err, out)
	}
	secret := strings.Split(out, "/")[1]
	logs, _ := filepath.Glob(filepath.Join(filepath.Dir(claude), "winnow-run-*"))
	if log, err := os.ReadFile(logs[0]); len(logs) != 1 || !strings.Contains(string(log), "/v1/messages") || strings.Contains(string(log), secret) {
		t.Errorf("the run left %q, and logged %s, %v", logs, log, err)
	}
}

func TestRunTrustsTheAuthorityInTheAgentsSettings(t *testing.T) {
	claude := standInForClaude(t)
	gateway := httptest.NewTLSServer(&provider.Upstream{Model: Script(Reply{Text: "Hello."})})
	defer gateway.Close()
	home := filepath.Dir(claude)
	testenv.WriteFile(t, filepath.Join(home, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})))
	testenv.WriteFile(t, filepath.Join(home, ".claude/settings.json"), fmt.Sprintf(`{"env": {"NODE_EXTRA_CA_CERTS": %q}}`, filepath.Join(home, "ca.pem")))
	t.Setenv("ANTHROPIC_BASE_URL", gateway.URL)
	if out, err := winnowRun(t, "--store", storetest.Path(t), "--", claude); err != nil || !strings.Contains(out, "status 200") {
		t.Errorf("%v after %q", err, out)
	}
}

func TestALockedStoreLeavesRunTheAgentsStatus(t *testing.T) {
	claude, upstream, path := standInForClaude(t), NewUpstream(t, nil), storetest.Path(t)
	t.Setenv("ANTHROPIC_BASE_URL", strings.TrimSuffix(upstream.URL, "/v1"))
	if out, err := winnowRun(t, "--store", path, "--", "true"); err != nil {
		t.Fatalf("%v after %q", err, out)
	}
	lock, err := sqlite3.Open(path)
	if err := errors.Join(err, lock.Exec("BEGIN IMMEDIATE")); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	// winnow leaves its writes behind, so it needs a process of its own.
	winnow := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAsAProgram$")
	winnow.Env = append(os.Environ(), "AS_PROGRAM=winnow", "WORDS=run\n--store\n"+path+"\n--\n"+claude)
	out, err := winnow.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "the store is locked") || !strings.Contains(string(out), "winnow: sent") {
		t.Errorf("%v after %q", err, out)
	}
}
