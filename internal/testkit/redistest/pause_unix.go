//go:build unix

package redistest

import (
	"syscall"
	"testing"
)

// SetPaused freezes or thaws the process. While it is frozen, connections to it
// are accepted and never answered.
func (s *Server) SetPaused(t testing.TB, paused bool) {
	t.Helper()
	signal := syscall.SIGCONT
	if paused {
		signal = syscall.SIGSTOP
	}
	if err := s.process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}
