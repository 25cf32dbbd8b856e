package rows

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/tool"
)

// maxFailures is how many rows may fail one after another before the rest are
// left alone: by then the fault is not in the rows.
const maxFailures = 3

// Runner works through a batch.
type Runner struct {
	Host     Host
	Journal  *Journal
	Parallel int   // how many rows may run at once; zero is one
	Again    []int // lines of rows to run whatever they sent before
	Observe  task.Observe
	Report   func(Result) // one call at a time

	proven func() // says that a setup has worked

	mu        sync.Mutex // guards unsettled
	unsettled []item     // begun, and perhaps not done
}

// outcome is what a worker hands back with a row.
type outcome struct {
	*worker
	Result
	err error
}

// Run does each row that is not done, and reports every row once: in order, unless
// several run at once. After an error no row starts, and those under way finish.
//
// The first run's setup goes alone, so that a wrong password is tried only once.
func (r *Runner) Run(ctx context.Context, b *Batch) (err error) {
	r.unsettled = slices.DeleteFunc(slices.Clone(b.items), func(it item) bool {
		e, _ := r.Journal.get(it.key)
		return e.Status != started
	})
	proof, outcomes := make(chan struct{}, 1), make(chan outcome)
	r.proven = sync.OnceFunc(func() { proof <- struct{}{} })
	waiting, busy, room, failures := slices.Clone(b.items), map[*worker]item{}, 1, 0
	var free *worker // the one that has just finished a row
	for {
		for err == nil && len(busy) < room {
			it, ok := r.next(&waiting, busy)
			if !ok {
				break
			}
			w := cmp.Or(free, &worker{Runner: r})
			busy[w], free = it, nil
			go func() {
				result, err := w.row(ctx, it)
				outcomes <- outcome{w, result, err}
			}()
		}
		if free != nil { // a run with nothing to do would keep a queued one from its sandbox
			err, free = errors.Join(err, free.end(ctx, err != nil)), nil
		}
		if len(busy) == 0 {
			break
		}
		select {
		case <-proof:
			room = max(1, r.Parallel)
		case o := <-outcomes:
			if o.Status == Done {
				failures = 0
			} else if !o.Earlier {
				failures++
			}
			if err = cmp.Or(err, o.err); err == nil && failures == maxFailures {
				err = tool.Fail("rows_failing", "%d rows failed one after another, so the rest were not run. Fix the cause, and run the same command to go on.", maxFailures)
			}
			o.Row, free = busy[o.worker].Row, o.worker
			delete(busy, free)
			r.Report(o.Result)
		}
	}
	for _, it := range waiting {
		if !r.reportDone(it) {
			r.Report(Result{Row: it.Row, Status: NotRun})
		}
	}
	return err
}

// next takes the first waiting row that may start now, and those before it that are done.
func (r *Runner) next(waiting *[]item, busy map[*worker]item) (item, bool) {
	for i := 0; i < len(*waiting); {
		it, blocked := (*waiting)[i], false
		for _, other := range busy {
			blocked = blocked || clash(it, other)
		}
		if blocked {
			i++
			continue
		}
		copy((*waiting)[1:], (*waiting)[:i]) // the few before it move, not the many after
		if *waiting = (*waiting)[1:]; !r.reportDone(it) {
			return it, true
		}
	}
	return item{}, false
}

// reportDone reports a row if an earlier command did it.
func (r *Runner) reportDone(it item) bool {
	e, _ := r.Journal.get(it.key)
	done := e.Status == Done && !slices.Contains(r.Again, it.Line)
	if done {
		r.Report(Result{Row: it.Row, Status: Done, Earlier: true, Run: e.Run})
	}
	return done
}
