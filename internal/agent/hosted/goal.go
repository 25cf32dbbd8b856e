package hosted

import (
	"context"

	"github.com/belay-host/belay/internal/agent/loop"
	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// goal gathers what the built-in agent needs, before any run is started.
func (s *Service) goal(ctx context.Context, who api.Person, c *Checked) (work, error) {
	if !who.Admin && (c.job.URL != "" || c.choice.Secret != "") {
		return nil, tool.Deny("role_too_low", "only an admin may use a stored key or name a model's address. Use ollama/NAME, or ask one.")
	}
	agent := &loop.Loop{Goal: c.job.Goal, Expect: c.job.Expect, Choice: c.choice}
	program, err := model.FindHelper()
	if err == nil && c.choice.Secret != "" {
		if agent.Choice.Key, err = s.Key(ctx, c.choice.Secret, c.choice.URL); err != nil {
			err = tool.Fail("model_key_unavailable", "%s A model's key is stored with `belay secret set %s --for-host`.", tool.ReplyTo(err).Summary, c.choice.Secret)
		}
	}
	if err == nil && c.job.Agent != "" {
		agent.Instructions, err = s.Instructions(ctx, c.job.Agent)
	}
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, r *run.Run, tell func(Progress)) event.Result {
		outcome, spent, err := s.think(ctx, r, agent, program, tell)
		result := event.Result{Worked: outcome.Complete, Summary: outcome.Summary, Spent: &spent}
		if err != nil {
			reply := tool.ReplyTo(err)
			result.Reason, result.Summary = reply.Reason, reply.Summary
		} else if !outcome.Complete {
			result.Reason = "not_verified"
		}
		return result
	}, nil
}

func (s *Service) think(ctx context.Context, r *run.Run, agent *loop.Loop, program string, tell func(Progress)) (loop.Result, event.Spent, error) {
	choice := agent.Choice
	err := r.Record(ctx, event.Goal{Goal: agent.Goal, Model: choice.Model, URL: choice.URL, KeyName: choice.Secret})
	if err != nil {
		return loop.Result{}, event.Spent{}, err
	}
	helper, err := model.StartHelper(ctx, program)
	if err != nil {
		return loop.Result{}, event.Spent{}, err
	}
	defer helper.Close()
	agent.Door, agent.Model, agent.CacheKey = r, helper, r.ID()
	agent.Focus = func(ctx context.Context) *screen.Node { return s.focus(ctx, r) }
	agent.Answered = func(call tool.Call, reply tool.Reply) { tell(stepped(s.Redact(task.Brief(call)), reply)) }
	agent.Streamed = func(e model.Event) {
		if e.Text+e.Retry != "" {
			tell(Progress{Text: e.Text, Retry: e.Retry})
		}
	}
	agent.Turned = func(turn *model.Turn, spent event.Spent) error {
		return r.Record(ctx, event.Turn{Text: turn.Text, Calls: len(turn.Calls), Stop: string(turn.Stop), Spent: spent})
	}
	if _, err := s.loops.Get(r, func() (*loop.Loop, error) { return agent, nil }); err != nil {
		return loop.Result{}, event.Spent{}, err
	}
	return agent.Run(ctx)
}

func (s *Service) focus(ctx context.Context, r *run.Run) *screen.Node {
	shown, err := s.Screen(ctx, r)
	if err != nil {
		return nil // the keys are then pressed one by one, and meet the same fault
	}
	var innermost *screen.Node
	for n := range shown.Root.All() {
		if n.States.Has(screen.Focused) {
			innermost = n
		}
	}
	return innermost
}

// Excise takes excised content, and all that followed it, out of the history of
// its run's built-in agent. A task has none.
func (s *Service) Excise(e event.Excision) error {
	r, live := s.Runs.Get(e.Run)
	if !live {
		return nil
	}
	if agent, ok := s.loops.Peek(r); ok {
		agent.Excise(e.Since)
	} else if r.Info().Door == "model" {
		return tool.Fail("no_history", "the agent of %s is not the built-in one, or has not begun.", e.Run)
	}
	return nil
}
