package main

import "github.com/spf13/cobra"

func factsCommand() *cobra.Command { return nil }
