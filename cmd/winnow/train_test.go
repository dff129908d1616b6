package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// trainingLog has agents that close each ticket some steps after they see it.
func trainingLog(runs int) string {
	var log strings.Builder
	for run := range runs {
		fmt.Fprintf(&log, `{"messages":[{"role":"user","content":"task %d"}`, run)
		for step := range 24 {
			fmt.Fprintf(&log, `,{"role":"assistant","content":"close ticket_%d"},{"role":"user","content":"ticket_%d\nnoise.%d"}`, step-7, step, step)
		}
		log.WriteString("]}\n")
	}
	return log.String()
}

func runTrain(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(append([]string{"train"}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestTrainWritesWeightsThatReplayLoads(t *testing.T) {
	folder := t.TempDir()
	weights := filepath.Join(folder, "weights.json")
	out, err := runTrain(t, trainingLog(10), "--out", weights)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`Runs: 10, of which 2 were held out`, `values +\d+ +\d+ +[01]\.\d{3} +[01]\.\d{3} +yours`, `chat .* shipped: too few`} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("the output does not match %q:\n%s", want, out)
		}
	}
	if _, _, err := runReplay(t, trainingLog(1), "--budget", "400", "--quick", "--weights", weights); err != nil {
		t.Errorf("replay with the weights: %v", err)
	}
	if files, _ := os.ReadDir(folder); len(files) != 1 {
		t.Errorf("the folder holds %v, want only the weights", files)
	}
}

func TestTrainReportsABadRecordAndUsesTheRest(t *testing.T) {
	weights := filepath.Join(t.TempDir(), "weights.json")
	_, err := runTrain(t, trainingLog(5)+"{oops}\n", "--out", weights)
	if _, statErr := os.Stat(weights); err == nil || !strings.Contains(err.Error(), ":6") || statErr != nil {
		t.Errorf("got %v and %v, want an error about line 6, and the weights written", err, statErr)
	}
}

func TestTrainFailsWithoutLosingAFile(t *testing.T) {
	const old = `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"hello"}]}`
	folder := t.TempDir()
	file := filepath.Join(folder, "old.json")
	if err := os.WriteFile(file, []byte(old), 0o600); err != nil {
		t.Fatal(err)
	}
	tests := []struct {
		args []string
		want string
	}{
		{nil, "--out must name"},
		{[]string{"--out", folder}, "not a regular file"},
		{[]string{"--out", filepath.Join(folder, "absent", "w.json")}, "cannot be written"},
		{[]string{file, "--out", file}, "is also an input"},
		{[]string{"--out", file}, "too little to learn from"},
	}
	for _, tt := range tests {
		if _, err := runTrain(t, old, tt.args...); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("train %q: got %v, want %q", tt.args, err, tt.want)
		}
		files, _ := os.ReadDir(folder)
		if content, _ := os.ReadFile(file); string(content) != old || len(files) != 1 {
			t.Errorf("train %q left %v, and the old file as %q", tt.args, files, content)
		}
	}
}
