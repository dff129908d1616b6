package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/testenv"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

func replayLog() string {
	messages := []string{`{"role":"user","content":"task"}`}
	for step := range 20 {
		messages = append(messages, fmt.Sprintf(`{"role":"assistant","content":"open file_%d.go"}`, step%8),
			fmt.Sprintf(`{"role":"user","content":%q}`, strings.Repeat("some words ", 100)))
	}
	return `{"messages":[` + strings.Join(messages, ",") + "]}\n"
}

func runReplay(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	root := rootCommand()
	root.SetArgs(append([]string{"replay"}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errOut)
	err = root.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func TestReplayPrintsATableAndWritesAPage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	out, errOut, err := runReplay(t, replayLog(), "--budget", "1000", "--policy", "recent,mask", "--html", page)
	if err != nil || errOut != "" {
		t.Fatalf("error %v, and on standard error %q", err, errOut)
	}
	for _, want := range []string{"1 session, 20 steps", "\ndefault ", "\nrecent at 1,000 ", "\nmask at 1,000 ", "Recommended: the default", "winnow would have saved"} {
		if !strings.Contains(out, want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	if content, err := os.ReadFile(page); err != nil || !bytes.Contains(content, []byte("What each step kept")) {
		t.Errorf("the page is missing or wrong: %v", err)
	}
}

func TestReplayTakesTheSettingsOfServe(t *testing.T) {
	t.Setenv("WINNOW_WINDOW", "2000")
	compactions := func(args ...string) int {
		out, _, err := runReplay(t, replayLog(), append(args, "--policy", "recent", "--json", "--quick")...)
		var report struct {
			Policies []struct{ Budget, Compactions int }
		}
		if err != nil || json.Unmarshal([]byte(out), &report) != nil || report.Policies[0].Budget != 1500 {
			t.Fatalf("error %v, output %s", err, out)
		}
		return report.Policies[0].Compactions
	}
	if rare, fuller, always := compactions(), compactions("--fill", "0.8"), compactions("--every-turn"); rare >= fuller || fuller >= always {
		t.Errorf("compactions: %d by default, %d with a fill of 0.8, %d on every turn", rare, fuller, always)
	}
}

func TestReplayReportsABadRecordAndMeasuresTheRest(t *testing.T) {
	out, errOut, err := runReplay(t, replayLog()+"\n{broken\n", "--policy", "mask")
	if err == nil || !strings.HasPrefix(errOut, "standard input:3: invalid JSON") || !strings.Contains(out, "1 bad record left out") {
		t.Errorf("error %v, standard error %q, output:\n%s", err, errOut, out)
	}
}

func TestReplayReadsTheStoreThatServeUses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	stored, err := cache.Open(path, cache.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	request, err := wire.Parser{}.Parse(chat.Format{}, []byte(replayLog()))
	if err != nil {
		t.Fatal(err)
	}
	snapshot := store.Snapshot{Format: "chat", Messages: request.History.Elements(), Time: time.Now()}
	if err := errors.Join(stored.Save(t.Context(), store.Ref{Tenant: "t", Conversation: "c"}, snapshot), stored.Close()); err != nil {
		t.Fatal(err)
	}
	t.Setenv("WINNOW_STORE", path)
	want, _, _ := runReplay(t, replayLog(), "--budget", "1000", "--policy", "mask")
	if got, _, err := runReplay(t, "", "--budget", "1000", "--policy", "mask", "--store", "default"); err != nil || got != want {
		t.Errorf("error %v; from the store:\n%s\nfrom a file:\n%s", err, got, want)
	}
}

func TestReplayNamesWhatIsWrong(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for _, tt := range []struct {
		args []string
		want string
	}{
		{[]string{"--budget", "0"}, "budget"},
		{[]string{"--fill", "2"}, "at most 1"},
		{[]string{"--policy", "best"}, "recent, mask"},
		{[]string{"--protect-patterns", "("}, "regular expression"},
		{[]string{"--html", filepath.Join(absent, "r.html")}, "there is no folder"},
		{[]string{"--html", "runs.jsonl"}, "looks like a transcript's name"},
		{[]string{"--store", absent}, absent},
		{[]string{absent}, "cannot read " + absent},
		{nil, "holds no run"},
	} {
		if _, _, err := runReplay(t, "", append(tt.args, "--policy", "mask")...); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("replay %v: error %v, want %q", tt.args, err, tt.want)
		}
	}
}

func TestReplayFindsTheAgentsSessionsAndAnswersOnOneScreen(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_DB"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer nothing.Close()
	replay := func() (string, error) {
		var out bytes.Buffer
		root := rootCommand()
		root.SetArgs([]string{"replay"})
		root.SetIn(nothing)
		root.SetOut(&out)
		root.SetErr(&out)
		err := root.ExecuteContext(t.Context())
		return out.String(), err
	}
	if _, err := replay(); err == nil || !strings.Contains(err.Error(), filepath.Join(home, ".codex", "sessions")) {
		t.Errorf("with no sessions the error is %v", err)
	}

	folder := filepath.Join(home, ".claude", "projects", "p")
	log := `{"type":"user","uuid":"1","parentUuid":null,"timestamp":"2026-03-01T10:00:00Z","message":{"content":"go"}}
{"type":"assistant","uuid":"2","parentUuid":"1","message":{"model":"claude-opus-4-6","content":"ok","usage":{"input_tokens":100000,"output_tokens":10000}}}
{"type":"user","uu`
	testenv.WriteFile(t, filepath.Join(folder, "s.jsonl"), log)
	out, err := replay()
	for _, want := range []string{"1 session, 1 step, from 2026-03-01", "claude-code", "$0.75", "saved nothing", "1 run had too little history", "--compare"} {
		if err != nil || !strings.Contains(out, want) || strings.Count(out, "\n") > 32 {
			t.Errorf("error %v; the output is long, or lacks %q:\n%s", err, want, out)
		}
	}
}

func TestReplayPrintsTheViewAtAStep(t *testing.T) {
	out, _, err := runReplay(t, replayLog(), "--budget", "1000", "--view", "18")
	if err != nil || !strings.Contains(out, "step 18, with excerpt") || !strings.Contains(out, "===== user\ntask") || !strings.Contains(out, "removed here") {
		t.Errorf("%v:\n%s", err, out)
	}
	body, _, err := runReplay(t, replayLog(), "--budget", "1000", "--view", "2", "--json")
	var sent struct{ Messages []json.RawMessage }
	if err != nil || json.Unmarshal([]byte(body), &sent) != nil || len(sent.Messages) != 3 {
		t.Errorf("%v:\n%s", err, body)
	}
	two := replayLog() + strings.Replace(replayLog(), "task", "another", 1)
	for want, args := range map[string][]string{
		"steps 1 to 20, and no step 21": {"--view", "21", "--run", ":1"},
		"choose one with --run":         {"--view", "2"},
		"no run has such a name":        {"--view", "2", "--run", "absent"},
	} {
		if _, _, err := runReplay(t, two, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: error %v, want %q", args, err, want)
		}
	}
}
