// Package rows runs a task once for each row of a CSV file, and can be killed
// at any moment without a write ever being repeated.
//
// Before a row starts, the journal notes its run and the ledger's position. The
// host makes the intent of each write durable before it is sent, so for a row
// that never finished the ledger says what it may have sent. Only a row that
// sent nothing is run again.
package rows

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Status is what became of a row.
type Status string

// The statuses.
const (
	Done        Status = "done"
	Failed      Status = "failed"      // it sent nothing, so the next run tries it again
	Unconfirmed Status = "unconfirmed" // it sent a write, but did not get to its end
	Unknown     Status = "unknown"     // a write of its may or may not have arrived
	NotRun      Status = "not_run"

	started Status = "started"
)

// maxFailures is how many rows may fail one after another before the rest are
// left alone: by then the fault is not in the rows.
const maxFailures = 3

// Result is the outcome of one row.
type Result struct {
	Row     Row
	Status  Status
	Earlier bool // it was done before this command
	Run     string
	Detail  string
}

// Host is where rows run.
type Host interface {
	// Start begins a run.
	Start(ctx context.Context) (id string, do task.Do, err error)
	// End ends a run, if it is still live.
	End(ctx context.Context, id string, failed bool) error
	// Sent returns the run's writes past a ledger entry, and the newest entry.
	Sent(ctx context.Context, id string, after int64) (writes []gate.Write, last int64, err error)
}

// Batch is a task bound to each row of a sheet.
type Batch struct {
	Access tool.Access // what all the rows need
	items  []item
}

type item struct {
	Row
	key  string // the same wherever the row moves in its file
	plan *task.Plan
}

// Bind checks every row before any runs. Vars holds values for all rows.
func Bind(t *task.Task, name string, sheet *Sheet, vars map[string]string) (*Batch, error) {
	for given := range vars {
		if slices.ContainsFunc(sheet.Used, func(column string) bool { return same(column, given) }) {
			return nil, yamlfile.Errorf(name, 0, "has a column for %q, which --var sets too. Keep one.", given)
		}
	}
	b, seen := &Batch{}, map[[sha256.Size]byte]int{}
	var accesses []tool.Access
	for _, row := range sheet.Rows {
		values := maps.Clone(row.Values)
		for _, v := range t.Vars {
			if value, ok := values[v.Name]; ok && value == "" && v.Default == nil {
				return nil, yamlfile.Errorf(name, yamlfile.Line(row.Line), `has no %s. Fill it in, remove the row, or give the variable the default "".`, v.Name)
			}
		}
		maps.Copy(values, vars)
		plan, err := t.Bind(values)
		if err != nil {
			return nil, yamlfile.Errorf(name, yamlfile.Line(row.Line), "%s", tool.ReplyTo(err).Summary)
		}
		data, _ := json.Marshal(row.Values) // strings always marshal
		sum := sha256.Sum256(data)
		seen[sum]++
		b.items, accesses = append(b.items, item{row, fmt.Sprintf("%x.%d", sum[:16], seen[sum]), plan}), append(accesses, plan.Access)
	}
	b.Access = task.Merge(accesses...)
	return b, nil
}

// Runner works through a batch.
type Runner struct {
	Host    Host
	Journal *Journal
	Again   []int // lines of rows to run whatever they sent before
	Observe task.Observe
	Report  func(Result)

	run   string // the live run, if any
	do    task.Do
	setup []task.Step // that it has been through
	after int64

	unsettled []item // begun, and perhaps not done
}

// Run does each row that is not done, and reports every row once, in order.
func (r *Runner) Run(ctx context.Context, b *Batch) (err error) {
	failures := 0
	r.unsettled = slices.DeleteFunc(slices.Clone(b.items), func(it item) bool { return r.Journal.entries[it.key].Status != started })
	for _, it := range b.items {
		result := Result{Status: NotRun}
		if r.Journal.entries[it.key].Status == Done && !slices.Contains(r.Again, it.Line) {
			result = Result{Status: Done, Earlier: true, Run: r.Journal.entries[it.key].Run}
		} else if err == nil {
			if result, err = r.row(ctx, it); result.Status == Done {
				failures = 0
			} else if !result.Earlier {
				failures++
			}
		}
		if err == nil && failures == maxFailures {
			err = tool.Fail("rows_failing", "%d rows failed one after another, so the rest were not run. Fix the cause, and run the same command to go on.", maxFailures)
		}
		result.Row = it.Row
		r.Report(result)
	}
	return errors.Join(err, r.end(ctx, err != nil))
}

func (r *Runner) end(ctx context.Context, failed bool) error {
	id := r.run
	if r.run = ""; id == "" {
		return nil
	}
	return r.Host.End(context.WithoutCancel(ctx), id, failed)
}

// ready gets a run that has been through the plan's setup.
func (r *Runner) ready(ctx context.Context, plan *task.Plan) (err error) {
	setup, _, _ := plan.Split()
	sameCall := func(a, b task.Step) bool { return fmt.Sprint(a.Call) == fmt.Sprint(b.Call) }
	if r.run != "" && slices.EqualFunc(r.setup, setup.Steps, sameCall) {
		return nil
	}
	if err := r.end(ctx, false); err != nil {
		return err
	}
	if r.run, r.do, err = r.Host.Start(ctx); err != nil {
		return err
	}
	r.setup, r.after = setup.Steps, 0
	_, err = setup.Run(ctx, r.do, r.Observe)
	return err
}

func (r *Runner) row(ctx context.Context, it item) (Result, error) {
	if e, tried := r.Journal.entries[it.key]; tried && !slices.Contains(r.Again, it.Line) {
		result, err := r.judge(ctx, it, e)
		if result.Earlier = true; err != nil || result.Status != Failed {
			return result, err
		}
	}
	absent, err := false, r.ready(ctx, it.plan)
	if err == nil {
		absent, err = r.absent(ctx, it)
	}
	if err == nil {
		err = r.overshadow(it)
	}
	if err == nil {
		_, r.after, err = r.Host.Sent(ctx, r.run, r.after)
	}
	e := entry{Row: it.key, Status: started, Run: r.run, After: r.after, Absent: absent}
	if err == nil {
		err = r.Journal.put(e)
	}
	if err != nil {
		return Result{Status: NotRun}, err
	}
	_, steps, _ := it.plan.Split()
	last, failure := steps.Run(ctx, r.do, r.Observe)
	if failure == nil {
		e.Status = Done
		return Result{Status: Done, Run: e.Run}, r.Journal.put(e)
	}
	r.unsettled = append(r.unsettled, it)
	// The next row gets a new run: this one's windows are in no known state.
	if err := errors.Join(ctx.Err(), r.end(ctx, true)); err != nil || last.Reason == "run_ended" {
		return Result{Status: Unconfirmed, Run: e.Run, Detail: "it was interrupted. The same command settles it and goes on."}, errors.Join(failure, err)
	}
	result, err := r.judge(ctx, it, e)
	if result.Status != Done {
		result.Detail = failure.Error() + " " + result.Detail
	}
	return result, err
}

// judge says what became of a row that did not get to its end.
func (r *Runner) judge(ctx context.Context, it item, e entry) (Result, error) {
	result := Result{Status: Failed, Run: e.Run}
	err := r.Host.End(ctx, e.Run, true) // so that it sends no more
	var writes []gate.Write
	if err == nil {
		writes, _, err = r.Host.Sent(ctx, e.Run, e.After)
	}
	if err != nil {
		return Result{Status: Unknown, Run: e.Run}, err
	}
	writes = slices.DeleteFunc(writes, func(w gate.Write) bool { return w.Fate == gate.NotSent })
	if len(writes) == 0 {
		return result, nil
	}
	last := writes[len(writes)-1]
	result.Detail = fmt.Sprintf("It sent %s, so it is not repeated. Check it; --again %d runs it once more.", last.Summary, it.Line)
	if result.Status = Unknown; last.Fate == gate.Done {
		result.Status = Unconfirmed
	} else if len(writes) == 1 {
		result.Detail += fmt.Sprintf(" So does the same command after `belay writes settle %s not_sent`.", last.ID)
	}
	_, _, readback := it.plan.Split()
	if len(readback.Steps) == 0 {
		return result, nil
	}
	if !e.Absent {
		result.Detail += " Its readback cannot tell: something other than this row may satisfy it."
		return result, nil
	}
	if err := r.ready(ctx, it.plan); err != nil {
		return result, err
	}
	// A readback that finds nothing is no proof: the service may still be at work.
	if _, failure := readback.Run(ctx, r.do, r.Observe); failure != nil {
		return result, nil
	}
	e.Status = Done
	return Result{Status: Done, Run: e.Run, Detail: "found by its readback"}, r.Journal.put(e)
}
