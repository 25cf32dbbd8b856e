// Package hosted runs tasks and goals inside the host, so that the window and
// schedules can start them and nobody need stay connected.
//
// It is an agent like any other: it starts a run for a person, holds only that
// run's door, and ends the run with a "result" event that says how it went.
package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/agent/loop"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Job is a task or a goal, with all that it takes to start it.
type Job struct {
	Task string            `json:"task,omitempty" doc:"The text of a task file"`
	File string            `json:"file,omitempty" doc:"Where that text is from; its folders are relative to this"`
	Vars map[string]string `json:"vars,omitempty"`

	Goal   string      `json:"goal,omitempty" doc:"What the built-in agent is to do"`
	Expect tool.Expect `json:"expect,omitzero" required:"false" doc:"What must hold for the goal to be complete"`
	loop.Settings

	Name   string      `json:"name,omitempty"`
	Agent  string      `json:"agent,omitempty" doc:"A saved agent"`
	Access tool.Access `json:"access,omitzero" required:"false" doc:"Added to a task's own grants"`
	DryRun bool        `json:"dry_run,omitempty"`
	Record bool        `json:"record,omitempty" doc:"Record the screen from the first step"`
}

// Progress is one piece of news about a job. One field is set.
type Progress struct {
	Run    string        `json:"run,omitempty"`
	Text   string        `json:"text,omitempty"`  // the model's, as it comes
	Retry  string        `json:"retry,omitempty"` // why its turn starts again
	Step   string        `json:"step,omitempty"`  // with Reply
	Reply  *tool.Reply   `json:"reply,omitempty"`
	Result *event.Result `json:"result,omitempty"`
}

// Service starts jobs.
type Service struct {
	Runs   *run.Manager
	Gate   *gate.Gate
	Ledger *ledger.Ledger
	Redact func(string) string
	// Key returns the named secret's value, if it may be sent to url.
	Key func(ctx context.Context, name, url string) (string, error)
	// Instructions returns a saved agent's.
	Instructions func(ctx context.Context, name string) (string, error)
	// Screen returns what a run's current window shows.
	Screen func(context.Context, *run.Run) (*screen.Screen, error)
	// Record starts recording a run.
	Record func(context.Context, api.Person, *run.Run) error

	loops   run.Slot[*loop.Loop]
	working sync.WaitGroup
}

// Checked is a job that can start.
type Checked struct {
	Name   string      `json:"name"`
	Access tool.Access `json:"access"`
	Grants []string    `json:"grants" doc:"The access in plain words, to show before it starts"`
	Steps  []string    `json:"steps"`

	job    Job
	plan   *task.Plan
	choice loop.Choice
}

// maxGoal is the longest goal, in bytes.
const maxGoal = 100_000

// Check finds whatever is wrong with a job in itself.
func (j Job) Check() (*Checked, error) {
	c := &Checked{job: j, Access: j.Access, Steps: []string{}}
	goal := strings.TrimSpace(j.Goal)
	switch {
	case (j.Task == "") == (goal == ""), len(goal) > maxGoal:
		return nil, tool.Fail("bad_job", "give either a task, or a goal of at most %d bytes.", maxGoal)
	case goal != "":
		var err error
		if c.choice, err = j.Choose(); err != nil {
			return nil, err
		}
		c.Name = fmt.Sprintf("%.80s", strings.Join(strings.Fields(goal), " "))
	default:
		t, err := task.Parse(cmp.Or(j.File, "task"), []byte(j.Task), task.Tools())
		if err == nil {
			c.plan, err = t.Bind(j.Vars)
		}
		if err != nil {
			return nil, err
		}
		if j.File == "" && c.plan.Relative != "" {
			return nil, tool.Fail("bad_job", "a pasted task is in no folder, so %q means nothing in it. Write the whole path, or choose the task's file.", c.plan.Relative)
		}
		c.Name, c.Access = t.Name, task.Merge(c.plan.Access, j.Access)
		for _, step := range c.plan.Steps {
			c.Steps = append(c.Steps, step.String())
		}
	}
	c.Name, c.Grants = cmp.Or(j.Name, c.Name), append([]string{}, task.Describe(c.Access)...)
	return c, nil
}

// work is what a job does in its run.
type work func(ctx context.Context, r *run.Run, tell func(Progress)) event.Result

// Start begins a job for a person. Tell gets its progress, the result last, from
// another goroutine.
func (s *Service) Start(ctx context.Context, who api.Person, c *Checked, tell func(Progress)) (*run.Run, error) {
	do, kind := c.runPlan, "task"
	if c.plan == nil {
		var err error
		if do, err = s.goal(ctx, who, c); err != nil {
			return nil, err
		}
		kind = "model"
	}
	r, err := s.Runs.Start(ctx, run.Options{Wait: time.Second, Spec: gate.Spec{
		Name: c.Name, Door: kind, Person: who.Name, Agent: c.job.Agent, Access: c.Access, DryRun: c.job.DryRun,
	}})
	if err != nil {
		return nil, err
	}
	if c.job.Record {
		if err := s.Record(ctx, who, r); err != nil {
			r.Leave(ctx, "host")
			return nil, err
		}
	}
	s.working.Go(func() {
		tell(Progress{Run: r.ID()})
		result := do(r.Context(), r, tell)
		if err := s.end(context.WithoutCancel(ctx), r, &result); err != nil {
			slog.Error("end run", "run", r.ID(), "error", err)
		}
		tell(Progress{Result: &result})
	})
	return r, nil
}

// Wait returns when every job has ended, which each does with its run.
func (s *Service) Wait() { s.working.Wait() }

// end records a result and ends its run.
func (s *Service) end(ctx context.Context, r *run.Run, result *event.Result) error {
	result.Summary = s.Redact(result.Summary)
	switch result.Status = r.Info().Status; {
	case result.Status != gate.Running && !result.Worked:
		result.Reason, result.Summary = "run_ended", "the run was ended before it was done."
	case result.Status != gate.Running:
	case !result.Worked:
		result.Status = gate.Failed
	case r.Complete():
		result.Status = gate.Complete
	default:
		result.Status = gate.Ended
	}
	return errors.Join(r.Record(ctx, result), r.Gate.End(ctx, "host", result.Status))
}

func (c *Checked) runPlan(ctx context.Context, r *run.Run, tell func(Progress)) event.Result {
	last, err := c.plan.Run(ctx, r.Do, func(step task.Step, reply tool.Reply) { tell(stepped(step.String(), reply)) })
	if err != nil {
		return event.Result{Reason: cmp.Or(last.Reason, string(last.Outcome)), Summary: err.Error()}
	}
	return event.Result{Worked: true, Summary: fmt.Sprintf("%d of %[1]d steps worked.", len(c.plan.Steps))}
}

func stepped(step string, reply tool.Reply) Progress {
	reply.Body, reply.Image = "", nil
	return Progress{Step: step, Reply: &reply}
}
