package settings

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// ExciseArgs are the arguments of run.excise.
type ExciseArgs struct {
	Run    string  `json:"run"`
	All    bool    `json:"all,omitempty"`
	Events []int64 `json:"events,omitempty"` // of the run's causes
	Reason string  `json:"reason"`
}

// OnExcise adds something that forgets a live run's outside content: a model's
// history, or a surface. Call it while the host is composed. The run is paused
// while forget runs, and keeps its marks unless every one succeeds.
func (s *Service) OnExcise(forget func(context.Context, event.Excision) error) {
	s.onExcise = append(s.onExcise, forget)
}

func (s *Service) registerExcision() {
	Register(s, Operation{Name: "run.excise", Summary: "Take outside content back out of a run", Args: "run, all or events, reason", NoAgents: true}, s.planExcise)
}

func (s *Service) planExcise(ctx context.Context, who api.Person, args ExciseArgs) (Plan, error) {
	if args.All == (len(args.Events) > 0) {
		return Plan{}, tool.Fail("bad_arguments", "Give either --all or the numbers of the events that brought the content in.")
	}
	if strings.TrimSpace(args.Reason) == "" {
		return Plan{}, tool.Fail("bad_arguments", "An excision needs a reason, which is signed with it. Give --reason.")
	}
	info, err := s.config.Gate.Info(ctx, args.Run)
	if err != nil {
		return Plan{}, err
	}
	planned, err := s.config.Gate.PlanExcision(ctx, info, args.Events)
	sources := strings.Join(planned.Sources, "\n")
	return Plan{
		Summary: "Excise outside content from " + info.ID, Target: info.ID, Before: "outside content from:\n" + sources, After: "excised",
		Apply: func(ctx context.Context, _ string) (Result, error) {
			// Only the built-in agent has a memory that Belay can edit.
			if r, live := s.config.Gate.Run(info.ID); live && info.Door == "model" {
				excision, err := s.exciseLive(ctx, who, r, planned, args.Reason)
				return Result{Value: excision, Note: "The content is out of the agent's history, and the run's surfaces were reset."}, err
			}
			excision, err := s.config.Gate.Excise(ctx, who.Actor(), info.ID, args.Reason, planned.Events, true)
			if info.Door == "task" {
				return Result{Value: excision, Note: "A task's kept values may hold the content, so the run keeps its marks. Run the task again to start without them."}, err
			}
			return Result{Value: excision, Note: "Belay cannot edit this client's memory, so the run keeps its marks. " +
				"The excision takes effect with a new connection: clear the client's conversation, then reconnect it."}, err
		},
	}, err
}

func (s *Service) exciseLive(ctx context.Context, who api.Person, r *gate.Run, planned event.Excision, reason string) (_ event.Excision, err error) {
	if r.Control() == event.Agent {
		if err := r.SetControl(ctx, who.Actor(), event.Paused); err != nil {
			return event.Excision{}, err
		}
		defer func() { err = errors.Join(err, r.SetControl(ctx, who.Actor(), event.Agent)) }()
	}
	for _, forget := range s.onExcise {
		if err := forget(ctx, planned); err != nil {
			return event.Excision{}, fmt.Errorf("the run keeps its marks, because its content could not be cleared: %w", err)
		}
	}
	return s.config.Gate.Excise(ctx, who.Actor(), r.ID(), reason, planned.Events, false)
}
