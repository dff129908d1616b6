// Package testenv gives tests their surroundings: files, ports and outside programs.
//
// A missing program skips the test, so that go test works with only Go
// installed. With CI=true it fails the test, so that CI cannot pass by skipping.
package testenv

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// Program returns the path of the named program, such as redis-server or
// chromium.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH, and with CI=true no test may skip", name)
	}
	t.Skipf("%s is not on PATH; install it to run this test", name)
	return ""
}

// FreePort returns a loopback port that was free a moment ago. It is for other
// programs: Go code should listen on port 0.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("finding a free port: %v", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// FreeAddr is [FreePort] as an address: 127.0.0.1:PORT.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(FreePort(t)))
}

// WithBearer gives every request to a handler a bearer token.
func WithBearer(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		next.ServeHTTP(w, r)
	})
}
