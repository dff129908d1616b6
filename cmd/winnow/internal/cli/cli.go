// Package cli holds the commands that are clients of a running winnow.
package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"winnow/internal/base/bounded"
	"winnow/internal/memory/client"
)

// A shell is what the subcommands share.
type shell struct {
	client client.Client
	json   bool
}

// Workspace returns winnow workspace with its subcommands.
func Workspace() *cobra.Command {
	s := &shell{}
	root := group("workspace", "Manage workspaces, which add standing rules to every conversation",
		s.list(), s.show(), s.set(), s.member(), s.remove(),
		s.rules(), s.add(), s.propose(), s.confirm(), s.reject(), s.withdraw(), s.schema(), s.prompt(),
		s.artifact(), s.profile(), s.refresh(), s.export(), s.importFile())
	s.client.Flags(root.PersistentFlags())
	root.PersistentFlags().BoolVar(&s.json, "json", false, "print winnow's answer as JSON")
	return root
}

// group makes a mistyped subcommand an error, where cobra would print help and succeed.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(commands...)
	return parent
}

// command takes the number of arguments from its usage line: NAME [OPTIONAL] MANY...
func command(use, short string, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	most := len(strings.Fields(use)) - 1
	least := most - strings.Count(use, "[")
	return &cobra.Command{Use: use, Short: short, RunE: run, Args: func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most && !strings.Contains(use, "...") {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}}
}

// present prints an answer for people, or as JSON. Tabs in it line up.
func present[T any](s *shell, cmd *cobra.Command, answer T, err error, describe func(w io.Writer)) error {
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(cmd.OutOrStdout(), answer)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	describe(table)
	return table.Flush()
}

// done reports a change for which winnow's answer has no body.
func (s *shell) done(cmd *cobra.Command, err error, format string, args ...any) error {
	return present(s, cmd, struct{}{}, err, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", asFlags.Replace(note))
	}
}

// readInput reads a file, or standard input for "-", of at most limit bytes.
func readInput(cmd *cobra.Command, path string, limit int) ([]byte, error) {
	if path == "-" {
		return bounded.ReadAll(cmd.InOrStdin(), "standard input", limit)
	}
	return bounded.ReadFile(path, limit)
}

// writeOutput writes a file, or standard output for no path.
func writeOutput(cmd *cobra.Command, path string, content []byte) error {
	if path == "" || path == "-" {
		_, err := cmd.OutOrStdout().Write(content)
		return err
	}
	return os.WriteFile(path, content, 0o600) // only for its owner, like the store that the text came from
}
