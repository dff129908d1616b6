package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"winnow/internal/memory/client"
	"winnow/internal/memory/workspace"
)

// describeRule prints the text whole, since people confirm what they read here.
func describeRule(w io.Writer, rule workspace.Rule, v workspace.Version) {
	details := []string{string(v.Category), fmt.Sprintf("version %d", v.Number), fmt.Sprintf("%s by %s", v.Status, cmp.Or(v.RemovedBy, v.ConfirmedBy, v.Author))}
	if v.SchemaVersion != "" {
		details = append(details, "for schema "+v.SchemaVersion)
	}
	if v.ReviewBy != "" {
		details = append(details, "review by "+v.ReviewBy)
	}
	switch {
	case v.Number == rule.Active && rule.Stale:
		details = append(details, "STALE")
	case v.Number == rule.Active && rule.Overdue:
		details = append(details, "OVERDUE")
	case v.Number != rule.Active && v.Status == workspace.Confirmed:
		details = append(details, "not in use")
	}
	text := strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ", "\t", "    ").Replace(strings.TrimSpace(string(v.Text)))
	fmt.Fprintf(w, "%s (%s)\n    %s\n", rule.Key, strings.Join(details, ", "), text)
}

func (s *shell) rules() *cobra.Command {
	var all bool
	cmd := command("rules WORKSPACE", "List the confirmed rules and the proposals", func(cmd *cobra.Command, args []string) error {
		list, err := client.Get[workspace.RuleList](cmd.Context(), &s.client, client.Path(args[0], "rules"))
		return present(s, cmd, list, err, func(w io.Writer) {
			shown := 0
			for _, rule := range list.Rules {
				for _, v := range rule.Versions {
					if all || v.Number == rule.Active || slices.Contains(rule.Waiting, v.Number) {
						describeRule(w, rule, v)
						shown++
					}
				}
			}
			if shown == 0 {
				fmt.Fprintln(w, "No rule is confirmed or proposed.")
			}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "show every version, in use or not")
	return cmd
}

func (s *shell) add() *cobra.Command {
	var given workspace.NewRule
	var proposed bool
	cmd := command("add WORKSPACE task|schema|tool|output KEY TEXT", "Write a rule, or a new version of a rule; if TEXT is -, read the text from standard input", func(cmd *cobra.Command, args []string) error {
		given.Category, given.Key, given.Text, given.Status = workspace.Category(args[1]), args[2], workspace.Prose(args[3]), workspace.Confirmed
		if args[3] == "-" {
			text, err := readText(cmd, "-")
			if err != nil {
				return err
			}
			given.Text = workspace.Prose(strings.TrimSpace(string(text)))
		}
		if proposed {
			given.Status = workspace.Proposed
		}
		rule, err := client.Send[workspace.Rule](cmd.Context(), &s.client, http.MethodPost, client.Path(args[0], "rules"), given)
		return present(s, cmd, rule, err, func(w io.Writer) { describeRule(w, rule, rule.Version) })
	})
	cmd.Example = `  winnow workspace add sales output rounding "Round money to whole euros."`
	cmd.Flags().BoolVar(&proposed, "proposed", false, "only propose the rule; it is not used until someone confirms it")
	cmd.Flags().StringVar(&given.SchemaVersion, "schema-version", "", "the schema version on which the rule depends")
	cmd.Flags().StringVar(&given.Source, "source", "", "a note on where the rule comes from")
	cmd.Flags().StringVar(&given.ReviewBy, "review-by", "", "the date after which the rule is marked as overdue, such as 2027-06-30")
	return cmd
}

func (s *shell) propose() *cobra.Command {
	var request workspace.ProposalRequest
	cmd := command("propose WORKSPACE [CONVERSATION]", "Have a model propose rules from a conversation, by default from your newest conversation", func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			request.Conversation = args[1]
		}
		result, err := client.Send[workspace.Proposals](cmd.Context(), &s.client, http.MethodPost, client.Path(args[0], "proposals"), request)
		return present(s, cmd, result, err, func(w io.Writer) {
			var keys []string
			for _, rule := range result.Proposed {
				describeRule(w, rule, rule.Version)
				keys = append(keys, rule.Key)
			}
			for _, skipped := range result.Skipped {
				fmt.Fprintf(w, "Skipped %s: %s.\n", cmp.Or(skipped.Key, "one"), skipped.Reason)
			}
			if result.Unread > 0 {
				fmt.Fprintf(w, "The budget had no room for %d of the messages.\n", result.Unread)
			}
			fmt.Fprintf(w, "%d proposed from conversation %q.\n", len(keys), result.Conversation)
			if len(keys) > 0 {
				fmt.Fprintf(w, "Confirm those that are right: winnow workspace confirm %s %s\n", args[0], strings.Join(keys, " "))
			}
		})
	})
	cmd.Flags().StringVar(&request.Model, "model", "", "the model to ask (default: the server's memory.model)")
	return cmd
}

// eachKey goes through the keys that follow the workspace, up to the first failure.
func eachKey(do func(cmd *cobra.Command, name, key string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		for _, key := range args[1:] {
			if err := do(cmd, args[0], key); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *shell) confirm() *cobra.Command {
	var given workspace.Confirmation
	cmd := command("confirm WORKSPACE KEY...", "Put proposed rules in use, or confirm that rules still hold after the schema changed", eachKey(func(cmd *cobra.Command, name, key string) error {
		rule, err := client.Send[workspace.Rule](cmd.Context(), &s.client, http.MethodPost, client.Path(name, "rules", key, "confirm"), given)
		return present(s, cmd, rule, err, func(w io.Writer) { describeRule(w, rule, rule.Versions[rule.Active-1]) })
	}))
	cmd.Flags().IntVar(&given.Version, "version", 0, "the version to confirm (default: the waiting proposal, or the version in use if no proposal is waiting)")
	cmd.Flags().StringVar(&given.SchemaVersion, "schema-version", "", "make the rule depend on this schema version")
	cmd.Flags().StringVar(&given.ReviewBy, "review-by", "", "the date after which the rule is marked as overdue, such as 2027-06-30")
	return cmd
}

func (s *shell) reject() *cobra.Command {
	return command("reject WORKSPACE KEY...", "Turn down proposals; confirmed versions stay in use", eachKey(func(cmd *cobra.Command, name, key string) error {
		list, err := client.Get[workspace.RuleList](cmd.Context(), &s.client, client.Path(name, "rules"))
		if err != nil {
			return err
		}
		for _, rule := range list.Rules {
			if rule.Key == key && rule.Pending > 0 {
				path := fmt.Sprintf("%s?version=%d", client.Path(name, "rules", key), rule.Pending)
				return s.done(cmd, s.client.Delete(cmd.Context(), path), "Rejected version %d of %s.", rule.Pending, key)
			}
		}
		return fmt.Errorf("no proposal is waiting under the key %q", key)
	}))
}

func (s *shell) withdraw() *cobra.Command {
	var purge bool
	cmd := command("withdraw WORKSPACE KEY...", "Take rules out of use", eachKey(func(cmd *cobra.Command, name, key string) error {
		path := fmt.Sprintf("%s?purge=%t", client.Path(name, "rules", key), purge)
		return s.done(cmd, s.client.Delete(cmd.Context(), path), "Withdrew %s.", key)
	}))
	cmd.Flags().BoolVar(&purge, "purge", false, "also erase every version of these rules")
	return cmd
}

func (s *shell) prompt() *cobra.Command {
	return command("prompt WORKSPACE", "Show the text that a workspace adds to each prompt, and the rules that are left out of that text", func(cmd *cobra.Command, args []string) error {
		preview, err := client.Get[workspace.Preview](cmd.Context(), &s.client, client.Path(args[0], "prompt"))
		if err == nil && !s.json && preview.Text != "" {
			fmt.Fprint(cmd.OutOrStdout(), preview.Text+"\n\n") // not through the table, which would change its tabs
		}
		return present(s, cmd, preview, err, func(w io.Writer) {
			fmt.Fprintf(w, "%d tokens.\n", preview.Tokens)
			for _, left := range preview.LeftOut {
				fmt.Fprintf(w, "Left out:\t%s\tversion %d\t%s\n", left.Key, left.Version, left.Detail)
			}
			if preview.Stopped != "" {
				fmt.Fprintf(w, "Requests are stopped: %s\n", preview.Stopped)
			}
		})
	})
}
