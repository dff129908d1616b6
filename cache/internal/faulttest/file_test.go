//go:build unix

package faulttest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

func wantNoStart(t *testing.T, location, want string) {
	t.Helper()
	p := launch(t, location)
	redistest.Eventually(t, "winnow says something", func() bool { return p.log() != "" })
	if strings.Contains(p.log(), "listening") {
		t.Fatal("winnow started")
	}
	<-p.exited
	if said := p.log(); p.command.ProcessState.ExitCode() != 1 || !strings.Contains(said, want) || !strings.Contains(said, location) {
		t.Errorf("winnow ended with %v, want the path and %q in what it said", p.command.ProcessState, want)
	}
}

func TestProcessesShareAFileAndDamageStopsTheStart(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	p, a := serve(t, path), newAgent("agent")
	second := serve(t, path)
	if !a.stored(second, a.stepToBeStored(p)) || !a.stored(p, a.stepToBeStored(second)) {
		t.Error("one process does not see what the other stored")
	}
	p.kill()
	a.stepToBeStored(second)
	if err := second.command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	<-second.exited

	if err := os.Truncate(path, 3*int64(os.Getpagesize())); err != nil {
		t.Fatal(err)
	}
	wantNoStart(t, path, "it is damaged")
}

// A limit on the size of files stands in for a full disk.
func TestFullDiskLosesNothingThatWasStored(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	p, first := serve(t, path, "/bin/sh", "-c", `ulimit -f 512 && exec "$@"`, "sh"), newAgent("first")
	stored := first.stepToBeStored(p)

	var refused *agent
	for i := 0; !strings.Contains(p.log(), "store is full"); i++ {
		if i == 200 {
			t.Fatal("the store never filled")
		}
		refused = newAgent(fmt.Sprint("agent-", i))
		refused.step(p)
	}
	if !strings.Contains(p.log(), "free some space on the disk of "+path) {
		t.Error("the log does not say what to do")
	}
	refused.step(p)
	if !first.stored(p, stored) {
		t.Error("a full store does not serve reads")
	}

	p.kill()
	p = serve(t, path)
	if !first.stored(p, stored) {
		t.Error("a history that was stored before the disk filled is lost")
	}
	refused.stepToBeStored(p)
}
