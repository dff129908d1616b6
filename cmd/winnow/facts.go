package main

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
	"unicode"

	"github.com/spf13/cobra"

	"winnow/internal/memory/client"
	"winnow/internal/memory/facts"
)

func factsCommand() *cobra.Command {
	var c client.Client
	command := &cobra.Command{
		Use:   "facts",
		Short: "Search and edit a workspace's long-term memory",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	c.Flags(command.PersistentFlags())
	command.AddCommand(
		factsSwitchCommand(&c, "on", "Let a workspace's chats write and get facts"),
		factsSwitchCommand(&c, "off", "Stop writing and attaching facts; those stored stay"),
		factsSearchCommand(&c), factsAddCommand(&c), factsDeleteCommand(&c),
	)
	return command
}

func factsSwitchCommand(c *client.Client, state, short string) *cobra.Command {
	return &cobra.Command{
		Use:   state + " WORKSPACE",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := client.Send[struct{}](cmd.Context(), c, http.MethodPut, client.Path(args[0]), map[string]bool{"facts": state == "on"}); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Facts are %s in %s.\n", state, args[0])
			return err
		},
	}
}

func factsSearchCommand(c *client.Client) *cobra.Command {
	var maxTokens int
	var superseded, asJSON bool
	command := &cobra.Command{
		Use:   "search WORKSPACE [QUESTION...]",
		Short: "Show the facts that bear on a question, best first, or else the latest",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query := url.Values{"q": {strings.Join(args[1:], " ")}}
			if cmd.Flags().Changed("max-tokens") {
				query.Set("max_tokens", strconv.Itoa(maxTokens))
			}
			if superseded {
				query.Set("status", "superseded")
			}
			list, err := client.Get[facts.List](cmd.Context(), c, client.Path(args[0], "facts")+"?"+query.Encode())
			switch {
			case err != nil:
				return err
			case asJSON:
				return json.NewEncoder(cmd.OutOrStdout()).Encode(list)
			case len(list.Facts) == 0:
				cmd.PrintErrln("No facts found.")
			}
			return printFacts(cmd.OutOrStdout(), list)
		},
	}
	command.Flags().IntVar(&maxTokens, "max-tokens", 0, "the most tokens of facts (default: the server's memory.max_tokens)")
	command.Flags().BoolVar(&superseded, "superseded", false, "list the facts that newer ones have merged or replaced")
	command.Flags().BoolVar(&asJSON, "json", false, "print the route's answer")
	return command
}

// printFacts gives each fact one line, with nothing that a terminal would obey.
func printFacts(out io.Writer, list facts.List) error {
	for _, fact := range list.Facts {
		text := strings.FieldsFunc(fact.Text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		if _, err := fmt.Fprintf(out, "%s  %s  %s\n", fact.ID, fact.Time.Format(time.DateOnly), strings.Join(text, " ")); err != nil {
			return err
		}
	}
	return nil
}

func factsAddCommand(c *client.Client) *cobra.Command {
	var fact facts.Posted
	command := &cobra.Command{
		Use:   "add WORKSPACE TEXT...",
		Short: "Store one fact as it is given",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			fact.Text = strings.Join(args[1:], " ")
			list, err := client.Send[facts.List](cmd.Context(), c, http.MethodPost, client.Path(args[0], "facts"), map[string][]facts.Posted{"facts": {fact}})
			if err != nil {
				return err
			}
			return printFacts(cmd.OutOrStdout(), list)
		},
	}
	command.Flags().StringVar(&fact.Time, "time", "", "when it was said, in RFC 3339 (default: now)")
	command.Flags().StringVar(&fact.Source, "source", "", "where it comes from")
	return command
}

func factsDeleteCommand(c *client.Client) *cobra.Command {
	return &cobra.Command{
		Use:   "delete WORKSPACE ID...",
		Short: "Delete facts for good, with any that contain them",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			// One may have gone with another, so a failure does not stop the rest.
			var failures []error
			for _, id := range args[1:] {
				if err := c.Delete(cmd.Context(), client.Path(args[0], "facts", id)); err != nil {
					failures = append(failures, err)
				} else {
					fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s.\n", id)
				}
			}
			return errors.Join(failures...)
		},
	}
}
