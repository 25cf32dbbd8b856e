package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/catalog"
)

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tools [NAME]", Short: "Print the tools' contracts", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tools := catalog.All()
		if len(args) == 1 {
			t, err := catalog.Find(args[0])
			if err != nil {
				return err
			}
			tools = []catalog.Tool{t}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), tools)
		}
		_, err := io.WriteString(cmd.OutOrStdout(), catalog.Reference(tools))
		return err
	}
	return cmd
}
