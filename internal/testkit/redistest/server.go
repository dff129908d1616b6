// Package redistest runs Redis servers that a test may stop, pause and fill.
package redistest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"winnow/internal/testkit/testenv"
)

// A Server is a redis-server process that keeps nothing on disk.
type Server struct {
	Addr string
	// Client is for the test's own commands. It sends no password.
	Client *redis.Client

	folder   string
	settings []string
	process  *os.Process
	exited   chan struct{}
}

// Start runs a server, with further command-line settings, until the test ends.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	return start(t, func() []string { return settings })
}

// StartSentinel runs a Sentinel with the given lines as its configuration.
func StartSentinel(t testing.TB, lines ...string) *Server {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sentinel.conf")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return Start(t, path, "--sentinel")
}

// start calls settings for each try: another process may take a port first.
func start(t testing.TB, settings func() []string) *Server {
	t.Helper()
	testenv.Program(t, "redis-server")
	folder, err := os.MkdirTemp("", "redistest") //nolint:usetesting // a shared cluster outlives t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{folder: folder}
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(folder)
	})
	for range 3 {
		s.Addr, s.settings = testenv.FreeAddr(t), settings()
		if err = s.launch(); err == nil {
			s.Client = redis.NewClient(&redis.Options{Addr: s.Addr, ReadTimeout: time.Minute})
			t.Cleanup(func() { _ = s.Client.Close() })
			return s
		}
	}
	t.Fatal(err)
	return nil
}

func (s *Server) launch() error {
	log := filepath.Join(s.folder, "log")
	_ = os.Remove(log)
	_, port, _ := net.SplitHostPort(s.Addr)
	arguments := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", s.folder, "--logfile", log}
	ready := "Ready to accept connections"
	if slices.Contains(s.settings, "--sentinel") {
		arguments, ready = slices.Concat(s.settings, arguments), "Sentinel ID is" // its file must come first
	} else {
		arguments = append(arguments, s.settings...)
	}
	command := exec.Command("redis-server", arguments...)
	var complaint strings.Builder
	command.Stderr = &complaint
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	for {
		select {
		case <-exited:
			text, _ := os.ReadFile(log)
			return fmt.Errorf("redis-server did not start:\n%s%s", &complaint, text)
		case <-time.After(5 * time.Millisecond):
			if text, _ := os.ReadFile(log); strings.Contains(string(text), ready) {
				return nil
			}
		}
	}
}

// URL returns the server's location as a store.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Stop kills the server, unless it has stopped already.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
	}
}

// Restart brings the server back at the same address, empty.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	// An outgoing connection may have borrowed the port.
	Eventually(t, "redis-server restarts", func() bool { return s.launch() == nil })
}

// Do runs a command that must succeed.
func (s *Server) Do(t testing.TB, command ...any) any {
	t.Helper()
	reply, err := s.Client.Do(context.Background(), command...).Result()
	if err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return reply
}

// SetFull makes the server refuse, or again accept, writes that need memory.
func (s *Server) SetFull(t testing.TB, full bool) {
	t.Helper()
	limit := 0
	if full {
		limit = 1
	}
	s.Do(t, "config", "set", "maxmemory", limit)
}

// Received returns how many bytes the server has been sent.
func (s *Server) Received(t testing.TB) int {
	t.Helper()
	total, err := strconv.Atoi(s.Client.InfoMap(context.Background(), "stats").Item("Stats", "total_net_input_bytes"))
	if err != nil {
		t.Fatal(err)
	}
	return total
}

// Eventually waits for something that takes an unknown time.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
