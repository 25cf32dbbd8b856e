package run

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/tool"
)

// offScreen is what a step waits on unless it says otherwise: requests of the
// shell, plugins and the host, but not what a page sends by itself meanwhile.
func offScreen(a gate.Approval) bool {
	return !a.Surface.IsScreen()
}

// Watch chooses which requests, of those that the proxy holds from now on, this
// step has caused and waits for.
func (s *Step) Watch(caused func(gate.Approval) bool) {
	s.Run.mu.Lock()
	defer s.Run.mu.Unlock()
	s.watch = caused
}

// Held returns a context that ends as soon as the step waits on the person.
func (s *Step) Held(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = s.Run.until(ctx, s.blocked)
	}()
	return ctx, cancel
}

func (s *Step) blocked() bool {
	s.Run.mu.Lock()
	defer s.Run.mu.Unlock()
	return len(s.pending) > 0
}

// AwaitHolds waits until the person has answered whatever the step waits on.
// It reports whether they were asked anything since it was last called, and
// returns the refusal if a request was not approved.
func (s *Step) AwaitHolds(ctx context.Context) (waited bool, err error) {
	r := s.Run
	if err := r.until(ctx, func() bool { return !s.blocked() }); err != nil {
		return true, err
	}
	r.mu.Lock()
	waited, refused := s.waited, s.refused
	s.waited, s.refused = false, nil
	r.mu.Unlock()
	if err := s.retake(ctx); err != nil {
		return waited, err
	}
	if refused != nil {
		return waited, notApproved(*refused)
	}
	return waited, nil
}

func notApproved(a gate.Approval) error {
	if a.Status == gate.Denied {
		return tool.Deny("denied_by_person", "the person denied %s, and it was not sent. Do not try another way.", a.Summary)
	}
	return tool.Deny("approval_"+a.Status, "the approval for %s is %s, and it was not sent. Ask again if it is still wanted.", a.Summary, a.Status)
}

// Open returns the run's approvals that are waiting for the person, oldest first.
func (r *Run) Open() []gate.Approval {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.open)
}

// notice ties an approval to the step that waits on it.
func (r *Run) notice(n gate.Notice) {
	var err error
	switch {
	case n.Approval == nil:
	case n.Approval.Status == gate.Pending:
		err = r.opened(*n.Approval)
	default:
		err = r.closed(*n.Approval)
	}
	if err != nil {
		slog.Error("follow approval", "run", r.ID(), "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wake()
}

func (r *Run) opened(a gate.Approval) error {
	same := func(b gate.Approval) bool { return b.ID == a.ID }
	r.mu.Lock()
	if !slices.ContainsFunc(r.open, same) {
		r.open = append(r.open, a)
	}
	s := r.cause(a)
	if s == nil || slices.ContainsFunc(s.pending, same) {
		r.mu.Unlock()
		return nil
	}
	s.pending, s.waited = append(s.pending, a), s.waited || a.Held
	s.asked++
	r.asked[a.ID] = s.root
	if s.root.parked {
		s.root.yield()
	}
	r.mu.Unlock()
	return s.asking(r.life, a.Held, a.ID)
}

// cause returns the step that an approval keeps waiting, if any. r.mu is held.
func (r *Run) cause(a gate.Approval) *Step {
	var found *Step
	for _, s := range slices.Backward(r.active) {
		switch {
		case !a.Held && a.Step == s.ID:
			return s
		case !a.Held && a.Step != "", !s.watch(a):
		case found == nil, s.root.hasTurn && !found.root.hasTurn:
			found = s
		}
	}
	return found
}

func (r *Run) closed(a gate.Approval) error {
	same := func(b gate.Approval) bool { return b.ID == a.ID }
	// A request behind a stale card is decided again, and may well go ahead.
	approved := a.Status == gate.Approved || a.Status == gate.Stale
	r.mu.Lock()
	var freed []*Step
	for _, s := range r.active {
		if slices.ContainsFunc(s.pending, same) && (len(s.pending) == 1 || !approved) {
			freed = append(freed, s)
		}
	}
	r.mu.Unlock()
	var err error
	for _, s := range freed { // before the step can see that it is free
		err = s.answered(r.life, approved, a.ID+" "+a.Status)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = slices.DeleteFunc(r.open, same)
	for _, s := range r.active {
		if slices.ContainsFunc(s.pending, same) {
			s.pending = slices.DeleteFunc(s.pending, same)
			if a.Held && !approved {
				s.refused = &a
			}
		}
	}
	return err
}

// waitForPerson answers the forms of `wait` that need no turn: for an approval,
// and for the person to give the run back.
func (r *Run) waitForPerson(ctx context.Context, call tool.Call, deadline time.Time) (tool.Reply, bool) {
	id, _ := call.Args["approval"].(string)
	if id == "" && r.Gate.Control() == gate.Agent {
		return tool.Reply{}, false
	}
	patience, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	r.mu.Lock()
	s := r.asked[id]
	r.mu.Unlock()
	var reply tool.Reply
	switch {
	case s != nil:
		reply = s.awaitUnlessTaken(ctx, patience, deadline)
	case id != "":
		reply = r.awaitApproval(patience, id)
	}
	if id != "" && r.Gate.Control() != gate.TakenOver {
		return reply, true
	}
	_ = r.until(patience, func() bool { return r.Gate.Control() == gate.Agent })
	if err := r.controlled(); err != nil {
		return tool.ReplyTo(err), true
	}
	if id != "" {
		return r.waitForPerson(ctx, call, deadline)
	}
	if call.Args["expect"] != nil {
		return tool.Reply{}, false
	}
	return tool.Reply{Outcome: tool.OK, Rung: tool.Person, Summary: "the person returned control. Take a snapshot."}, true
}

// awaitUnlessTaken is await, but does not outlast patience while the person has
// control, since the step cannot go on until they give it back.
func (s *Step) awaitUnlessTaken(ctx, patience context.Context, deadline time.Time) tool.Reply {
	r := s.Run
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(patience, func() {
		if r.until(ctx, func() bool { return r.Gate.Control() != gate.Agent }) == nil {
			cancel()
		}
	})()
	reply := s.await(ctx, deadline)
	if err := r.controlled(); err != nil && reply.Reason == "cancelled" {
		return tool.ReplyTo(err)
	}
	return reply
}

// awaitApproval answers for a request that no step was waiting on.
func (r *Run) awaitApproval(ctx context.Context, id string) tool.Reply {
	_ = r.until(ctx, func() bool {
		return !slices.ContainsFunc(r.Open(), func(a gate.Approval) bool { return a.ID == id })
	})
	a, err := r.m.cfg.Gate.Approval(context.WithoutCancel(ctx), id)
	switch {
	case err != nil || a.RunID != r.ID():
		return tool.ReplyTo(tool.Fail("no_such_approval", "this run has no approval %.40q. Use the id from a pending reply.", id))
	case a.Status == gate.Pending:
		return pending(a)
	case a.Status == gate.Approved:
		return tool.Reply{Outcome: tool.OK, Summary: "the person approved " + a.Summary + ". Look to see what came of it."}
	}
	return tool.ReplyTo(notApproved(a))
}
