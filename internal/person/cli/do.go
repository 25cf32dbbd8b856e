package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

func doCommands() []*cobra.Command {
	return []*cobra.Command{startCommand(), doCommand(), demoCommand()}
}

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "start", Short: "Start a run for `belay do`, and print its token", Args: cobra.NoArgs,
		Example: "  export BELAY_TOKEN=$(belay start --site example.com)\n  belay do open example.com",
	}
	request := runFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the run's id and token as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		req, err := request("", "do")
		if err != nil {
			return err
		}
		req.Leased = false
		c, err := daemon.Connect(cmd.Context())
		if err != nil {
			return err
		}
		session, err := c.Start(cmd.Context(), req)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), session.Started)
		}
		say(cmd, "%s", session.Token)
		return nil
	}
	return cmd
}

func doCommand() *cobra.Command {
	do := &cobra.Command{
		Use: "do TOOL [ARGUMENTS]", Short: "Call a tool in a run, as its agent",
		Long: "Call a tool in the run that `belay start` began. The reply's first word is its outcome;\n" +
			"the exit code is 0 for ok, verified and changed, and 1 for the rest.\n\n" +
			"A target is a ref (e12), a role and name ('button \"Save\"') or a point of the last screenshot (@412,230).",
		Example: "  belay do open example.com\n  belay do type e3 'tide tables' --submit\n  belay do click 'button \"Save\"' --expect text=Saved",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			_, err := catalog.Find(args[0])
			return err
		},
	}
	token := do.PersistentFlags().String("token", "", "the run's token (default $"+client.TokenVariable+", or the only started run's)")
	asJSON := do.PersistentFlags().Bool("json", false, "print the reply as JSON")
	output := do.PersistentFlags().StringP("output", "o", "", "save the reply's picture as `FILE`")
	for _, t := range catalog.All() {
		verb := &cobra.Command{Use: usage(t), Short: t.Description}
		arguments := toolFlags(verb, t)
		verb.RunE = func(cmd *cobra.Command, positional []string) error {
			args, err := arguments(positional)
			if err != nil {
				return err
			}
			session, err := join(cmp.Or(*token, os.Getenv(client.TokenVariable)))
			if err != nil {
				return err
			}
			reply, err := session.Call(cmd.Context(), tool.Call{Tool: t.Name, Args: args})
			if err != nil {
				reply = tool.ReplyTo(err)
			}
			if *asJSON {
				err = printJSON(cmd.OutOrStdout(), reply)
			} else {
				err = printReply(cmd, reply, *output)
			}
			if err == nil && !reply.Outcome.Worked() {
				return exitCode(1)
			}
			return err
		}
		do.AddCommand(verb)
	}
	return do
}

func join(token string) (*client.Session, error) {
	if token != "" || home.Wrapped() {
		return client.Join(token)
	}
	dirs, err := home.Find()
	if err != nil {
		return nil, err
	}
	files, _ := os.ReadDir(dirs.Tokens()) // no folder, no runs
	if working := slices.DeleteFunc(slices.Clone(files), func(f os.DirEntry) bool { return filepath.Ext(f.Name()) == home.Finished }); len(working) > 0 {
		files = working
	}
	switch len(files) {
	case 0:
		return nil, tool.Fail("no_such_run", "no run is live. Start one with `belay start`.")
	case 1:
		only, err := os.ReadFile(filepath.Join(dirs.Tokens(), files[0].Name()))
		if err != nil {
			return nil, err
		}
		return client.Join(string(only))
	}
	return nil, tool.Fail("ambiguous_run", "%d runs are live. Pass --token, or set %s.", len(files), client.TokenVariable)
}

func printReply(cmd *cobra.Command, reply tool.Reply, output string) error {
	say(cmd, "%s", reply)
	if reply.Image == nil {
		return nil
	}
	if output == "" {
		f, err := os.CreateTemp("", "belay-*."+strings.TrimPrefix(reply.Image.MediaType, "image/"))
		if err != nil {
			return err
		}
		output = f.Name()
		if err := f.Close(); err != nil {
			return err
		}
	}
	if err := os.WriteFile(output, reply.Image.Data, 0o600); err != nil {
		return fmt.Errorf("save the picture: %w", err)
	}
	say(cmd, "Picture: %s", output)
	return nil
}
