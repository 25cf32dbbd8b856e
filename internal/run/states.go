package run

import (
	"context"
	"slices"

	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

// straight is the way through the machine when nothing intervenes.
var straight = []ladder.State{ladder.Scoped, ladder.Captured, ladder.Planned, ladder.Acted}

// To moves the step's state machine on. States on the straight way there are
// passed through, and one on it that is already behind is no move, so a handler
// names only the moments that it knows. What it leaves out, its reply implies.
func (s *Step) To(ctx context.Context, to ladder.State, why string) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	return s.move(ctx, to, why)
}

func (s *Step) move(ctx context.Context, to ladder.State, why string) error {
	for {
		at := s.machine.State()
		here, there := slices.Index(straight, at), slices.Index(straight, to)
		if at == to || at == ladder.Stopped || there >= 0 && here >= there {
			return nil
		}
		next, reason := toward(at, to), ""
		if next == to {
			reason = why
		}
		if err := s.machine.To(ctx, next, reason); err != nil {
			return err
		}
		s.Run.entered(next)
	}
}

// toward returns the next state on the way from at to goal.
func toward(at, goal ladder.State) ladder.State {
	switch {
	case goal == ladder.Stopped:
		return goal
	case at == ladder.Scoped, at == ladder.Takeover:
		return ladder.Captured
	case at == ladder.Verified && goal == ladder.Complete, at == ladder.Approval && goal == ladder.Acted:
		return goal
	case at == ladder.Planned && (goal == ladder.Approval || goal == ladder.Takeover):
		return goal
	case at == ladder.Planned:
		return ladder.Acted
	case at == ladder.Acted && goal == ladder.Complete:
		return ladder.Verified
	case at == ladder.Acted:
		return goal
	}
	return ladder.Planned
}

// asking moves a step that is under way to Approval.
func (s *Step) asking(ctx context.Context, held bool, why string) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	if at := s.machine.State(); at == ladder.Approval || at == ladder.Takeover {
		return nil
	}
	from := ladder.Planned
	if held {
		from = ladder.Acted
	}
	if err := s.move(ctx, from, ""); err != nil {
		return err
	}
	s.resume = s.machine.State()
	return s.move(ctx, ladder.Approval, why)
}

// answered moves a step on from Approval.
func (s *Step) answered(ctx context.Context, approved bool, why string) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	if s.machine.State() != ladder.Approval {
		return nil
	}
	if approved {
		return s.move(ctx, s.resume, why)
	}
	return s.move(ctx, ladder.Stopped, why)
}

// conclude takes the machine to the state that the reply implies.
func (s *Step) conclude(ctx context.Context, reply tool.Reply) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	switch s.machine.State() {
	case ladder.Scoped, ladder.Verified, ladder.Escalate, ladder.Complete, ladder.Stopped:
		return nil
	}
	switch {
	case reply.Outcome.Worked():
		return s.move(ctx, ladder.Verified, string(reply.Outcome))
	case reply.Outcome == tool.Unverified:
		return s.move(ctx, ladder.Escalate, reply.Reason)
	}
	return s.move(ctx, ladder.Stopped, reply.Reason)
}
