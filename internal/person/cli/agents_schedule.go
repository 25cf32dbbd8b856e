package cli

import (
	"cmp"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/agent/schedule"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func scheduleCommand() *cobra.Command {
	list := listing[schedule.Status]{
		use: "list", short: "List schedules", path: "/api/schedules",
		empty: "No schedules. Add one with `belay schedule add`.", header: "NAME\tCRON\tAS\tNEXT\tLAST",
		row: func(s schedule.Status) []string {
			next, last := s.Next.Format("Mon "+time.DateOnly+" 15:04 MST"), "never"
			if s.Paused {
				next = "paused"
			}
			if len(s.History) > 0 {
				f := s.History[0]
				last = strings.Join(strings.Fields(f.Time.Local().Format(time.DateTime)+" "+f.Outcome+" "+f.Reason+" "+f.Run), " ")
				if s.Failing && f.Outcome != "failed" {
					last += " (the last run failed)"
				}
			}
			return []string{s.Name, s.Cron, s.Person, next, last}
		},
	}
	cmd := list.command()
	cmd.Use, cmd.Short = "schedule", "Run a task or goal on a cron line"
	cmd.AddCommand(list.command(), scheduleAddCommand(), &cobra.Command{
		Use: "run NAME", Short: "Fire a schedule now", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var f event.Firing
			if err := call(cmd, http.MethodPost, "/api/schedules/"+url.PathEscape(args[0])+"/run", nil, &f); err != nil {
				return err
			}
			if f.Run == "" {
				return tool.Fail(f.Reason, "%s", f.Detail)
			}
			say(cmd, "Started %s.", f.Run)
			return nil
		},
	})
	for verb, short := range map[string]string{"remove": "Remove a schedule", "pause": "Stop a schedule from firing", "resume": "Let a paused schedule fire again"} {
		cmd.AddCommand(&cobra.Command{
			Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return change(cmd, "schedule."+verb, settings.Named{Name: args[0]})
			},
		})
	}
	return cmd
}

func scheduleAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: `add NAME CRON (TASK.yaml | "GOAL" --model NAME)`, Short: "Add or replace a schedule, which runs as you", Args: cobra.ExactArgs(3),
		Long:    "Add or replace a schedule, which runs as you. It keeps a copy of the task: after editing the file, add it again.",
		Example: "  belay schedule add standup '30 9 * * mon-fri' standup.yaml --zone Europe/Berlin",
	}
	read := jobFlags(cmd)
	zone := cmd.Flags().String("zone", "", "the time `ZONE` of the cron line (default: this machine's)")
	yes := cmd.Flags().BoolP("yes", "y", false, "accept the grants that the task file asks for")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, _, err := read(args[2])
		if err != nil {
			return err
		}
		checked, err := job.Check()
		if err == nil && job.Task != "" {
			job.File, err = filepath.Abs(job.File)
			err = cmp.Or(err, newConsole(cmd).accept(checked.Name, checked.Access, *yes))
		}
		if err != nil {
			return err
		}
		return change(cmd, "schedule.add", schedule.Spec{Name: args[0], Cron: args[1], Zone: *zone, Job: job})
	}
	return cmd
}
