package cli

import (
	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/client"
	"github.com/belay-host/belay/internal/mcp"
)

func agentCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve a run to an MCP client on standard input and output", Args: cobra.NoArgs}
	request := runFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		req, err := request("", "mcp")
		if err != nil {
			return err
		}
		req.Client = client.Parent()
		c, err := client.Connect(cmd.Context())
		if err != nil {
			return err
		}
		session, err := c.Start(cmd.Context(), req)
		if err != nil {
			return err
		}
		defer session.Close()
		server, err := mcp.New(cmd.Context(), session, Version())
		if err != nil {
			return err
		}
		return server.ServeStream(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return []*cobra.Command{cmd}
}
