package replay

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"
)

func written(t *testing.T, report *Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := errors.Join(report.WriteTable(&out), report.WriteJSON(&out), report.WriteHTML(&out)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheReportIsTheSameOnAnyNumberOfCores(t *testing.T) {
	var runs []record
	for seed := range uint64(4) {
		runs = append(runs, randomRun(seed))
	}
	given := options(3000, "mask", "excerpt")
	given.Page = true
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := written(t, replayRuns(t, given, runs...))
	runtime.GOMAXPROCS(5)
	if written(t, replayRuns(t, given, runs...)) != alone {
		t.Error("one core and five give different reports")
	}
}

func TestTheLadderDoesNotMoveTheFigures(t *testing.T) {
	given := options(5000, "mask")
	climbed := replayRuns(t, given, randomRun(1), randomRun(2), randomRun(3)).summary
	given.Quick = true
	quick := replayRuns(t, given, randomRun(1), randomRun(2), randomRun(3)).summary
	if a, b := climbed.Savings.partGrid().String(), quick.Savings.partGrid().String(); a != b || quick.Savings.Needed.FarValues == 0 {
		t.Errorf("with the ladder:\n%s\nwithout:\n%s", a, b)
	}
	if climbed.Recommended == nil || len(climbed.Budgets) != len(ladder) || quick.Recommended != nil || quick.NoAdvice != "" {
		t.Errorf("recommended %v from %d budgets, and %v when quick", climbed.Recommended, len(climbed.Budgets), quick.Recommended)
	}
}

func TestARunMayBeginWithTheModelsTurn(t *testing.T) {
	given := options(1000, "excerpt")
	given.Page = true
	if out := written(t, replayRuns(t, given, record{Messages: []message{{Role: "assistant", Content: "hello"}}})); !strings.Contains(out, "1 session, 1 step.") {
		t.Error(out)
	}
}

func TestRunsWithNothingToMeasureStillGiveAReport(t *testing.T) {
	given := options(1000, "mask")
	given.Page = true
	out := written(t, replayRuns(t, given, textRun("no step", "hello"), textRun("short", "hi", "hello")))
	for _, want := range []string{"2 sessions, 1 step.", "1 run never passed the budget", `"far_values": null`, "every step kept everything"} {
		if !strings.Contains(out, want) {
			t.Errorf("the report lacks %q:\n%s", want, out)
		}
	}
	if strings.Contains(out, "near values  ") {
		t.Errorf("the report has a table of what was in view, with nothing in it:\n%s", out)
	}
	if strings.Contains(out, "NaN") {
		t.Error("the report holds NaN")
	}
}
