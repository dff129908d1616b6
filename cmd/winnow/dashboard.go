package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/base/loopback"
)

func dashboardCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dashboard",
		Short: "Show the stored conversations, costs and savings in a browser",
		Long: "Print a link to the dashboard, and serve the dashboard until you press Ctrl-C.\n" +
			"This command only needs the store. It works with or without a running winnow serve or winnow run.",
		Args: cobra.NoArgs,
		RunE: serveDashboard,
	}
	offerSettings(command, "config", "store", "admin-listen")
	listen := command.Flags().Lookup("admin-listen")
	listen.Usage, listen.DefValue = "a loopback address for the dashboard (default: a free port)", ""
	return command
}

func serveDashboard(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	settings, err := dashboardSettings(command)
	if err != nil {
		return err
	}
	fitToMemory(&settings)
	logger, err := newLogger(command.ErrOrStderr(), settings)
	if err != nil {
		return err
	}
	winnow, err := app.New(ctx, app.Options{Config: settings, Logger: logger, PublishToken: true, DashboardOnly: true})
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.AdminListen)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; choose another address with --admin-listen", err), winnow.Close(ctx))
	}
	listeners := app.Listeners{Admin: listener}
	fmt.Fprintf(command.OutOrStdout(), "The dashboard is at %s until you press Ctrl-C.\n", winnow.DashboardLink(listeners))
	return winnow.Serve(ctx, listeners)
}

// dashboardSettings leaves out what a config file says of its server's listeners.
func dashboardSettings(command *cobra.Command) (config.Config, error) {
	settings, err := config.Load(command.Flags(), os.Getenv)
	if err != nil {
		return settings, err
	}
	if !command.Flags().Changed("admin-listen") {
		settings.AdminListen = anyPort
	}
	settings.AdminToken, settings.TLSCert, settings.TLSKey, settings.LogLevel = "", "", "", "warn"
	switch {
	case !loopback.Address(settings.AdminListen):
		return settings, errors.New("--admin-listen must be a loopback address; to share the dashboard, use winnow serve with admin_token")
	case settings.Store == config.NoStore:
		return settings, errors.New("store is none, so there are no stored conversations to show")
	case settings.Store != "" && !strings.Contains(settings.Store, ":"):
		// A mistyped path would make a new store, and show it as empty.
		if _, err := os.Stat(settings.Store); err != nil {
			return settings, fmt.Errorf("opening the store: %w", err)
		}
	}
	return settings, nil
}

// dashboardAdvice gives the command that opens the store which another command used.
func dashboardAdvice(command *cobra.Command, settings config.Config) string {
	if settings.Store == config.NoStore {
		return ""
	}
	words := "winnow dashboard"
	for _, name := range []string{"config", "store"} {
		value := command.Flags().Lookup(name).Value.String()
		if strings.Contains(value, "://") && strings.ContainsAny(value, "@?") { // a URL that may have a password
			value = "..."
		}
		if value != "" {
			words += fmt.Sprintf(" --%s %q", name, value)
		}
	}
	return "For details, run `" + words + "`"
}
