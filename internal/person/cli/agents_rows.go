package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/agent/rows"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

const maxParallel = 1000

type eachOptions struct {
	file, results, encoding string
	resume, restart         bool
	again                   []int
	parallel                int
}

func eachFlags(cmd *cobra.Command) *eachOptions {
	o, f := &eachOptions{}, cmd.Flags()
	f.StringVar(&o.file, "each", "", "run the task once for each row of a CSV `FILE`; the same command goes on where it stopped")
	f.StringVar(&o.results, "results", "", "with --each, write each row's result to a CSV `FILE`")
	f.StringVar(&o.encoding, "encoding", "", "with --each, the `NAME` of the CSV file's encoding, such as windows-1251")
	f.IntVar(&o.parallel, "parallel", 1, "with --each, do up to `N` rows at once, each in a run of its own")
	f.BoolVar(&o.resume, "resume", false, "with --each, fail unless these rows were begun before")
	f.BoolVar(&o.restart, "restart", false, "with --each, forget which rows were done")
	f.IntSliceVar(&o.again, "again", nil, "with --each, run the row on this `LINE` once more, whatever it sent")
	cmd.MarkFlagsMutuallyExclusive("resume", "restart")
	return o
}

func (r *taskRun) each(t *task.Task, vars map[string]string, o *eachOptions) error {
	if o.parallel < 1 || o.parallel > maxParallel {
		return tool.Fail("bad_flag", "--parallel takes a number from 1 to %d.", maxParallel)
	}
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
	r.request.Batch = rand.Text()
	stop, err := r.connect(batch.Access)
	if err != nil {
		return err
	}
	defer stop()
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

func (r *taskRun) work(sheet *rows.Sheet, batch *rows.Batch, journal *rows.Journal, o *eachOptions) error {
	var results []rows.Result
	done, earlier := 0, 0
	runner := rows.Runner{Host: r, Journal: journal, Parallel: o.parallel, Again: o.again, Report: func(result rows.Result) {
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
		slices.SortFunc(results, func(a, b rows.Result) int { return a.Row.Line - b.Row.Line })
		err = errors.Join(err, rows.WriteResults(o.results, sheet, results))
	}
	if err == nil && done < len(sheet.Rows) {
		return exitCode(1)
	}
	return err
}
