package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"winnow/internal/testkit/child"
)

const (
	longestStart = 100 * time.Millisecond
	// A job counts as too slow if it takes half as long again as its growth allows, and
	// the excess is more than a busy machine's noise.
	allowance = 1.5
	jitter    = 5 * time.Millisecond
)

// growth times a part's jobs at a small site and at one ten times as large, in
// alternation, and prints the rows of a Markdown table.
func (b *bench) growth(ctx context.Context, p *part, place string) error {
	var sites []*site
	for _, size := range []int{1, 10} {
		s, stop, err := b.newSite(ctx, place, size)
		if err != nil {
			return err
		}
		defer stop()
		if err := p.fill(s); err != nil {
			return err
		}
		sites = append(sites, s)
	}
	fmt.Println("| job | small, ms | large, ms | its first call, ms | the time grows | the job grows | start, ms | miss |\n|---|--:|--:|--:|--:|--:|--:|---|")
	for _, j := range p.jobs {
		if err := timeJob(j, cmp.Or(j.calls, p.calls), sites); err != nil {
			return fmt.Errorf("%s: %w", j.call, err)
		}
	}
	return nil
}

func timeJob(j job, calls int, sites []*site) error {
	var times [2][]time.Duration
	for n := range calls {
		for i, s := range sites {
			took, err := s.time(s.expand(j.call, n))
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	small, large := median(times[0]), median(times[1])
	var start, miss string
	if float64(large-jitter) > allowance*float64(j.grows)*float64(small) {
		miss = "grows too fast"
	}
	if strings.HasPrefix(j.call, "winnow ") {
		took, err := startOf(j, sites[1], large)
		if err != nil {
			return err
		}
		if start = milliseconds(took); took > longestStart {
			miss = "starts too slowly"
		}
	}
	fmt.Printf("| `%s` | %s | %s | %s | %.1f | %d | %s | %s |\n", j.call,
		milliseconds(small), milliseconds(large), milliseconds(times[1][0]), float64(large)/float64(small), j.grows, start, miss)
	return nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1000) }

// startOf returns how long a command takes to start. For a server, that is all that was
// timed. Any other command has started once it can print its help.
func startOf(j job, s *site, whole time.Duration) (time.Duration, error) {
	if slices.Contains([]string{"serve", "dashboard", "run"}, strings.Fields(j.call)[1]) {
		return whole, nil
	}
	times := make([]time.Duration, 3)
	for i := range times {
		var err error
		if times[i], err = s.time(j.call + " --help"); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

// time makes a job's call, and fails unless that succeeds.
func (s *site) time(call string) (time.Duration, error) {
	if arguments, isCommand := strings.CutPrefix(call, "winnow "); isCommand {
		return s.timeCommand(strings.Fields(arguments))
	}
	start := time.Now()
	for request := range strings.SplitSeq(call, " + ") {
		if _, err := s.send(request); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (s *site) timeCommand(arguments []string) (time.Duration, error) {
	command := child.Command(s.ctx, append([]string{s.Binary}, arguments...)...)
	command.Dir = s.folder
	command.Env = append(command.Env, "WINNOW_URL="+s.proxy, "WINNOW_KEY="+keyOf("ann"), "WINNOW_ADMIN_TOKEN="+adminToken,
		"WINNOW_RUN_STATUS="+filepath.Join(s.folder, "status"), "XDG_DATA_HOME="+s.folder, "TMPDIR="+s.folder)
	if arguments[0] == "serve" || arguments[0] == "dashboard" {
		return untilListening(command)
	}
	start := time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %.500s", err, out)
	}
	return time.Since(start), nil
}

// untilListening times a server until it prints its address, and then stops it.
func untilListening(command *exec.Cmd) (time.Duration, error) {
	output, err := command.StdoutPipe()
	if err != nil {
		return 0, err
	}
	command.Stderr = command.Stdout
	start := time.Now()
	if err := command.Start(); err != nil {
		return 0, err
	}
	lines := bufio.NewScanner(output)
	for lines.Scan() && !strings.Contains(lines.Text(), "http://127.0.0.1:") {
		continue
	}
	took := time.Since(start)
	_ = command.Process.Signal(os.Interrupt) // if it has ended already, Wait says why
	_, err = io.Copy(io.Discard, output)
	return took, errors.Join(err, command.Wait())
}
