package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/storetest"
	"winnow/internal/testkit/testenv"

	. "winnow/internal/testkit/proxytest"
)

func winnowStatus(t *testing.T) (string, error) {
	var out strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"status"})
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

// askAndShowStatus is an agent that sends one long history, and prints the status
// before and after. Started as Codex, it uses a ChatGPT login.
func askAndShowStatus(t *testing.T) {
	before, _ := winnowStatus(t)
	base, headers := os.Getenv("OPENAI_BASE_URL"), []string{}
	if flag := regexp.MustCompile(`openai_base_url="(.*?)"`).FindStringSubmatch(os.Getenv("CODEX_WORDS")); flag != nil {
		base, headers = flag[1], []string{"OpenAI-Project", os.Getenv("OPENAI_PROJECT"), "Chatgpt-Account-Id", "account"}
	}
	run := ToolRun(2, 300)
	run.Model = "gpt-5"
	reply, _ := provider.NewClient(base, "the-token").Do(t.Context(), http.MethodPost, "/responses", Responses{}.Encode(run), headers...)
	after := before
	for after == before && reply.Status == http.StatusOK { // the line is written just after the reply
		time.Sleep(time.Millisecond)
		after, _ = winnowStatus(t)
	}
	fmt.Print(before, after)
}

// searchesOnce is a model whose reply takes one hidden round.
func searchesOnce(r *Request) Reply {
	if len(r.Tools) > 0 && !strings.HasPrefix(r.Last().CallID, "recall") && strings.Contains(string(r.Body), "_recall_meta") {
		return provider.Search(r, "line")
	}
	return Reply{Text: "Done."}
}

func TestStatusTellsWhatTheRunHasDone(t *testing.T) {
	t.Setenv("TMPDIR", testenv.EmptyHome(t))
	t.Setenv("AS_PROGRAM", "long agent")
	t.Setenv("OPENAI_BASE_URL", NewUpstream(t, searchesOnce).URL)
	// At this price a token costs a unit, so the spending shows every round.
	for flag, want := range map[string]string{
		"--observe=false": `prompt [1-3]k of \d\d?k tokens, 1 compaction, 1 recall, spent [3-6]\d{3}\.\d\d EUR, (saved|lost) \d+\.\d\d EUR`,
		"--observe":       `only observing, prompt \d\d?k tokens \([1-3]k if trimmed\), spent \d{4,5}\.\d\d EUR, would have saved [1-9]\d+\.\d\d EUR`,
	} {
		out, err := winnowRun(t, flag, "--store", storetest.Path(t), "--budget", "3000", "--prices-input", "1000000",
			"--prices-output", "1", "--prices-currency", "EUR", "--", os.Args[0], "-test.run=^TestAsAProgram$")
		if err != nil || !regexp.MustCompile("^winnow: no reply from the model yet\nwinnow: "+want+"\n").MatchString(out) {
			t.Errorf("%s: %v after %q", flag, err, out)
		}
	}
}

func TestStatusOutsideARunPrintsNoLine(t *testing.T) {
	for path, want := range map[string]string{"": "only inside", filepath.Join(t.TempDir(), "gone"): "has ended"} {
		t.Setenv(statusVariable, path)
		if out, err := winnowStatus(t); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v after %q", err, out)
		}
	}
}

func TestAChatGPTLoginIsCarriedOnlyWhenAskedAndSavesTokens(t *testing.T) {
	home, probed := testenv.EmptyHome(t), false
	upstream := &provider.Upstream{Model: searchesOnce}
	address, stop, err := provider.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/responses" {
			probed = true
		}
		upstream.ServeHTTP(w, r)
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	t.Setenv("TMPDIR", home)
	codex, store := filepath.Join(home, "codex"), filepath.Join(home, "winnow.db")
	testenv.WriteFile(t, codex, fmt.Sprintf("#!/bin/sh\nCODEX_WORDS=\"$*\" AS_PROGRAM='long agent' exec %q -test.run=^TestAsAProgram$", os.Args[0]))
	testenv.WriteFile(t, filepath.Join(home, ".codex/config.toml"), fmt.Sprintf("openai_base_url = '%s/v1'", address))

	// Codex had a key when it started, and has turned to the login since.
	testenv.WriteFile(t, filepath.Join(home, ".codex/auth.json"), `{"OPENAI_API_KEY": "made-up"}`)
	if out, err := winnowRun(t, "--store", store, "--", codex); err != nil || !strings.Contains(out, "used a subscription's login") {
		t.Errorf("without the flag: %v after %q", err, out)
	}

	testenv.WriteFile(t, filepath.Join(home, ".codex/auth.json"), `{"tokens": {}}`)
	out, err := winnowRun(t, "--chatgpt-login", "--store", store, "--budget", "3000", "--log-level", "debug", "--", codex)
	if err != nil || len(regexp.MustCompile(`(1 recall,|tokens;) saved \d+k? tokens`).FindAllString(out, -1)) != 2 || probed {
		t.Errorf("%v after %q; winnow made a call of its own: %t", err, out, probed)
	}
	logs, _ := filepath.Glob(filepath.Join(home, "winnow*"))
	for _, path := range logs {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), "the-token") || strings.Contains(string(content), "USD") {
			t.Errorf("%s holds the token or a price", path)
		}
	}
}
