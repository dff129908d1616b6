package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"winnow/cache"
	"winnow/replay/transcript"
)

// maxBadShown keeps a file of the wrong kind from filling the screen.
const maxBadShown = 20

// defaultStore is the value of --store that means the store that serve uses.
const defaultStore = "default"

// openTranscripts finds the runs in the paths and in the store, if one is named,
// and reports bad records on standard error. With neither it reads standard
// input. The caller calls done after its last use of the set.
func openTranscripts(cmd *cobra.Command, paths []string, storeAt string) (set *transcript.Set, done func(), err error) {
	source := transcript.Source{Paths: paths, Stdin: cmd.InOrStdin()}
	if len(paths) == 0 && storeAt == "" {
		if isTerminal(source.Stdin) {
			return nil, nil, errors.New("name a file or a folder of transcripts, or a --store, or pipe transcripts in")
		}
		source.Paths = []string{"-"}
	}
	closeStore := func() {}
	if storeAt != "" {
		if storeAt == defaultStore {
			storeAt = os.Getenv("WINNOW_STORE")
		}
		stored, err := cache.Open(storeAt, cache.Options{ReadOnly: true})
		if err != nil {
			return nil, nil, err
		}
		source.Archive, closeStore = stored, func() { _ = stored.Close() }
	}
	bar := newProgress(cmd.ErrOrStderr(), "reading", -1)
	source.Scanned = bar.step
	set, err = transcript.Open(cmd.Context(), source)
	bar.end()
	if err != nil {
		closeStore()
		return nil, nil, err
	}
	done = func() {
		set.Close()
		closeStore()
	}
	for i, bad := range set.Bad {
		if i == maxBadShown {
			cmd.PrintErrf("and %d more bad records\n", len(set.Bad)-i)
			break
		}
		cmd.PrintErrln(bad)
	}
	if set.Len() == 0 {
		done()
		return nil, nil, errors.New("the input holds no run")
	}
	return set, done, nil
}

// badRecords is the error of a command that has done its work on the other records.
func badRecords(set *transcript.Set) error {
	if len(set.Bad) == 0 {
		return nil
	}
	return fmt.Errorf("bad records were left out (%d); the first is %w", len(set.Bad), set.Bad[0])
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A progress is a bar that shows only on a terminal. Failing to draw it is no
// reason to stop, so its errors are dropped.
type progress struct{ bar *progressbar.ProgressBar }

// newProgress takes a total of -1 for one that is not known.
func newProgress(out io.Writer, doing string, total int) progress {
	if !isTerminal(out) {
		return progress{}
	}
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(doing), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)}
}

func (p progress) step() {
	if p.bar != nil {
		_ = p.bar.Add(1)
	}
}

func (p progress) end() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
