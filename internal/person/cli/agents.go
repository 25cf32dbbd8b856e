package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/mcp"
	"github.com/belay-host/belay/internal/agent/mcp/parent"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

func agentCommands() []*cobra.Command {
	return []*cobra.Command{mcpCommand(), runCommand(), wrapCommand(), connectCommand(), exportCommand(), scheduleCommand()}
}

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve a run to an MCP client", Args: cobra.NoArgs,
		Long: "Start a run and serve it over MCP: on standard input and output, or with --http on a loopback port.\nThe run ends with this command.",
	}
	request := runFlags(cmd)
	address := cmd.Flags().String("http", "", "serve streamable HTTP; --http=127.0.0.1:PORT chooses the port")
	cmd.Flags().Lookup("http").NoOptDefVal = "127.0.0.1:0"
	asJSON := cmd.Flags().Bool("json", false, "with --http, print the address and token as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		parent.RestoreEnvironment()
		req, err := request("", "mcp")
		if err != nil {
			return err
		}
		req.Client = parent.ID()
		session, err := mcpSession(cmd, req)
		if err != nil {
			return err
		}
		lasting := &connection{request: req, session: session}
		defer func() { _ = lasting.current().Close() }()
		var run mcp.Run = lasting
		if *address != "" || home.Wrapped() { // these end with their run
			run = session
		}
		server := mcp.New(cmd.Context(), run, Version())
		if *address != "" {
			return serveHTTP(cmd, server, session, *address, *asJSON)
		}
		if err = server.ServeStream(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout()); cmd.Context().Err() != nil {
			return nil // clients end their servers with a signal
		}
		return err
	}
	return cmd
}

// mcpSession starts a run, or inside `belay wrap` joins the one that there is.
func mcpSession(cmd *cobra.Command, req client.StartRequest) (*client.Session, error) {
	if home.Wrapped() {
		var err error
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if f.Name != "http" && f.Name != "json" {
				err = tool.Deny("person_only", "--%s is the person's to give, to `belay wrap`. Ask for more access with the request tool.", f.Name)
			}
		})
		if err != nil {
			return nil, err
		}
		return client.Join(os.Getenv(client.TokenVariable))
	}
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return nil, err
	}
	return c.Start(cmd.Context(), req)
}

func serveHTTP(cmd *cobra.Command, server *mcp.Server, session *client.Session, address string, asJSON bool) error {
	listener, err := mcp.Listen(cmd.Context(), address)
	if err != nil {
		return err
	}
	url := "http://" + listener.Addr().String() + "/mcp"
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), map[string]string{"id": session.ID, "url": url, "token": session.Token})
	} else {
		say(cmd, "Serving %s at %s\nAuthorization: Bearer %s", session.ID, url, session.Token)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	return serveUntil(cmd.Context(), session.Ended(), listener, server.Handler(session.Token))
}

func serveUntil(ctx context.Context, ended <-chan struct{}, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ended:
	case <-ctx.Done():
	}
	return server.Close()
}
