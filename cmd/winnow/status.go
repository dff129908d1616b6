package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// statusVariable names, for the programs inside `winnow run`, the file that holds
// the run's status line. Reading a file needs no secret, and never waits for a busy proxy.
const statusVariable = "WINNOW_RUN_STATUS"

func statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Inside winnow run, print one line about this run",
		Long: "Print the size of the latest prompt, the compactions and recalls so far, and the money spent and saved.\n" +
			"It works in any program that the agent of `winnow run` starts, such as Claude Code's status line.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			path := os.Getenv(statusVariable)
			if path == "" {
				return errors.New("status works only inside `winnow run`, in a command that the agent starts")
			}
			line, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				return errors.New("the `winnow run` that started this program has ended")
			}
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "winnow: %s\n", line)
			}
			return err
		},
	}
}

// writeStatus replaces the file at once, so that a reader never sees half a line.
func writeStatus(path, line string) error {
	if err := os.WriteFile(path+".new", []byte(line), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
