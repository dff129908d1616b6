package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"winnow/internal/memory/client"
	"winnow/internal/memory/workspace"
)

func (s *shell) artifact() *cobra.Command {
	return group("artifact", "Keep versions of artifacts: scripts, queries or pages that a model wrote",
		s.listArtifacts(), s.saveArtifact(), s.getArtifact(), s.restoreArtifact(),
		command("delete WORKSPACE NAME", "Delete every version of an artifact", func(cmd *cobra.Command, args []string) error {
			return s.done(cmd, s.client.Delete(cmd.Context(), client.Path(args[0], "artifacts", args[1])), "Deleted %s.", args[1])
		}))
}

func (s *shell) listArtifacts() *cobra.Command {
	return command("list WORKSPACE", "List the artifacts and their versions", func(cmd *cobra.Command, args []string) error {
		list, err := client.Get[workspace.ArtifactList](cmd.Context(), &s.client, client.Path(args[0], "artifacts"))
		return present(s, cmd, list, err, func(w io.Writer) {
			fmt.Fprintln(w, "NAME\tVERSION\tBYTES\tSAVED\tBY")
			for _, artifact := range list.Artifacts {
				for _, v := range artifact.Versions {
					fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s", artifact.Name, v.Number, v.Bytes, v.Created.Format(time.DateOnly), v.Author)
					if v.RestoredFrom > 0 {
						fmt.Fprintf(w, " (restored from version %d)", v.RestoredFrom)
					}
					fmt.Fprintln(w)
				}
			}
		})
	})
}

func (s *shell) presentSaved(cmd *cobra.Command, saved workspace.Artifact, err error) error {
	return present(s, cmd, saved, err, func(w io.Writer) {
		fmt.Fprintf(w, "Saved %s as version %d, for this data:\n%s", saved.Name, saved.Number, saved.Contract)
	})
}

func (s *shell) saveArtifact() *cobra.Command {
	var given workspace.NewArtifact
	var source contractSource
	cmd := command("save WORKSPACE NAME FILE [DATA...]", "Save FILE as a new version, and record the tables and columns of the DATA that FILE was written for", func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 3 && source.file == "" {
			return errors.New("an artifact needs a contract, which describes its data: give the DATA that the artifact was made for, or --contract")
		}
		given.Name = args[1]
		if given.Content, err = readText(cmd, args[2]); err != nil {
			return err
		}
		if given.Contract, err = source.load(s, cmd, args[0], args[3:]); err != nil {
			return err
		}
		saved, err := client.Send[workspace.Artifact](cmd.Context(), &s.client, http.MethodPost, client.Path(args[0], "artifacts"), given)
		return s.presentSaved(cmd, saved, err)
	})
	source.flags(cmd)
	cmd.Flags().StringVar(&given.Source, "source", "", "a note on where the artifact comes from")
	return cmd
}

// A delivery is the flags that say which version to write, and where.
type delivery struct {
	version int
	out     string
}

func (d *delivery) flags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&d.version, "version", 0, "the artifact's version (default: the newest)")
	cmd.Flags().StringVar(&d.out, "out", "", "the file to write (default: standard output)")
}

func (d *delivery) addTo(query url.Values) url.Values {
	if d.version != 0 {
		query.Set("version", strconv.Itoa(d.version))
	}
	return query
}

func deliver[T any](s *shell, cmd *cobra.Command, out string, answer T, artifact workspace.Artifact) error {
	if s.json {
		if err := printJSON(cmd.OutOrStdout(), answer); err != nil || out == "" {
			return err
		}
	}
	return writeOutput(cmd, out, []byte(artifact.Content))
}

func (s *shell) getArtifact() *cobra.Command {
	var to delivery
	cmd := command("get WORKSPACE NAME", "Write out an artifact", func(cmd *cobra.Command, args []string) error {
		path := client.Path(args[0], "artifacts", args[1]) + "?" + to.addTo(url.Values{}).Encode()
		artifact, err := client.Get[workspace.Artifact](cmd.Context(), &s.client, path)
		if err != nil {
			return err
		}
		return deliver(s, cmd, to.out, artifact, artifact)
	})
	to.flags(cmd)
	return cmd
}

func (s *shell) restoreArtifact() *cobra.Command {
	return command("restore WORKSPACE NAME VERSION", "Make an older version the newest again", func(cmd *cobra.Command, args []string) error {
		version, err := strconv.Atoi(args[2])
		if err != nil {
			return fmt.Errorf("VERSION must be a number, not %q", args[2])
		}
		saved, err := client.Send[workspace.Artifact](cmd.Context(), &s.client, http.MethodPost,
			client.Path(args[0], "artifacts", args[1], "restore"), workspace.Restoration{Version: version})
		return s.presentSaved(cmd, saved, err)
	})
}

func (s *shell) refresh() *cobra.Command {
	var how reading
	var to delivery
	cmd := command("refresh WORKSPACE NAME DATA...", "Write out an artifact if new DATA has the tables and columns that the artifact needs; otherwise say what changed", func(cmd *cobra.Command, args []string) error {
		result, err := sendData[workspace.Refresh](s, cmd, client.Path(args[0], "artifacts", args[1], "refresh"), to.addTo(how.query()), args[2:])
		if err != nil {
			return err
		}
		printNotes(cmd, result.Notes)
		rows := 0
		for _, count := range result.Rows {
			rows += count
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Only values changed (%d rows): reusing version %d of %s.\n", rows, result.Artifact.Number, args[1])
		return deliver(s, cmd, to.out, result, result.Artifact)
	})
	how.flags(cmd)
	to.flags(cmd)
	return cmd
}
