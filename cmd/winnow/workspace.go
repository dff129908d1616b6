package main

import "github.com/spf13/cobra"

func workspaceCommand() *cobra.Command { return nil }
