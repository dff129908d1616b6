//go:build unix

package faulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/redistest"
)

const budget = 1500

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "faulttest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "winnow")
	if output, err := exec.Command("go", "build", "-o", binary, "winnow/cmd/winnow").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building winnow: %v\n%s", err, output))
	}
	m.Run()
}

// A process is a run of winnow serve.
type process struct {
	t       *testing.T
	url     string
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// A line is what the tests read of the log.
type line struct {
	Msg           string `json:"msg"`
	Listen        string `json:"listen"`
	Conversation  string `json:"conversation"`
	TokensIn      int    `json:"tokens_in"`
	ArchiveMissed bool   `json:"archive_missed"`
	StoreFault    string `json:"store_fault"`
}

// launch starts winnow, by way of a wrapping command if one is given. Its upstream
// fails the test on a prompt that is invalid or over budget.
func launch(t *testing.T, location string, wrapper ...string) *process {
	t.Helper()
	upstream := proxytest.NewUpstream(t, func(r *proxytest.Request) proxytest.Reply {
		if r.Dialect != nil && r.Tokens() > budget {
			t.Errorf("the upstream got %d tokens, over the budget of %d", r.Tokens(), budget)
		}
		return proxytest.Reply{Text: "ok"}
	})
	arguments := slices.Concat(wrapper, []string{
		binary, "serve", "--upstream", upstream.URL, "--store", location, "--budget", fmt.Sprint(budget),
		"--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
	})
	p := &process{t: t, command: exec.Command(arguments[0], arguments[1:]...), logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p.command.Stderr, p.command.Env = log, []string{}
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if log := p.log(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("winnow's log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return p
}

// serve is launch, and waits until winnow listens.
func serve(t *testing.T, location string, wrapper ...string) *process {
	t.Helper()
	p := launch(t, location, wrapper...)
	p.url = "http://" + p.await("winnow listens", func(l line) bool { return l.Msg == "listening" }).Listen
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		p.t.Fatal(err)
	}
	return string(text)
}

func (p *process) lines() (lines []line) {
	for text := range bytes.Lines([]byte(p.log())) {
		var l line
		if json.Unmarshal(text, &l) == nil {
			lines = append(lines, l)
		}
	}
	return lines
}

func (p *process) await(what string, matches func(line) bool) (found line) {
	p.t.Helper()
	redistest.Eventually(p.t, what, func() bool {
		select {
		case <-p.exited:
			p.t.Fatalf("winnow ended while the test waited until %s", what)
		default:
		}
		lines := p.lines()
		at := slices.IndexFunc(lines, matches)
		if at >= 0 {
			found = lines[at]
		}
		return at >= 0
	})
	return found
}

func (p *process) awaitMessage(start string) {
	p.t.Helper()
	p.await("the log says "+start, func(l line) bool { return strings.HasPrefix(l.Msg, start) })
}
