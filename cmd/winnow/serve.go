package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"winnow/config"
	"winnow/internal/app"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy as a server, for your own agent or for a team",
		Long: `Run the proxy in front of the provider that --upstream names. Then give your agent the base URL
http://127.0.0.1:8484/v1, or http://127.0.0.1:8484 for Anthropic's and Google's clients.

Each flag is also an environment variable and a key in the --config file. For example, --max-body is
WINNOW_MAX_BODY and max_body. A flag overrides a variable, and a variable overrides the file.`,
		Example: "  winnow serve --upstream https://api.openai.com/v1\n  winnow serve --upstream http://127.0.0.1:8080/v1 --budget 24000",
		Args:    cobra.NoArgs,
		RunE:    serve,
	}
	config.AddFlags(command.Flags())
	return command
}

func serve(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	settings, err := config.Load(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	logger, err := newLogger(command.ErrOrStderr(), settings)
	if err != nil {
		return err
	}
	fitToMemory(&settings)
	winnow, err := app.New(ctx, app.Options{Config: settings, Logger: logger, PublishToken: true})
	if err != nil {
		return err
	}
	listeners, err := app.Listen(ctx, settings.Listen, settings.AdminListen)
	if err != nil {
		return errors.Join(err, winnow.Close(ctx))
	}
	// The link holds the admin token, and others may be able to read a file or a pipe's end.
	if screen, ok := command.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(screen.Fd())) { //nolint:gosec // a descriptor fits
		fmt.Fprintln(screen, "The dashboard is at", winnow.DashboardLink(listeners))
	}
	served := make(chan error, 1)
	go func() { served <- winnow.Serve(ctx, listeners) }()
	for {
		select {
		case err := <-served:
			return err
		case <-hangups:
			if err := reload(command, winnow); err != nil {
				logger.Error("the reload failed, and nothing has changed", "error", err)
			}
		}
	}
}

func reload(command *cobra.Command, winnow *app.App) error {
	settings, err := config.Load(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	fitToMemory(&settings)
	return winnow.Reload(settings)
}

func newLogger(to io.Writer, settings config.Config) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(settings.LogLevel)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if settings.LogFormat == "text" {
		return slog.New(slog.NewTextHandler(to, options)), nil
	}
	return slog.New(slog.NewJSONHandler(to, options)), nil
}
