package child

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"winnow/internal/testkit/provider"
)

// Main runs a measuring command until it ends or is interrupted. After an error
// it prints that and exits with status 1.
func Main(name string, run func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// A Harness is a winnow binary, an upstream for it, and a folder to work in.
type Harness struct {
	Binary   string
	Upstream string // its URL, without /v1
	Folder   string
	Log      *os.File // takes the output of each process; it is standard error at first
}

// WithHarness sets a harness up, calls use, and removes it again. With no binary
// it builds the module's own.
func WithHarness(ctx context.Context, binary string, upstream http.Handler, use func(*Harness) error) error {
	folder, err := os.MkdirTemp("", "winnow-harness-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	h := &Harness{Binary: cmp.Or(binary, filepath.Join(folder, "winnow")), Folder: folder, Log: os.Stderr}
	if binary == "" {
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", h.Binary, "winnow/cmd/winnow").CombinedOutput(); err != nil {
			return fmt.Errorf("building winnow: %w\n%s", err, out)
		}
	}
	url, stop, err := provider.Serve(upstream)
	if err != nil {
		return err
	}
	defer stop()
	h.Upstream = url
	return use(h)
}

// Serve starts winnow serve in front of the upstream. With no store it uses a
// file in the harness's folder.
func (h *Harness) Serve(ctx context.Context, store string, flags ...string) (*Server, error) {
	return Winnow(ctx, h.Binary, h.Upstream+"/v1", cmp.Or(store, filepath.Join(h.Folder, "store.db")), h.Log, flags...)
}

// Command returns a command that none of the user's settings for winnow reach.
func Command(ctx context.Context, words ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WINNOW_") || strings.HasPrefix(v, "OTEL_") })
	return command
}
