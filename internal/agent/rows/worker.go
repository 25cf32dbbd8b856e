package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/ledger/event"
)

// worker does one row at a time, in a run that it keeps from row to row.
type worker struct {
	*Runner
	run   string // the live run, if any
	do    task.Do
	setup []task.Step // that it has been through
	after int64
}

func (r *worker) end(ctx context.Context, failed bool) error {
	id := r.run
	if r.run = ""; id == "" {
		return nil
	}
	return r.Host.End(context.WithoutCancel(ctx), id, failed)
}

// ready gets a run that has been through the plan's setup.
func (r *worker) ready(ctx context.Context, plan *task.Plan) (err error) {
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
	if _, err = setup.Run(ctx, r.do, r.Observe); err == nil {
		r.proven()
	}
	return err
}

func (r *worker) row(ctx context.Context, it item) (Result, error) {
	if e, tried := r.Journal.get(it.key); tried && !slices.Contains(r.Again, it.Line) {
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
	r.unsettle(it)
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
func (r *worker) judge(ctx context.Context, it item, e entry) (Result, error) {
	result := Result{Status: Failed, Run: e.Run}
	err := r.Host.End(ctx, e.Run, true) // so that it sends no more
	var writes []event.Write
	if err == nil {
		writes, _, err = r.Host.Sent(ctx, e.Run, e.After)
	}
	if err != nil {
		return Result{Status: Unknown, Run: e.Run}, err
	}
	writes = slices.DeleteFunc(writes, func(w event.Write) bool { return w.Fate == event.NotSent })
	if len(writes) == 0 {
		return result, nil
	}
	last := writes[len(writes)-1]
	result.Detail = fmt.Sprintf("It sent %s, so it is not repeated. Check it; --again %d runs it once more.", last.Summary, it.Line)
	if result.Status = Unknown; last.Fate == event.Done {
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
