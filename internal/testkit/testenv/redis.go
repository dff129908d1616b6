package testenv

import (
	"bufio"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Redis returns the URL of a Redis server: the one in WINNOW_TEST_REDIS, or else
// one that lasts as long as the test. Other tests may be using the first kind,
// so keep to keys of your own and never stop or flush it.
func Redis(t testing.TB) string {
	t.Helper()
	if url := os.Getenv("WINNOW_TEST_REDIS"); url != "" {
		return url
	}
	program := Program(t, "redis-server")
	var log string
	for range 3 { // another process may take the port first
		port := strconv.Itoa(FreePort(t))
		var ready bool
		if log, ready = startRedis(t, program, port); ready {
			return "redis://127.0.0.1:" + port
		}
	}
	t.Fatalf("redis-server did not start:\n%s", log)
	return ""
}

// startRedis returns once the server is ready or has exited.
func startRedis(t testing.TB, program, port string) (log string, ready bool) {
	t.Helper()
	server := exec.Command(program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		t.Fatalf("starting redis-server: %v", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})

	var seen strings.Builder
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		seen.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() {
				for lines.Scan() { // a full pipe would block the server
				}
			}()
			return seen.String(), true
		}
	}
	return seen.String(), false
}
