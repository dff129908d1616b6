package cli

import (
	"net/url"

	"github.com/spf13/cobra"
)

// Users returns winnow users with its subcommand.
func Users() *cobra.Command {
	s := &shell{}
	root := group("users", "Delete what winnow keeps about an app's end users",
		command("delete ID", "Delete an end user's conversations and facts", func(cmd *cobra.Command, args []string) error {
			err := s.client.Delete(cmd.Context(), "/winnow/users/"+url.PathEscape(args[0]))
			return s.done(cmd, err, "Forgot the end user %q.", args[0])
		}))
	s.client.Flags(root.PersistentFlags())
	return root
}
