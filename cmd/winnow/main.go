// Winnow is a reverse proxy that keeps an agent's prompts short
// and gives back, exactly, whatever it left out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"winnow/cmd/winnow/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end; a second one kills.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		if status, ofAgent := errors.AsType[exitStatusError](err); ofAgent {
			os.Exit(int(status))
		}
		fmt.Fprintln(os.Stderr, "winnow:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "winnow",
		Short: "Make long agent runs cheaper, and keep them inside the model's window",
		Long: `winnow is a proxy between an agent and its model's provider. It makes long runs cheaper by
sending the model a shorter prompt. The model can ask for anything that was left out, and gets the exact text.`,
		Example: `  winnow replay           # what winnow would have saved on your past sessions
  winnow run -- claude    # start a coding agent behind winnow
  winnow demo             # see winnow work; needs no API key`,
		Version:       describeVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), runCommand(), statusCommand(), dashboardCommand(), demoCommand(), replayCommand(), trainCommand(), reportCommand(), modelsCommand(), cli.Workspace(), cli.Facts(), cli.Users())
	return root
}
