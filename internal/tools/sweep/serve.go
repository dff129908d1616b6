package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// serve starts winnow serve with a store in folder. It returns its base URL and
// a function that stops it.
func serve(ctx context.Context, binary, folder, upstream string) (url string, stop func(), err error) {
	if binary == "" {
		binary = filepath.Join(folder, "winnow")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "winnow/cmd/winnow").CombinedOutput(); err != nil {
			return "", nil, fmt.Errorf("building winnow: %w\n%s", err, out)
		}
	}
	free, err := listen(ctx)
	if err != nil {
		return "", nil, err
	}
	address := free.Addr().String()
	_ = free.Close()

	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, binary, "serve", "--upstream", upstream, "--listen", address, "--admin-listen", "127.0.0.1:0",
		"--store", filepath.Join(folder, "store.db"), "--log-level", "error")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WINNOW_") || strings.HasPrefix(v, "OTEL_") })
	cmd.Stderr = os.Stderr
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := cmd.Run(); ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "winnow serve ended:", err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	for {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			_ = connection.Close()
			return "http://" + address + "/v1", stop, nil
		}
		select {
		case <-ended:
			stop()
			return "", nil, errors.New("winnow serve did not start")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}
