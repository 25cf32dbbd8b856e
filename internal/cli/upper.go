package cli

import "github.com/spf13/cobra"

func upperCommands() []*cobra.Command { return nil }
