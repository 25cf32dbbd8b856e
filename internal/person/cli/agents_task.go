package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// taskRun drives a task from the terminal. It is the [rows.Host] of --each.
type taskRun struct {
	*console
	request    client.StartRequest
	yes, check bool

	client *client.Client
	live   sync.Map // the session of each run that it has started and not ended, by id
}

// connect has the file's grants accepted, reaches the host, and shows the cards
// of its runs until stop is called.
func (r *taskRun) connect(access tool.Access) (stop func(), err error) {
	if err := r.accept(r.request.Name, access, r.yes); err != nil {
		return nil, err
	}
	r.request.Access = task.Merge(access, r.request.Access)
	if r.client, err = daemon.Connect(r.cmd.Context()); err != nil {
		return nil, err
	}
	return r.watchRuns(r.client, func(id string) bool { _, ok := r.live.Load(id); return ok }), nil
}

// Start begins a run. Someone at the terminal has as long as an approval lasts;
// with nobody there, a step gives up after --wait.
func (r *taskRun) Start(ctx context.Context) (string, task.Do, error) {
	session, err := r.client.Start(ctx, r.request)
	if err != nil {
		return "", nil, err
	}
	r.line("Run %s", session.ID)
	r.live.Store(session.ID, session)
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
	err := r.client.Do(ctx, http.MethodPost, runPath(id, "/result"), hosted.Ending{Worked: !failed}, nil)
	if session, ours := r.live.LoadAndDelete(id); ours {
		_ = session.(*client.Session).Close() // the host ends what its client has left
		r.staged(id, r.request.Access)
	}
	return err
}

// Sent returns a run's writes past a ledger entry.
func (r *taskRun) Sent(ctx context.Context, id string, after int64) ([]event.Write, int64, error) {
	var sent hosted.Sent
	err := r.client.Do(ctx, http.MethodGet, runPath(id, fmt.Sprint("/sent?after=", after)), nil, &sent)
	return sent.Writes, sent.Last, err
}

// observe prints a step, and what it read or why it failed.
func (r *taskRun) observe(step task.Step, reply tool.Reply) {
	r.step(step.String(), reply)
	reads := catalog.Shows(step.Call.Tool) || slices.Contains([]string{"shell", "call", "evaluate"}, step.Call.Tool)
	if reply.Body != "" && reply.Approval == "" && (reads || !reply.Outcome.Worked()) {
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
	stop, err := r.connect(plan.Access)
	if err != nil {
		return err
	}
	defer stop()
	ctx := r.cmd.Context()
	id, do, err := r.Start(ctx)
	if err != nil {
		return err
	}
	_, failure := plan.Run(ctx, do, r.observe)
	err = r.End(context.WithoutCancel(ctx), id, failure != nil)
	if failure != nil {
		return failure
	}
	r.line("Done: %d of %[1]d steps worked.", len(plan.Steps))
	return err
}
