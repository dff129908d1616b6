package main

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"winnow/config"
	"winnow/internal/app"
)

// The heap is mostly text, which the collector need not scan, so collecting
// often costs little and spares a second copy's worth of memory.
const gcPercent = 25

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "serve",
		Short:   "Run the proxy",
		Example: "  winnow serve --upstream https://api.openai.com/v1\n  winnow serve --upstream http://127.0.0.1:8080/v1 --budget 24000",
		Args:    cobra.NoArgs,
		RunE:    serve,
	}
	config.AddFlags(command.Flags())
	return command
}

func serve(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	settings, err := config.Load(command.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	logger, err := newLogger(command.ErrOrStderr(), settings)
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	winnow, err := app.New(ctx, app.Options{Config: settings, Logger: logger})
	if err != nil {
		return err
	}
	listeners, err := app.Listen(ctx, settings.Listen, settings.AdminListen)
	if err != nil {
		return errors.Join(err, winnow.Close(ctx))
	}
	return winnow.Serve(ctx, listeners)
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
