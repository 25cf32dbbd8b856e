package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/agent/loop"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// jobFlags adds the flags of a task or goal. The function that it returns reads
// them, with the task's file or the goal's words.
func jobFlags(cmd *cobra.Command) func(what string) (hosted.Job, client.StartRequest, error) {
	request := runFlags(cmd)
	var job hosted.Job
	f := cmd.Flags()
	vars := f.StringArray("var", nil, "give a task's variable its value, as `NAME=VALUE`")
	f.StringVar(&job.Model, "model", "", "the model for a goal: anthropic/`NAME`, openai/NAME, ollama/NAME, or any with --model-url")
	f.StringVar(&job.URL, "model-url", "", "the base `URL` of the model's API")
	f.StringVar(&job.Key, "model-key", "", "the secret `NAME` that holds its key (default anthropic or openai)")
	f.StringVar(&job.Actions, "actions", "", "also offer the vendor's own `computer` or browser actions")
	f.StringVar(&job.Expect.Text, "expect", "", "`TEXT` that must be on the screen for the goal to be complete")
	f.IntVar(&job.MaxSteps, "max-steps", 0, fmt.Sprintf("end a goal after `N` steps (default %d)", loop.DefaultSteps))
	f.Int64Var(&job.MaxTokens, "max-tokens", 0, fmt.Sprintf("end a goal after `N` tokens (default %d)", loop.DefaultTokens))
	f.Float64Var(&job.MaxSpend, "max-spend", 0, "end a goal that has cost `AMOUNT`; needs --price")
	f.StringVar(&job.Price, "price", "", "of a million tokens: `INPUT,OUTPUT[,CACHED]`")
	return func(what string) (hosted.Job, client.StartRequest, error) {
		req, err := request("", "task")
		if err != nil {
			return job, req, err
		}
		job.Name, job.Agent, job.Access, job.DryRun = req.Name, req.Agent, req.Access, req.DryRun
		if job.Vars, err = assignments("--var", *vars); err != nil {
			return job, req, err
		}
		_, missing := os.Stat(what)
		named := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(what))) && (missing == nil || !strings.Contains(what, " "))
		switch {
		case job.Model != "" && !named && len(job.Vars) == 0:
			job.Goal = what
		case job.Settings != loop.Settings{} || !job.Expect.IsZero():
			err = tool.Fail("bad_arguments", `a goal takes --model and its limits, and a task file takes --var. Write "GOAL" --model NAME, or TASK.yaml.`)
		case missing != nil && !named:
			err = tool.Fail("bad_arguments", "there is no task file %.80q. If that is a goal, say which model is to do it, with --model.", what)
		default:
			job.File = what
			job.Task, err = readText(what, yamlfile.MaxSize)
		}
		return job, req, err
	}
}

func readText(path string, limit int) (string, error) {
	data, err := yamlfile.ReadFile(path, limit)
	if err != nil {
		return "", err
	}
	text, err := yamlfile.Text(path, data)
	return cmp.Or(text, "\n"), err // an empty file is still a file
}

func assignments(flag string, items []string) (map[string]string, error) {
	values := map[string]string{}
	for _, item := range items {
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			return nil, tool.Fail("bad_flag", "%s %.60q has no value. Write NAME=VALUE.", flag, item)
		}
		values[name] = value
	}
	return values, nil
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: `run (TASK.yaml | "GOAL" --model NAME)`, Short: "Run a task file, or have a model work toward a goal", Args: cobra.ExactArgs(1),
		Example: "  belay run issue.yaml --var title='Broken link'\n  belay run issue.yaml --each issues.csv\n" +
			`  belay run "Find today's high tide" --model anthropic/claude-sonnet-5-5 --site tides.example`,
	}
	read := jobFlags(cmd)
	each := eachFlags(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "accept the grants that the task file asks for")
	check := cmd.Flags().Bool("check", false, "show the task's grants and steps, and run nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, req, err := read(args[0])
		switch {
		case err != nil:
			return err
		case job.Goal != "" && (each.file != "" || *check):
			return tool.Fail("bad_flag", "--each and --check are for a task file. Do the goal once, and make one with `belay export`.")
		case job.Goal != "":
			return runGoal(cmd, job)
		}
		t, err := task.Parse(job.File, []byte(job.Task), task.Tools())
		if err != nil {
			return err
		}
		req.Name = cmp.Or(req.Name, t.Name)
		r := &taskRun{console: newConsole(cmd), request: req, yes: *yes, check: *check}
		if each.file != "" {
			return r.each(t, job.Vars, each)
		}
		if each.resume || each.restart || each.results != "" || each.encoding != "" || len(each.again) > 0 || each.parallel != 1 {
			return tool.Fail("bad_flag", "that flag goes with --each FILE.csv.")
		}
		return r.once(t, job.Vars)
	}
	return cmd
}

func runGoal(cmd *cobra.Command, job hosted.Job) error {
	if _, err := job.Check(); err != nil {
		return err
	}
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	stream, err := c.Stream(cmd.Context(), http.MethodPost, "/api/jobs/attached", job)
	if err != nil {
		return err
	}
	defer stream.Close()
	con, id := newConsole(cmd), ""
	for lines := json.NewDecoder(stream); ; {
		var p hosted.Progress
		switch err := lines.Decode(&p); {
		case cmd.Context().Err() != nil:
			return tool.Fail("interrupted", "the run was stopped.")
		case err != nil:
			return tool.Fail("host_gone", "the host ended during the run. `belay ledger show %s` says how far it got.", id)
		case p.Run != "":
			id = p.Run
			con.line("Run %s", id)
			defer con.watch(c, id)()
		case p.Retry != "":
			con.line("Asking the model again: %s", p.Retry)
		case p.Reply != nil:
			con.step(p.Step, *p.Reply)
		case p.Result != nil:
			return con.result(id, job, *p.Result)
		default:
			con.stream(p.Text)
		}
	}
}

func (con *console) result(id string, job hosted.Job, r event.Result) error {
	if s := r.Spent; s != nil {
		cost := ""
		if job.Price != "" {
			cost = fmt.Sprintf(", cost %.4f", s.Cost)
		}
		con.line("%d steps, %d tokens (%d from the cache)%s", s.Steps, s.Usage.Total(), s.Usage.CacheRead, cost)
	}
	con.staged(id, job.Access)
	switch {
	case r.Worked:
		con.line("Complete: %s", r.Summary)
		return nil
	case r.Reason == "not_verified":
		con.line("%s", r.Summary)
		return tool.Fail(r.Reason, "the model stopped, but nothing that was read back shows the goal reached.")
	}
	return tool.Fail(r.Reason, "%s", r.Summary)
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export RUN", Short: "Print a run as a task file that replays it with no model", Args: cobra.ExactArgs(1),
		Example: "  belay export run_01K… > issue.yaml\n  belay run issue.yaml --var title='Another one'",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var exported hosted.Exported
		if err := call(cmd, http.MethodGet, runPath(args[0], "/task"), nil, &exported); err != nil {
			return err
		}
		say(cmd, "%s", strings.TrimSuffix(exported.Task, "\n"))
		return nil
	}
	return cmd
}
