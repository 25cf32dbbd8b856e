package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/agent/rows"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// taskRun drives a task from the terminal. It is the [rows.Host] of --each.
type taskRun struct {
	*console
	request    client.StartRequest
	yes, check bool

	client  *client.Client
	release func() // lets go of the live run
}

// connect has the file's grants accepted, and reaches the host.
func (r *taskRun) connect(access tool.Access) (err error) {
	if err := r.accept(r.request.Name, access, r.yes); err != nil {
		return err
	}
	r.request.Access = task.Merge(access, r.request.Access)
	r.client, err = daemon.Connect(r.cmd.Context())
	return err
}

// Start begins a run. Someone at the terminal has as long as an approval lasts;
// with nobody there, a step gives up after --wait.
func (r *taskRun) Start(ctx context.Context) (string, task.Do, error) {
	session, err := r.client.Start(ctx, r.request)
	if err != nil {
		return "", nil, err
	}
	r.line("Run %s", session.ID)
	stop := r.watch(r.client, session.ID)
	r.release = func() { stop(); _ = session.Close() } // the host ends what its client has left
	patient := r.interactive && !r.cmd.Flags().Changed("wait")
	return session.ID, func(ctx context.Context, call tool.Call) tool.Reply {
		reply, err := session.Call(ctx, call)
		if err != nil {
			return tool.ReplyTo(err)
		}
		if reply.Outcome == tool.Pending && !patient {
			asked, _, _ := strings.Cut(reply.Summary, " is waiting")
			reply.Approval, reply.Summary = "", fmt.Sprintf("nobody approved %s in %s. Add it to the task's grants, or pass a longer --wait.", asked, r.request.Wait)
		}
		return reply
	}, nil
}

// End ends a run, which may be an earlier command's.
func (r *taskRun) End(ctx context.Context, id string, failed bool) error {
	return r.client.Do(ctx, http.MethodPost, runPath(id, "/result"), hosted.Ending{Worked: !failed}, nil)
}

// Sent returns a run's writes past a ledger entry.
func (r *taskRun) Sent(ctx context.Context, id string, after int64) ([]gate.Write, int64, error) {
	var sent hosted.Sent
	err := r.client.Do(ctx, http.MethodGet, runPath(id, fmt.Sprint("/sent?after=", after)), nil, &sent)
	return sent.Writes, sent.Last, err
}

// observe prints a step, and what it read or why it failed.
func (r *taskRun) observe(step task.Step, reply tool.Reply) {
	r.step(step.String(), reply)
	reads := map[string]bool{"read": true, "snapshot": true, "shell": true, "call": true, "evaluate": true, "file_read": true, "file_list": true}
	if reply.Body != "" && reply.Approval == "" && (reads[step.Call.Tool] || !reply.Outcome.Worked()) {
		r.line("    %s", strings.ReplaceAll(strings.TrimSpace(reply.Body), "\n", "\n    "))
	}
}

func (r *taskRun) once(t *task.Task, vars map[string]string) error {
	plan, err := t.Bind(vars)
	if err != nil {
		return err
	}
	if r.check {
		for i, step := range plan.Steps {
			r.line("%d. %s", i+1, step)
		}
		return r.accept(r.request.Name, plan.Access, true)
	}
	if err := r.connect(plan.Access); err != nil {
		return err
	}
	ctx := r.cmd.Context()
	id, do, err := r.Start(ctx)
	if err != nil {
		return err
	}
	defer r.release()
	_, failure := plan.Run(ctx, do, r.observe)
	err = r.End(context.WithoutCancel(ctx), id, failure != nil)
	r.staged(id, r.request.Access)
	if failure != nil {
		return failure
	}
	r.line("Done: %d of %[1]d steps worked.", len(plan.Steps))
	return err
}

type eachOptions struct {
	file, results, encoding string
	resume, restart         bool
	again                   []int
}

func eachFlags(cmd *cobra.Command) *eachOptions {
	o, f := &eachOptions{}, cmd.Flags()
	f.StringVar(&o.file, "each", "", "run the task once for each row of a CSV `FILE`; the same command goes on where it stopped")
	f.StringVar(&o.results, "results", "", "with --each, write each row's result to a CSV `FILE`")
	f.StringVar(&o.encoding, "encoding", "", "with --each, the `NAME` of the CSV file's encoding, such as windows-1251")
	f.BoolVar(&o.resume, "resume", false, "with --each, fail unless these rows were begun before")
	f.BoolVar(&o.restart, "restart", false, "with --each, forget which rows were done")
	f.IntSliceVar(&o.again, "again", nil, "with --each, run the row on this `LINE` once more, whatever it sent")
	cmd.MarkFlagsMutuallyExclusive("resume", "restart")
	return o
}

func (r *taskRun) each(t *task.Task, vars map[string]string, o *eachOptions) error {
	data, err := yamlfile.ReadFile(o.file, rows.MaxSize)
	if err != nil {
		return err
	}
	if o.results != "" {
		if err := rows.CheckResults(o.results, o.file, t.File); err != nil {
			return err
		}
	}
	sheet, err := rows.Parse(o.file, data, o.encoding, t.VarNames())
	if err != nil {
		return err
	}
	batch, err := rows.Bind(t, o.file, sheet, vars)
	if err != nil {
		return err
	}
	r.line("%d rows set %s.", len(sheet.Rows), strings.Join(sheet.Used, ", "))
	if sheet.Guess != "" {
		r.line("The file is not UTF-8, and is read as %s. If letters look wrong, state its encoding with --encoding.", sheet.Guess)
	}
	if fixed := slices.DeleteFunc(t.VarNames(), func(name string) bool { return slices.Contains(sheet.Used, name) }); len(fixed) > 0 {
		r.line("These variables have no column, and are the same in every row: %s.", strings.Join(fixed, ", "))
	}
	if len(sheet.Ignored) > 0 {
		r.line("These columns are not used: %s.", strings.Join(sheet.Ignored, ", "))
	}
	if r.check {
		for _, row := range sheet.Rows {
			r.line("%s", describeRow(sheet, row))
		}
		return r.accept(r.request.Name, batch.Access, true)
	}
	if err := r.connect(batch.Access); err != nil {
		return err
	}
	journal, err := r.journal(t.File, vars, batch, o)
	if err != nil {
		return err
	}
	defer journal.Close()
	return r.work(sheet, batch, journal, o)
}

// journal opens the record of this task with this file and these values.
func (r *taskRun) journal(file string, vars map[string]string, batch *rows.Batch, o *eachOptions) (*rows.Journal, error) {
	paths, err := absolute([]string{file, o.file})
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			paths[i] = resolved
		}
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %t", paths, vars, r.request.DryRun))
	dirs, err := home.Find()
	if err != nil {
		return nil, err
	}
	journal, err := rows.OpenJournal(filepath.Join(dirs.State, "rows", fmt.Sprintf("%x.jsonl", key[:12])))
	if err != nil {
		return nil, err
	}
	journal.Task = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %t", paths[0], vars, r.request.DryRun)))
	switch begun := journal.BegunElsewhere(batch); {
	case o.restart || r.request.DryRun:
		err = journal.Reset()
	case !journal.Empty():
	case begun > 0 && o.resume:
		err = journal.Adopt(batch)
	case begun > 0:
		err = tool.Fail("rows_begun", "this task has already begun %d of these rows, from another file. Pass --resume to go on from there, or --restart to run them again.", begun)
	case o.resume:
		err = tool.Fail("nothing_to_resume", "no row of %s was begun with this task and these --var values. Leave out --resume to start.", o.file)
	}
	if err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	return journal, nil
}

func describeRow(sheet *rows.Sheet, row rows.Row) string {
	var values []string
	for _, name := range sheet.Used {
		values = append(values, fmt.Sprintf("%s=%.60q", name, row.Values[name]))
	}
	return strings.Join(values, " ")
}

// rowHost lets go of each run as it ends.
type rowHost struct {
	*taskRun
	live string
}

func (h *rowHost) Start(ctx context.Context) (id string, do task.Do, err error) {
	h.live, do, err = h.taskRun.Start(ctx)
	return h.live, do, err
}

func (h *rowHost) End(ctx context.Context, id string, failed bool) error {
	err := h.taskRun.End(ctx, id, failed)
	if id == h.live {
		h.live = ""
		h.release()
		h.staged(id, h.request.Access)
	}
	return err
}

func (r *taskRun) work(sheet *rows.Sheet, batch *rows.Batch, journal *rows.Journal, o *eachOptions) error {
	var results []rows.Result
	done, earlier := 0, 0
	runner := rows.Runner{Host: &rowHost{taskRun: r}, Journal: journal, Again: o.again, Report: func(result rows.Result) {
		if results = append(results, result); result.Status == rows.Done {
			done++
		}
		if result.Status == rows.Done && result.Earlier {
			earlier++
		}
		if result.Detail != "" || !result.Earlier && result.Status != rows.NotRun {
			what := strings.TrimSpace(describeRow(sheet, result.Row) + " " + inert.Line(result.Detail))
			r.line("[%d/%d] line %d %s: %s", len(results), len(sheet.Rows), result.Row.Line, result.Status, what)
		}
	}}
	runner.Observe = func(step task.Step, reply tool.Reply) {
		if !reply.Outcome.Worked() {
			r.observe(step, reply)
		}
	}
	err := runner.Run(r.cmd.Context(), batch)
	r.line("%d of %d rows are done, %d of them from before.", done, len(sheet.Rows), earlier)
	if earlier == len(sheet.Rows) {
		r.line("To do them all again, pass --restart.")
	}
	if o.results != "" {
		err = errors.Join(err, rows.WriteResults(o.results, sheet, results))
	}
	if err == nil && done < len(sheet.Rows) {
		return exitCode(1)
	}
	return err
}
