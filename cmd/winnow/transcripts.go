package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"winnow/cache"
	"winnow/replay/transcript"
	"winnow/replay/transcript/agentlog"
)

// maxBadShown keeps a file of the wrong kind from filling the screen.
const maxBadShown = 20

// defaultStore is the value of --store that means the store that serve uses.
const defaultStore = "default"

// inputFlags say what replay and train read, apart from the paths.
type inputFlags struct{ store, encoding string }

func (f *inputFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.store, "store", "", `also read winnow's store: a redis:// URL, a file's path, or "default" for the default store of winnow serve`)
	flags.StringVar(&f.encoding, "encoding", "", "the encoding of files that are not UTF-8 and have no byte-order mark, such as windows-1252")
}

// read gives use the runs in the paths and in the store, or else those that
// [chooseInput] finds. Bad records are reported first, and fail the command last.
func (f inputFlags) read(cmd *cobra.Command, paths []string, use func(*transcript.Set) error) error {
	source := transcript.Source{Paths: paths, Stdin: cmd.InOrStdin(), Encoding: f.encoding, Progress: progressOn(cmd.ErrOrStderr())}
	if len(paths) == 0 && f.store == "" {
		if err := chooseInput(cmd, &source); err != nil {
			return err
		}
	}
	if f.store != "" {
		if f.store == defaultStore {
			f.store = os.Getenv("WINNOW_STORE")
		}
		stored, err := cache.Open(f.store, cache.Options{ReadOnly: true})
		if err != nil {
			return err
		}
		defer stored.Close()
		source.Archive = stored
	}
	set, err := transcript.Open(cmd.Context(), source)
	if err != nil {
		return err
	}
	defer set.Close()
	for _, bad := range set.Bad[:min(len(set.Bad), maxBadShown)] {
		cmd.PrintErrln(bad)
	}
	if len(set.Bad) > maxBadShown {
		cmd.PrintErrf("and %d more bad records\n", len(set.Bad)-maxBadShown)
	}
	for _, warning := range set.Warnings[:min(len(set.Warnings), maxBadShown)] {
		cmd.PrintErrln(warning)
	}
	if set.Len() == 0 && source.Found {
		return errors.New("the agents' logs hold no session in which the model replied")
	}
	if set.Len() == 0 {
		return errors.New("the input holds no run")
	}
	if err := use(set); err != nil || len(set.Bad) == 0 {
		return err
	}
	return fmt.Errorf("bad records were left out (%d); the first is %w", len(set.Bad), set.Bad[0])
}

// chooseInput reads what is piped in, and else the agents' own logs.
func chooseInput(cmd *cobra.Command, source *transcript.Source) error {
	if !isDevice(source.Stdin) {
		source.Paths = []string{"-"}
		return nil
	}
	home, _ := os.UserHomeDir() // without one, the agents' variables still count
	looked, found := agentlog.Places(cmp.Or(home, "~"), os.Getenv)
	if len(found) == 0 {
		return fmt.Errorf("no agent has sessions in %s; name a file, a folder or a --store", strings.Join(looked, ", "))
	}
	cmd.PrintErrln("Reading", strings.Join(found, ", "))
	source.Paths, source.Found = found, true
	return nil
}

// isDevice reports whether input is a terminal, or nothing at all, as under cron.
func isDevice(input io.Reader) bool {
	file, ok := input.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progressOn draws a bar for each pass over the input, if out is a terminal.
// Failing to draw it is no reason to stop, so its errors are dropped.
func progressOn(out io.Writer) func(doing string, total int) (step, end func()) {
	if !isTerminal(out) {
		return nil
	}
	return func(doing string, total int) (step, end func()) {
		bar := progressbar.NewOptions(total,
			progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(doing), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetSpinnerChangeInterval(0),
		)
		return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
	}
}
