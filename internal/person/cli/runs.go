package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func runCommands() []*cobra.Command {
	return []*cobra.Command{
		runsCommand(),
		controlCommand("pause", "Pause a run before its next action"),
		controlCommand("takeover", "Take control of a run; its agent can neither act nor see"),
		controlCommand("resume", "Return a run to its agent"),
		stopCommand(),
	}
}

func runsCommand() *cobra.Command {
	var unapplied map[string]int
	var ended []string
	list := &listing[run.Status]{
		use: "runs", short: "List runs, newest first",
		empty: "No runs yet. Try `belay demo`.", header: "RUN\tSTARTED\tSTATUS\tPROJECT\tDOOR\tNAME",
		row: func(r run.Status) []string {
			status := standing(r)
			if r.Status != gate.Running {
				ended = append(ended, r.ID)
			}
			if r.DryRun {
				status += ", dry run"
			}
			if n := unapplied[r.ID]; n > 0 {
				status += fmt.Sprintf(", %d unapplied", n)
			}
			return []string{r.ID, r.Started.Local().Format(time.DateTime), status, r.Project, r.Door, r.Name}
		},
	}
	cmd := list.command()
	last := cmd.Flags().IntP("last", "n", 50, "how many ended runs, or 0 for all; --json gives all unless told")
	before := cmd.Flags().String("before", "", "only the runs that began before this one")
	find := cmd.Flags().String("find", "", "only the ended runs with this in their name, project, status or sites")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("json") && !cmd.Flags().Changed("last") {
			*last = 0
		}
		if *before+*find != "" {
			list.empty = "No such runs."
		}
		list.path = "/api/runs?" + url.Values{"limit": {strconv.Itoa(*last)}, "before": {*before}, "find": {*find}}.Encode()
		cmd.RunE = list.run
		return call(cmd, http.MethodGet, "/api/files/unapplied", nil, &unapplied)
	}
	cmd.PostRun = func(cmd *cobra.Command, _ []string) {
		if *last > 0 && len(ended) == *last {
			say(cmd, "For earlier runs, add --before %s", ended[len(ended)-1])
		}
	}
	return cmd
}

// standing says in a word or two where a run stands.
func standing(r run.Status) string {
	switch {
	case r.Status != gate.Running:
		return r.Status
	case r.Control == event.TakenOver:
		return "taken over"
	case r.Control == event.Paused:
		return "paused"
	case r.Waiting > 0:
		return fmt.Sprintf("needs you (%d)", r.Waiting)
	}
	return r.Status
}

// runPath returns the route of a run, with rest added.
func runPath(id, rest string) string { return "/api/runs/" + url.PathEscape(id) + rest }

// steerLimit is how long a host may take to hold a run back.
const steerLimit = 15 * time.Second

// steer is call for what must not hang, since the agent goes on meanwhile.
func steer(cmd *cobra.Command, path string, out any) error {
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), steerLimit)
	defer cancel()
	if err = c.Do(ctx, http.MethodPost, path, nil, out); errors.Is(err, context.DeadlineExceeded) {
		return tool.Fail("host_failed", "the host does not answer, so the run may go on. `belay quit` ends the host and every run.")
	}
	return err
}

func controlCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " RUN", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var status run.Status
			if err := steer(cmd, runPath(args[0], "/"+verb), &status); err != nil {
				return err
			}
			say(cmd, "%s: %s", status.ID, standing(status))
			return nil
		},
	}
}

func stopCommand() *cobra.Command {
	cmd := controlCommand("stop", "Stop a run; its staged changes are kept")
	all := cmd.Flags().Bool("all", false, "stop every run")
	one := cmd.RunE
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) == 1) {
			return tool.Fail("bad_arguments", "name one run, or pass --all.")
		}
		if !*all {
			return one(cmd, args)
		}
		var stopped []string
		if err := steer(cmd, "/api/stop", &stopped); err != nil {
			return err
		}
		say(cmd, "Stopped %d: %s", len(stopped), strings.Join(stopped, " "))
		return nil
	}
	return cmd
}
