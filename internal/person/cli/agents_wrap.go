package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/wrap"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/state/home"
)

func wrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wrap [grants] -- COMMAND", Short: "Run a terminal agent itself in a sandbox", Args: cobra.MinimumNArgs(1),
		Long: "Run a program in a sandbox that has your granted folders, the proxy, and `belay mcp` and `belay do` for its own run.\n" +
			"It cannot reach your commands, so answer its approvals in the window or another terminal.",
		Example: "  belay secret set claude --site api.anthropic.com --env ANTHROPIC_API_KEY\n" +
			"  belay wrap --write . --secret claude --model-host api.anthropic.com -- claude --mcp-config /run/belay/mcp.json",
	}
	request := runFlags(cmd)
	var spec wrap.Spec
	cmd.Flags().StringArrayVar(&spec.ModelHosts, "model-host", nil, "let the program talk to its model at `HOST[:PORT]`")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := request(filepath.Base(args[0]), "wrap")
		if err != nil {
			return err
		}
		req.Access.Sites = append(req.Access.Sites, spec.ModelHosts...)
		spec.Argv, spec.Path = args, filepath.SplitList(os.Getenv("PATH"))
		spec.Dir, spec.Program = realPathOf(os.Getwd()), realPathOf(exec.LookPath(args[0]))
		for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR", "TZ"} {
			if value, ok := os.LookupEnv(name); ok {
				spec.Env = append(spec.Env, name+"="+value)
			}
		}
		return runWrapped(cmd, req, spec)
	}
	return cmd
}

// realPathOf returns the absolute path without links, or "" if there is none.
func realPathOf(path string, err error) string {
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return path
}

func runWrapped(cmd *cobra.Command, req client.StartRequest, spec wrap.Spec) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	c, err := daemon.Connect(ctx)
	if err != nil {
		return err
	}
	session, err := c.Start(ctx, req)
	if err != nil {
		return err
	}
	defer session.Close()
	if len(req.Access.Write) > 0 {
		defer cmd.PrintErrf("Changes to files are staged. See them with `belay changes %s`, and keep them with `belay apply %[1]s`.\n", session.ID)
	}
	terminal := wrap.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	if in, out := int(os.Stdin.Fd()), int(os.Stdout.Fd()); term.IsTerminal(in) && term.IsTerminal(out) {
		before, err := term.MakeRaw(in)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(in, before) }() // the terminal may have gone
		spec.Size = new(sizeOf(out))
		terminal.Sizes = followSize(ctx, out, *spec.Size)
	}
	code, err := terminal.Attach(ctx, dirs.PersonSocket(), session.ID, spec)
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

func sizeOf(terminal int) wrap.Size {
	cols, rows, err := term.GetSize(terminal)
	if err != nil || cols == 0 {
		return wrap.Size{Cols: 80, Rows: 24}
	}
	return wrap.Size{Cols: cols, Rows: rows}
}

// followSize reports each new size of a terminal. It looks, as not every system
// has a signal for that.
func followSize(ctx context.Context, terminal int, size wrap.Size) <-chan wrap.Size {
	sizes := make(chan wrap.Size)
	go func() {
		for tick := time.Tick(glanceEvery); ctx.Err() == nil; <-tick {
			if now := sizeOf(terminal); now != size {
				select {
				case sizes <- now:
					size = now
				case <-ctx.Done():
				}
			}
		}
	}()
	return sizes
}
