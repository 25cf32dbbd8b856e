// Package cli is the `belay` command. But for `host`, each command is a thin
// client of the host, which it starts if need be.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/host"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/tool"
)

// version is set by the linker in a release build.
var version string

// Version returns the version of this build.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}

// exitCode is an error that has been reported already, and only ends the program.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Main runs the command line and returns its exit code.
func Main() int {
	cobra.MousetrapHelpText = "" // or Windows' Start menu could not start it
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt kills
	err := Root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "belay:", inert.Text(err.Error()))
	if errors.Is(err, host.ErrRunning) {
		return daemon.ExitBusy
	}
	return 1
}

// Root returns the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:               "belay",
		Short:             "Let any AI agent use a computer while you hold the rope",
		Long:              "Belay lets any AI agent use a browser, desktop apps, files, a shell and APIs, in a sandbox,\nwhile you watch, approve and take over. With no command, it opens its window.",
		Version:           Version(),
		RunE:              openWindow,
		PersistentPreRunE: offerEngine,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return tool.Fail("bad_flag", "%v. See `%s --help`.", err, cmd.CommandPath())
	})
	group := func(id, title string, commands ...[]*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, list := range commands {
			for _, cmd := range list {
				cmd.GroupID = id
				root.AddCommand(cmd)
			}
		}
	}
	group("start", "Start a run:", agentCommands(), doCommands())
	group("steer", "Watch and decide:", runCommands(), authorityCommands(), fileCommands(), windowCommands())
	group("setup", "Set up:", secretCommands(), profileCommands(), appCommands(), capabilityCommands(), hostCommands())
	return root
}

func hostCommands() []*cobra.Command {
	return []*cobra.Command{
		notifyCommand(),
		toolsCommand(),
		engineCommand(),
		doctorCommand(),
		{
			Use: "host", Short: "Run the host in the foreground", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				dirs, err := home.Find()
				if err != nil {
					return err
				}
				desktopapp.JoinSession(cmd.Context())
				return host.Serve(cmd.Context(), dirs, Version(), cmd.ErrOrStderr())
			},
		},
		{
			Use: "quit", Short: "End every run, and the host", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return daemon.Quit(cmd.Context()) },
		},
	}
}
