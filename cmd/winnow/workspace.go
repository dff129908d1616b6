package main

import (
	"github.com/spf13/cobra"

	"winnow/internal/workspace/cli"
)

func workspaceCommand() *cobra.Command { return cli.Command() }
