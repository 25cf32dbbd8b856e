package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay-host/belay/internal/agent/mcpconfig"
	"github.com/belay-host/belay/policy"
)

func connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect CLIENT", Short: "Add Belay to an MCP client's configuration", Args: cobra.ExactArgs(1),
		Example: "  belay connect claude-code\n  belay connect cursor --site '*.example.com' --read ~/notes",
	}
	for _, c := range mcpconfig.Clients() {
		cmd.ValidArgs = append(cmd.ValidArgs, c.Name)
	}
	cmd.Long = "Add Belay to the configuration of " + strings.Join(cmd.ValidArgs, ", ") + ".\nGrants given here go to every run that the client starts. With none, each first use asks."
	request := runFlags(cmd)
	passed := pflag.NewFlagSet("", pflag.ContinueOnError)
	passed.AddFlagSet(cmd.Flags())
	file := cmd.Flags().String("file", "", "edit this `FILE`, such as a project's .mcp.json")
	entry := cmd.Flags().String("as", "belay", "the `NAME` of the entry")
	show := cmd.Flags().Bool("print", false, "print the entry, and change nothing")
	remove := cmd.Flags().Bool("remove", false, "take the entry out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := mcpconfig.Find(args[0], *file)
		if err != nil {
			return err
		}
		req, err := request("", "mcp")
		if err == nil {
			_, err = policy.Grants(req.Access) // now, since a client hides its servers' errors
		}
		if err != nil {
			return err
		}
		server, err := mcpServer(passed, map[string][]string{"read": req.Access.Read, "write": req.Access.Write, "policy": {req.Access.Policy}})
		switch {
		case err != nil:
			return err
		case *show:
			text, err := c.Edit(nil, *entry, server)
			say(cmd, "%s", strings.TrimSpace(string(text)))
			return err
		case *remove:
			server = nil
		}
		changed, err := c.Write(*entry, server)
		switch {
		case err != nil:
		case changed == nil:
			say(cmd, "%s is that way already.", c.Path)
		case *remove:
			say(cmd, "Took Belay out of %s.", strings.Join(changed, " and "))
		default:
			say(cmd, "Added Belay to %s. Restart %s, and run `belay` to watch and approve.", strings.Join(changed, " and "), c.Name)
		}
		return err
	}
	return cmd
}

// mcpServer returns `belay mcp` with the flags that were set. A client starts
// it in another folder, with another PATH, so resolved has the absolute forms.
func mcpServer(flags *pflag.FlagSet, resolved map[string][]string) (*mcpconfig.Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if link, err := exec.LookPath("belay"); err == nil {
		if target, err := filepath.EvalSymlinks(link); err == nil && target == self {
			self = link // it outlasts an upgrade
		}
	}
	server := &mcpconfig.Server{Command: self, Args: []string{"mcp"}, Env: map[string]string{}}
	flags.VisitAll(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if absolute, ok := resolved[f.Name]; ok {
			values = absolute
		}
		for i := 0; f.Changed && i < len(values); i++ {
			server.Args = append(server.Args, "--"+f.Name+"="+values[i])
		}
	})
	// A client that the desktop starts has not read the shell's profile, and must find the same host.
	for _, name := range []string{"BELAY_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"} {
		if folder := os.Getenv(name); folder != "" && server.Env["BELAY_HOME"] == "" && err == nil {
			server.Env[name], err = filepath.Abs(folder)
		}
	}
	return server, err
}
