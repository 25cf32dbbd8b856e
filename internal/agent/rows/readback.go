package rows

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/tool"
)

// notThere are the reasons with which a step says that it looked and did not find.
var notThere = []string{"expectation_failed", "no_such_target", "nothing_to_keep", "exit_status", "http_error", "no_such_file", "not_found"}

// absent runs a row's readback before the row, and reports whether it found
// nothing. Only then does finding something later show that the row was done.
func (r *worker) absent(ctx context.Context, it item) (bool, error) {
	_, steps, readback := it.plan.Split()
	if len(readback.Steps) == 0 {
		return false, nil
	}
	last, failure := readback.Run(ctx, r.do, func(step task.Step, reply tool.Reply) {
		if reply.Approval != "" && r.Observe != nil {
			r.Observe(step, reply)
		}
	})
	absent := failure != nil && slices.Contains(notThere, last.Reason)
	if len(steps.Steps) == 0 || steps.Steps[0].Call.Tool == "open" || !slices.ContainsFunc(readback.Steps, movesWindow) {
		return absent, ctx.Err()
	}
	// The steps start from the window that the setup left.
	if err := r.end(ctx, false); err != nil {
		return false, err
	}
	return absent, r.ready(ctx, it.plan)
}

func movesWindow(s task.Step) bool { return catalog.ActsOnScreen(s.Call.Tool) }

func (r *Runner) unsettle(it item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsettled = append(r.unsettled, it)
}

// clash reports whether one row's readback could find the other's work. Two such
// rows never run at the same time, or neither readback would prove anything.
func clash(a, b item) bool {
	_, _, readback := a.plan.Split()
	return len(readback.Steps) > 0 && (resembles(a, b) || resembles(b, a))
}

// overshadow takes the proof away from each unsettled row whose readback the
// next row could satisfy, as "Bug 10" would that of "Bug 1".
func (r *Runner) overshadow(next item) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, it := range r.unsettled {
		e, _ := r.Journal.get(it.key)
		if it.key != next.key && e.Status != Done && e.Absent && resembles(next, it) {
			e.Absent = false
			if err := r.Journal.put(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// resembles reports whether each value that a's readback uses holds b's.
func resembles(a, b item) bool {
	for _, name := range b.plan.ReadbackVars() {
		if !strings.Contains(strings.ToLower(a.Values[name]), strings.ToLower(b.Values[name])) {
			return false
		}
	}
	return true
}
