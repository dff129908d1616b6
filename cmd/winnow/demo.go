package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"winnow/cmd/winnow/internal/demo"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch a built-in agent run go through the proxy; needs no key",
		Long: "Demo sends a built-in agent run to a scripted upstream, directly and then through\n" +
			"the real proxy, and compares the bills. It uses free ports and a temporary store,\n" +
			"and exports its traces when OTEL_EXPORTER_OTLP_ENDPOINT is set.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Out = command.OutOrStdout()
			options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			return demo.Run(command.Context(), options)
		},
	}
	command.Flags().BoolVar(&options.Stay, "stay", false, "fill the dashboard and keep serving it")
	return command
}
