// Package child is the harness of the measuring commands. It runs winnow and
// other servers as processes of their own.
package child

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"
)

// A Server is a process that listens on loopback.
type Server struct {
	Address string
	PID     int
	// Stop asks the process to end, and waits for its end.
	Stop func()
}

// URL returns the address with its scheme.
func (s *Server) URL() string { return "http://" + s.Address }

// Isolated fails if there is any network but loopback, on which others' programs could call home.
func Isolated() error {
	interfaces, err := net.Interfaces()
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		return errors.New("this runs only where there is no network but loopback, as under unshare -rn")
	}
	return err
}

// Winnow starts winnow serve with default settings. Its log goes to a file.
func Winnow(ctx context.Context, binary, upstream, store string, log *os.File, flags ...string) (*Server, error) {
	return Start(ctx, log, func(address string) []string {
		return append([]string{binary, "serve", "--upstream", upstream, "--listen", address, "--admin-listen", "127.0.0.1:0", "--store", store}, flags...)
	})
}

// Redis starts a redis-server that keeps nothing on disk.
func Redis(ctx context.Context, log *os.File, folder string) (*Server, error) {
	return Start(ctx, log, func(address string) []string {
		host, port, _ := net.SplitHostPort(address)
		return []string{"redis-server", "--bind", host, "--port", port, "--save", "", "--dir", folder}
	})
}

// FreeAddress returns an address on loopback on which nothing listens.
func FreeAddress(ctx context.Context) (string, error) {
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// Start runs the command that is to listen on a given address, and waits until it does.
func Start(ctx context.Context, log *os.File, command func(address string) []string) (*Server, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	words := command(address)
	ctx, cancel := context.WithCancel(ctx)
	process := Command(ctx, words...)
	process.Cancel, process.WaitDelay = func() error { return process.Process.Signal(os.Interrupt) }, 10*time.Second
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		cancel()
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = process.Wait()
	}()
	server := &Server{Address: address, PID: process.Process.Pid, Stop: func() { cancel(); <-ended }}
	for {
		if connection, refused := new(net.Dialer).DialContext(ctx, "tcp", address); refused == nil {
			_ = connection.Close() // it was only a probe
			return server, nil
		}
		select {
		case <-ended:
			cancel()
			return nil, fmt.Errorf("%s did not start (%w); its output went to %s", words[0], err, log.Name())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
