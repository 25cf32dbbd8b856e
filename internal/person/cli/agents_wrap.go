package cli

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/wrap"
	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/tool"
)

func wrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wrap [grants] -- COMMAND", Short: "Run a terminal agent itself in a sandbox", Args: cobra.MinimumNArgs(1),
		Long: "Run a program in a sandbox that has your granted folders, the proxy, and `belay mcp` and `belay do` for its own run.\n" +
			"claude, codex and gemini need no flag: they get this folder, their model, a saved home and Belay's tools.\n" +
			"It cannot reach your commands, so answer its approvals in the window or another terminal.",
		Example: "  belay wrap claude\n  belay wrap --site wiki.example --secret wiki codex exec 'Fix the typo on the start page'\n" +
			"  belay wrap --write . --secret key --model-host api.example.com -- my-agent",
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
		spec.Argv = args
		spec.Locate(cmd.Context())
		for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR", "TZ"} {
			if value, ok := os.LookupEnv(name); ok {
				spec.Env = append(spec.Env, name+"="+value)
			}
		}
		if err := usePreset(cmd, &spec, &req.Access); err != nil {
			return err
		}
		req.Access.Sites = append(req.Access.Sites, spec.ModelHosts...)
		return runWrapped(cmd, req, spec)
	}
	return cmd
}

// usePreset applies the program's preset, if it has one. Such an agent works on
// the current folder, unless others are named or that holds the whole home.
func usePreset(cmd *cobra.Command, spec *wrap.Spec, access *tool.Access) error {
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	preset, err := wrap.FindPreset(dirs.Config, filepath.Base(spec.Argv[0]))
	if preset == nil {
		return err
	}
	if spec.Program == "" && runtime.GOOS == "linux" {
		return tool.Fail("no_such_program", "%s is not on your PATH. Install it first.", spec.Argv[0])
	}
	preset.Apply(spec, access)
	if len(access.Read)+len(access.Write) > 0 {
		return nil
	}
	own, _ := os.UserHomeDir() // without one, only the root is too wide
	own, _ = filepath.EvalSymlinks(own)
	if spec.Dir == "" || hostpath.Within(hostpath.Key(own), hostpath.Key(spec.Dir)) {
		cmd.PrintErrf("%s gets no folder, since this one holds your whole home. Start it in a project, or name one with --write.\n", preset.Name)
	} else {
		access.Write = []string{spec.Dir}
	}
	return nil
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
	defer func() {
		var staged files.Changes
		if len(req.Access.Write) > 0 && (c.Do(context.WithoutCancel(ctx), http.MethodGet, runPath(session.ID, "/changes"), nil, &staged) != nil || staged.Risk != "") {
			cmd.PrintErrf("Changes to files are staged. See them with `belay changes %s`, and keep them with `belay apply %[1]s`.\n", session.ID)
		}
	}()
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
