package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"winnow/internal/memory/client"
	"winnow/internal/memory/facts"
	"winnow/internal/memory/facts/words"
	"winnow/internal/memory/workspace"
)

// Facts returns winnow facts with its subcommands.
func Facts() *cobra.Command {
	s := &shell{}
	root := group("facts", "Manage the facts that a workspace remembers from earlier chats",
		s.factsOn(), s.factsOff(), s.searchFacts(), s.addFact(), s.deleteFacts())
	s.client.Flags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&s.client.User, "user", "", "the end user whose facts to search, add or delete")
	return root
}

const (
	privateFacts  = `What is said in a chat reaches only its speaker: the end user that X-Winnow-User or the request's "user" names.`
	sharedFacts   = "What anyone has said in a chat reaches everyone here; --share=false stops that."
	namelessFacts = `Requests that name no end user share their facts with all such requests that have the same API key.
Once a key has named an end user in this workspace, its requests that name nobody get only the facts that were added for all.`
)

func (s *shell) factsOn() *cobra.Command {
	var share bool
	cmd := command("on WORKSPACE", "Start remembering what is said in a workspace's chats", func(cmd *cobra.Command, args []string) error {
		update := workspace.Update{Facts: new(true)}
		if cmd.Flags().Changed("share") {
			update.Share = &share
		}
		summary, err := client.Send[workspace.Summary](cmd.Context(), &s.client, http.MethodPut, client.Path(args[0]), update)
		reach := privateFacts
		if summary.Share {
			reach = sharedFacts
		}
		return s.done(cmd, err, "Facts are on in %s.\n%s\n%s", args[0], reach, namelessFacts)
	})
	cmd.Flags().BoolVar(&share, "share", false, "give the facts from each person's chats to every member and end user")
	return cmd
}

func (s *shell) factsOff() *cobra.Command {
	return command("off WORKSPACE", "Stop storing facts and adding them to prompts; the stored facts are kept", func(cmd *cobra.Command, args []string) error {
		_, err := client.Send[workspace.Summary](cmd.Context(), &s.client, http.MethodPut, client.Path(args[0]), workspace.Update{Facts: new(false)})
		return s.done(cmd, err, "Facts are off in %s.", args[0])
	})
}

func (s *shell) searchFacts() *cobra.Command {
	var maxTokens int
	var superseded, asJSON bool
	cmd := command("search WORKSPACE [QUESTION...]", "Show the facts that best match QUESTION; with no question, show the latest facts", func(cmd *cobra.Command, args []string) error {
		query := url.Values{"q": {strings.Join(args[1:], " ")}}
		if cmd.Flags().Changed("max-tokens") {
			query.Set("max_tokens", strconv.Itoa(maxTokens))
		}
		if superseded {
			query.Set("status", "superseded")
		}
		list, err := client.Get[facts.List](cmd.Context(), &s.client, client.Path(args[0], "facts")+"?"+query.Encode())
		if asJSON && err == nil {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(list)
		}
		return s.presentFacts(cmd, list, err)
	})
	cmd.Flags().IntVar(&maxTokens, "max-tokens", 0, "the most tokens of facts to show (default: the server's memory.max_tokens)")
	cmd.Flags().BoolVar(&superseded, "superseded", false, "list the facts that newer ones have merged or replaced")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print winnow's answer as JSON")
	return cmd
}

// presentFacts gives each fact one line, with nothing that a terminal would obey.
func (s *shell) presentFacts(cmd *cobra.Command, list facts.List, err error) error {
	return present(s, cmd, list, err, func(w io.Writer) {
		if len(list.Facts) == 0 {
			cmd.PrintErrln("No facts found.")
		}
		for _, fact := range list.Facts {
			fmt.Fprintf(w, "%s  %s  %s\n", fact.ID, fact.Time.Format(time.DateOnly), words.OneLine(fact.Text))
		}
	})
}

func (s *shell) addFact() *cobra.Command {
	var fact facts.Posted
	cmd := command("add WORKSPACE TEXT...", "Store TEXT as one fact, word for word", func(cmd *cobra.Command, args []string) error {
		fact.Text = strings.Join(args[1:], " ")
		list, err := client.Send[facts.List](cmd.Context(), &s.client, http.MethodPost, client.Path(args[0], "facts"), facts.Post{Facts: []facts.Posted{fact}})
		return s.presentFacts(cmd, list, err)
	})
	cmd.Flags().StringVar(&fact.Time, "time", "", "when it was said, in RFC 3339 (default: now)")
	cmd.Flags().StringVar(&fact.Source, "source", "", "a note on where the fact comes from")
	return cmd
}

func (s *shell) deleteFacts() *cobra.Command {
	return command("delete WORKSPACE ID...", "Delete facts for good, and any other facts that repeat them", func(cmd *cobra.Command, args []string) error {
		// One may have gone with another, so a failure does not stop the rest.
		var failures []error
		for _, id := range args[1:] {
			failures = append(failures, s.done(cmd, s.client.Delete(cmd.Context(), client.Path(args[0], "facts", id)), "Deleted %s.", id))
		}
		return errors.Join(failures...)
	})
}
