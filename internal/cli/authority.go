package cli

import "github.com/spf13/cobra"

func authorityCommands() []*cobra.Command { return nil }
