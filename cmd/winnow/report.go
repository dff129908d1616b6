package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/ops/stats"
	"winnow/internal/web/local"
)

func reportCommand() *cobra.Command {
	var adminURL string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "report [EXPERIMENT]",
		Short: "Show which settings did best in an experiment",
		Long: "An experiment divides conversations among arms, each with its own settings. The report says\n" +
			"whether each arm is cheaper than the first arm and no worse at its tasks, and then prints the\n" +
			"figures. The command gets the figures from the running winnow, unless you name a --store to read.",
		Args: cobra.MaximumNArgs(1),
	}
	offerSettings(cmd, "config", "admin-listen", "admin-token", "store")
	cmd.Flags().Lookup("admin-listen").Usage = "the running winnow's admin address"
	cmd.Flags().Lookup("admin-token").Usage = "the running winnow's admin token (default: the token that winnow saved on this machine)"
	cmd.Flags().Lookup("store").Usage = "read the store at this redis:// URL or path; winnow need not be running"
	cmd.Flags().StringVar(&adminURL, "admin-url", "", "the admin listener's `URL`, if it is on another machine or behind a proxy")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, as /api/experiments gives it")
	cmd.MarkFlagsMutuallyExclusive("admin-url", "admin-listen", "store")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := config.Load(cmd.Flags(), os.Getenv)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
		defer cancel()
		name := append(args, "")[0]
		var results stats.Experiments
		if cmd.Flags().Changed("store") {
			results, err = storedExperiments(ctx, settings, name)
		} else {
			results, err = stats.FetchExperiments(ctx, adminServer(settings, adminURL), name)
		}
		if err != nil {
			return err
		}
		if asJSON {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(results)
		}
		return results.WriteText(cmd.OutOrStdout())
	}
	return cmd
}

// adminServer finds the admin listener, at a URL or else by the settings.
func adminServer(settings config.Config, address string) local.Server {
	scheme := "http://"
	if settings.TLSCert != "" {
		scheme = "https://"
	}
	server := local.Find(cmp.Or(address, scheme+local.Address(settings.AdminListen)))
	server.Token = cmp.Or(settings.AdminToken, server.Token)
	return server
}

func storedExperiments(ctx context.Context, settings config.Config, name string) (stats.Experiments, error) {
	s, err := cache.Open(settings.Store, cache.Options{ReadOnly: true})
	if err != nil {
		return stats.Experiments{}, fmt.Errorf("opening the store: %w", err)
	}
	defer s.Close()
	return stats.New(settings, s, slog.New(slog.DiscardHandler)).Experiments(ctx, name)
}
