package capability

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/tool"
)

// errSetupSkipped says that a task may work if it is done from its beginning.
var errSetupSkipped = errors.New("its setup was skipped")

// byTask does a route's steps in the run's own browser or app. Its result is
// what its read and snapshot steps showed.
func (j *job) byTask(ctx context.Context, route *connector.Route, writes []string) (connector.Result, error) {
	plan, err := route.Plan(j.values)
	if err != nil {
		return connector.Result{}, errors.Join(err, tool.ErrNotDelivered)
	}
	m, setup := j.s.memory(j.run), setupKey(plan.Steps[:len(route.Task.Setup)])
	skipped := len(route.Task.Setup) > 0 && m.isSetUp(setup)
	if skipped {
		plan.Steps = plan.Steps[len(route.Task.Setup):]
	}
	var shown []string
	acted := false
	end := j.cover(tool.BrowserSurface, writes)
	last, err := plan.Run(ctx, j.step.Do, func(step task.Step, reply tool.Reply) {
		acted = acted || mayHaveActed(step, reply)
		if reply.Outcome.Worked() && catalog.Shows(step.Call.Tool) && reply.Body != "" {
			shown = append(shown, reply.Body)
		}
	})
	nothingSent := end() && (len(writes) > 0 || !acted)
	m.noteSetUp(setup, err == nil) // after a failure the run may be signed out
	switch {
	case err == nil && j.Writes() && j.Readback == nil && len(writes) > 0 && nothingSent:
		// It may have written by another request that the run allows, so its fate is unknown.
		return connector.Result{}, errors.Join(tool.Fail("task_failed", "its steps worked, but sent none of the writes that it declares."), errAnswered)
	case err == nil && j.Writes():
		return connector.Result{}, nil
	case err == nil:
		return connector.Result{Text: cmp.Or(strings.Join(shown, "\n"), last.Body)}, nil
	}
	refusal := &tool.Refusal{Outcome: last.Outcome, Reason: cmp.Or(last.Reason, "task_failed"), Message: err.Error()}
	if last.Outcome == tool.Unverified {
		refusal.Outcome = tool.Error
	}
	switch {
	case j.Writes() && !nothingSent:
		return connector.Result{}, refusal
	case skipped && refusal.Outcome == tool.Error:
		return connector.Result{}, errors.Join(refusal, tool.ErrNotDelivered, errSetupSkipped)
	}
	return connector.Result{}, errors.Join(refusal, tool.ErrNotDelivered)
}

// mayHaveActed reports whether a step may have delivered input. Where no request
// can be counted, as in an app, that is all there is to go by.
func mayHaveActed(step task.Step, reply tool.Reply) bool {
	return !catalog.Shows(step.Call.Tool) && step.Call.Tool != "open" && step.Call.Tool != "wait" &&
		!slices.Contains([]string{"no_such_target", "ambiguous_target", "covered", "disabled"}, reply.Reason)
}

// setupKey is equal for tasks that are set up alike, such as by one sign-in.
func setupKey(steps []task.Step) string {
	calls := make([]tool.Call, len(steps))
	for i, step := range steps {
		calls[i] = step.Call
	}
	return connector.Plain(calls)
}

func (m *memory) isSetUp(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.setUp[key]
}

func (m *memory) noteSetUp(key string, done bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.setUp[key] = done
}
