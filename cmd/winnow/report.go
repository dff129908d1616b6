package main

import "github.com/spf13/cobra"

func reportCommand() *cobra.Command { return nil }
