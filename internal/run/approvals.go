package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// ShowPatience is how long a `pending` reply waits for [Step.Show].
const ShowPatience = 2 * time.Second

// Attend says that the step works on a screen, which a held navigation stops whoever caused it.
func (s *Step) Attend(surface tool.Surface) { s.Run.calls.with(func() { s.surface = surface }) }

// WillShow keeps a `pending` reply back until the step next calls [Step.AwaitHolds], so that it can say what has changed.
func (s *Step) WillShow() { s.Run.calls.with(func() { s.showing = true }) }

// Show sets what a `pending` reply says has changed on the screen.
func (s *Step) Show(text string) { s.Run.calls.with(func() { s.root.shown = text }) }

// Held returns a context that ends as soon as the step waits on the person.
func (s *Step) Held(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = s.Run.calls.until(ctx, func() bool { return !s.free() })
	}()
	return ctx, cancel
}

func (s *Step) free() (free bool) {
	s.Run.calls.with(func() { free = len(s.pending) == 0 })
	return free
}

// Asked counts the approvals that the step has waited on.
func (s *Step) Asked() (count int) {
	s.Run.calls.with(func() { count = s.asked })
	return count
}

// AwaitHolds waits until the person has answered whatever the step waits on.
// It reports whether they were asked anything since it was last called, and
// returns the refusal if a request was not approved.
func (s *Step) AwaitHolds(ctx context.Context) (waited bool, err error) {
	s.Run.calls.with(func() { s.Run.calls.showed(s) })
	if err := s.Run.calls.until(ctx, s.free); err != nil {
		return true, err
	}
	var refused *event.Approval
	s.Run.calls.with(func() { waited, refused, s.waited, s.refused = s.waited, s.refused, false, nil })
	if err := s.retake(ctx); err != nil {
		return waited, err
	}
	if refused != nil {
		return waited, notApproved(*refused)
	}
	return waited, nil
}

// sends returns a card's summary, with the request that it holds if that does not name it.
func sends(a event.Approval) string {
	if request := a.Verb + " " + a.Target; a.Held && a.Cause != "" && !strings.Contains(a.Summary, request) {
		return a.Summary + ": " + request
	}
	return a.Summary
}

func notApproved(a event.Approval) error {
	if a.Status == gate.Denied {
		return tool.Deny("denied_by_person", "the person denied %s, and it was not sent. Do not try another way.", sends(a))
	}
	return tool.Deny("approval_"+a.Status, "the approval for %s is %s, and it was not sent. Ask again if it is still wanted.", sends(a), a.Status)
}

// Open returns the run's approvals that are waiting for the person, oldest first.
func (r *Run) Open() (open []event.Approval) {
	r.calls.with(func() { open = slices.Clone(r.calls.open) })
	return open
}

// waitForPerson answers the forms of `wait` that need no turn: for an approval,
// and for the person to give the run back.
func (r *Run) waitForPerson(ctx context.Context, call tool.Call, deadline time.Time) (tool.Reply, bool) {
	id, _ := call.Args["approval"].(string)
	if id == "" && r.Gate.Control() == event.Agent {
		return tool.Reply{}, false
	}
	patience, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	var s *Step
	r.calls.with(func() { s = r.calls.asked[id] })
	var reply tool.Reply
	switch {
	case s != nil:
		reply = s.awaitUnlessTaken(ctx, patience, deadline)
	case id != "":
		reply = r.awaitApproval(patience, id)
	}
	if id != "" && r.Gate.Control() != event.TakenOver {
		return reply, true
	}
	_ = r.calls.until(patience, func() bool { return r.Gate.Control() == event.Agent })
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
		if r.calls.until(ctx, func() bool { return r.Gate.Control() != event.Agent }) == nil {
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
	_ = r.calls.until(ctx, func() bool {
		return !slices.ContainsFunc(r.Open(), func(a event.Approval) bool { return a.ID == id })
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
