package main

import (
	"github.com/spf13/cobra"

	"winnow/cmd/winnow/internal/cli"
)

func workspaceCommand() *cobra.Command { return cli.Command() }
