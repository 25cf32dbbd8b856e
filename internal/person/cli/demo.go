package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/person/demo"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a scripted agent do a real task, with no account, key or network", Args: cobra.NoArgs,
		Long: "Watch a scripted agent book a hut on a practice site, obey an injected instruction, and use a desktop app.\n" +
			"It opens the window if there is a display. With no display and no terminal, it approves its own booking.",
	}
	yes := cmd.Flags().Bool("yes", false, "approve the practice booking without asking, and open no window")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, con := cmd.Context(), newConsole(cmd)
		windowed := !*yes && desktopapp.HasDisplay()
		c, err := daemon.Connect(ctx)
		if err != nil {
			return err
		}
		var started demo.Started
		if err := c.Do(ctx, http.MethodPost, fmt.Sprint("/api/demo?quick=", !windowed), nil, &started); err != nil {
			return err
		}
		defer func() { _ = c.Do(context.WithoutCancel(ctx), http.MethodPost, runPath(started.ID, "/stop"), nil, nil) }() // if it was interrupted
		if windowed {
			if err := showWindow(cmd, "/runs/"+started.ID); err != nil {
				return err
			}
		}
		if *yes || !windowed && !con.interactive {
			unattended, stop := context.WithCancel(ctx)
			defer stop()
			go approveDemo(unattended, c, con, started.ID)
		} else {
			defer con.watch(c, started.ID)()
		}
		if err := tellDemo(ctx, c, con, started.ID); err != nil {
			return err
		}
		con.line("\nSee every step with `belay ledger show %s`, or in the window with `belay`.\n"+
			"Add Belay to your own agent with `belay connect claude-code` (or cursor, vscode, codex, claude-desktop).", started.ID)
		return nil
	}
	return cmd
}

func tellDemo(ctx context.Context, c *client.Client, con *console, id string) error {
	story, err := c.Stream(ctx, http.MethodGet, "/api/demo/"+id, nil)
	if err != nil {
		return err
	}
	defer story.Close()
	for lines := json.NewDecoder(story); ; {
		var line demo.Line
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return tool.Fail("demo_failed", "the host ended before the demo did. Run `belay demo` again.")
		case err != nil:
			return err
		case line.Failed:
			return tool.Fail("demo_failed", "%s\n`belay doctor` checks what Belay needs.", line.Text)
		case line.Step != "":
			con.line("  %s\n    %s", line.Step, line.Text)
		default:
			con.line("\n%s", line.Text)
		}
	}
}

// approveDemo stands in for the person, in the demo's run alone.
func approveDemo(ctx context.Context, c *client.Client, con *console, id string) {
	for tick := time.Tick(glanceEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for _, a := range waitingIn(ctx, c, id) {
			con.line("\n%s\nNobody is here to ask, so the demo approves it.\n", approvals.Card(a))
			if _, err := c.Approve(ctx, a.ID, event.Answer{}); err != nil {
				con.line("%v", err)
			}
		}
	}
}
