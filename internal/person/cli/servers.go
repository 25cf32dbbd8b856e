package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/ports"
)

func serversCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "servers RUN", Short: "Print an address for each server that a run has started", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var servers []ports.Server
		if err := call(cmd, http.MethodGet, runPath(args[0], "/servers"), nil, &servers); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), servers)
		}
		if len(servers) == 0 {
			say(cmd, "Nothing in the run listens on a port.")
		}
		for _, s := range servers {
			say(cmd, "localhost:%d  %s", s.Port, s.URL)
		}
		return nil
	}
	return cmd
}
