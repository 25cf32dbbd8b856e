package cli

import "github.com/spf13/cobra"

func windowCommands() []*cobra.Command { return nil }

func openWindow(cmd *cobra.Command, _ []string) error { return cmd.Help() }
