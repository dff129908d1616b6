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
		Short: "Show winnow at work on a built-in example; needs no API key",
		Long: "Send a built-in agent's run to a scripted provider, first directly and then through\n" +
			"the real proxy, and compare the bills. The demo uses free ports and a temporary store,\n" +
			"and exports its traces when OTEL_EXPORTER_OTLP_ENDPOINT is set.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Out = command.OutOrStdout()
			options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			return demo.Run(command.Context(), options)
		},
	}
	command.Flags().BoolVar(&options.Stay, "stay", false, "fill the dashboard with examples, and serve it until you press Ctrl-C")
	return command
}
