package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"winnow/internal/memory/client"
	"winnow/internal/memory/workspace"
)

func describeWorkspaces(w io.Writer, summaries ...workspace.Summary) {
	fmt.Fprintln(w, "NAME\tYOUR ROLE\tSCHEMA\tFACTS\tMEMBERS")
	for _, summary := range summaries {
		var members []string
		for _, name := range slices.Sorted(maps.Keys(summary.Members)) {
			members = append(members, fmt.Sprintf("%s (%s)", name, summary.Members[name]))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%t\t%s\n", summary.Name, cmp.Or(summary.Role, "-"), cmp.Or(summary.SchemaVersion, "-"),
			summary.Facts, cmp.Or(strings.Join(members, ", "), "-"))
	}
}

func (s *shell) presentSummary(cmd *cobra.Command, summary workspace.Summary, err error) error {
	return present(s, cmd, summary, err, func(w io.Writer) { describeWorkspaces(w, summary) })
}

func (s *shell) list() *cobra.Command {
	return command("list", "List your workspaces", func(cmd *cobra.Command, _ []string) error {
		list, err := client.Get[workspace.List](cmd.Context(), &s.client, "/winnow/workspaces")
		return present(s, cmd, list, err, func(w io.Writer) {
			if len(list.Workspaces) == 0 {
				fmt.Fprintln(w, "No workspaces yet. Each API key, or each client of a shared server, has its own workspaces. If you expected one here, pass your agent's key as --key.")
				return
			}
			describeWorkspaces(w, list.Workspaces...)
		})
	})
}

func (s *shell) show() *cobra.Command {
	return command("show WORKSPACE", "Show a workspace's members and settings", func(cmd *cobra.Command, args []string) error {
		summary, err := client.Get[workspace.Summary](cmd.Context(), &s.client, client.Path(args[0]))
		return s.presentSummary(cmd, summary, err)
	})
}

func (s *shell) set() *cobra.Command {
	var facts bool
	cmd := command("set WORKSPACE", "Create a workspace, or change its settings", func(cmd *cobra.Command, args []string) error {
		var update workspace.Update
		if cmd.Flags().Changed("facts") {
			update.Facts = &facts
		}
		summary, err := client.Send[workspace.Summary](cmd.Context(), &s.client, http.MethodPut, client.Path(args[0]), update)
		return s.presentSummary(cmd, summary, err)
	})
	cmd.Flags().BoolVar(&facts, "facts", false, "remember facts from conversations; --facts=false turns that off")
	return cmd
}

func (s *shell) member() *cobra.Command {
	return command("member WORKSPACE CLIENT owner|steward|viewer|none", "Give a client a role in a workspace; the role \"none\" removes the client", func(cmd *cobra.Command, args []string) error {
		path := client.Path(args[0], "members", args[1])
		if args[2] == "none" {
			return s.done(cmd, s.client.Delete(cmd.Context(), path), "Removed %s from %s.", args[1], args[0])
		}
		summary, err := client.Send[workspace.Summary](cmd.Context(), &s.client, http.MethodPut, path, workspace.Membership{Role: workspace.Role(args[2])})
		return s.presentSummary(cmd, summary, err)
	})
}

func (s *shell) remove() *cobra.Command {
	var sure bool
	cmd := command("delete WORKSPACE", "Delete a workspace with its rules, artifacts and facts", func(cmd *cobra.Command, args []string) error {
		if !sure {
			return errors.New("this cannot be undone; add --yes to delete the workspace")
		}
		return s.done(cmd, s.client.Delete(cmd.Context(), client.Path(args[0])), "Deleted %s.", args[0])
	})
	cmd.Flags().BoolVar(&sure, "yes", false, "confirm that the workspace is to be deleted for good")
	return cmd
}

func (s *shell) export() *cobra.Command {
	var out string
	cmd := command("export WORKSPACE", "Write a workspace, without its facts, as one YAML file", func(cmd *cobra.Command, args []string) error {
		file, err := s.client.Do(cmd.Context(), http.MethodGet, client.Path(args[0], "export"), "", nil)
		if err != nil {
			return err
		}
		return writeOutput(cmd, out, file)
	})
	cmd.Flags().StringVar(&out, "out", "", "the file to write (default: standard output)")
	return cmd
}

func (s *shell) importFile() *cobra.Command {
	var prune, keepMembers bool
	cmd := command("import WORKSPACE FILE", "Update a workspace from a YAML file, such as one written by the export command", func(cmd *cobra.Command, args []string) error {
		file, err := readInput(cmd, args[1], workspace.MaxDocument)
		if err != nil {
			return err
		}
		path := fmt.Sprintf("%s?prune=%t&keep_members=%t", client.Path(args[0], "import"), prune, keepMembers)
		result, err := client.Decode[workspace.Import](s.client.Do(cmd.Context(), http.MethodPost, path, "application/yaml", bytes.NewReader(file)))
		return present(s, cmd, result, err, func(w io.Writer) {
			fmt.Fprintln(w, cmp.Or(strings.Join(result.Changes, "\n"), "Nothing to change."))
			if len(result.Kept) > 0 {
				fmt.Fprintf(w, "Not in the file, and kept (--prune withdraws them): %s\n", strings.Join(result.Kept, ", "))
			}
		})
	})
	cmd.Flags().BoolVar(&prune, "prune", false, "withdraw the rules that the file does not name")
	cmd.Flags().BoolVar(&keepMembers, "keep-members", false, "ignore the file's members")
	return cmd
}
