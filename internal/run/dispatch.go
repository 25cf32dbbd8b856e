package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// maxParked bounds the calls of one run that wait for the person at once.
const maxParked = 32

// Do makes an agent's call.
func (r *Run) Do(ctx context.Context, call tool.Call) tool.Reply {
	deadline := time.Now().Add(r.Wait)
	if call.Tool == "wait" {
		if reply, ok := r.waitForPerson(ctx, call, deadline); ok {
			return reply
		}
	}
	twin, parked := r.calls.parkedTwin(call)
	if twin != nil && r.Gate.Control() == event.Agent {
		return twin.await(ctx, deadline)
	}
	if parked >= maxParked {
		return tool.ReplyTo(tool.Fail("too_many_pending", "%d calls are waiting for the person. Wait for one of them.", parked))
	}
	if err := r.calls.takeTurn(ctx, r.life); err != nil {
		return tool.ReplyTo(r.cancelled())
	}
	s := r.newStep(call, nil)
	life, cancel := context.WithCancel(r.life)
	r.calls.with(func() { s.sent, s.hasTurn, s.cancel = call, true, cancel })
	go func() {
		defer cancel()
		reply := s.execute(life)
		r.calls.with(func() {
			s.reply, s.done = reply, true
			r.calls.yield(s)
			r.calls.wake()
		})
	}()
	return s.await(ctx, deadline)
}

// retake waits, after the person has answered, until the step may act again.
func (s *Step) retake(ctx context.Context) error {
	r, root := s.Run, s.root
	var has bool
	if r.calls.with(func() { has = root.hasTurn }); has {
		return nil
	}
	if err := r.calls.until(ctx, func() bool { return r.Gate.Control() == event.Agent }); err != nil {
		return err
	}
	if err := r.calls.takeTurn(ctx, r.life); err != nil {
		return err
	}
	r.calls.with(func() { root.hasTurn = true })
	return nil
}

// await returns the root step's reply, or `pending` if at the deadline or later
// it is waiting for the person.
func (s *Step) await(ctx context.Context, deadline time.Time) tool.Reply {
	r, started := s.Run, time.Now()
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	gone := ctx.Done()
	for {
		r.calls.mu.Lock()
		changed, done, reply, parked := r.calls.changed, s.done, s.reply, s.parked
		approval, blocked := r.calls.blocking(s)
		if !done && blocked && !time.Now().Before(deadline) {
			s.parked = true
			r.calls.yield(s)
			reply = pending(approval)
			reply.Body = strings.TrimSpace(s.progress + "\n" + s.shown)
			r.calls.mu.Unlock()
			return s.answer(ctx, reply, started)
		}
		r.calls.mu.Unlock()
		if done {
			return reply
		}
		select {
		case <-changed:
		case <-timer.C:
		case <-gone:
			if parked { // the person may still approve it
				return tool.ReplyTo(r.cancelled())
			}
			s.cancel()
			gone = nil
		}
	}
}

func pending(a event.Approval) tool.Reply {
	reply := tool.ReplyTo(Pending(a))
	if a.Capability == policy.Takeover {
		reply.Rung = tool.Person
	}
	return reply
}

// Pending returns the refusal that tells an agent that an approval is open.
func Pending(a event.Approval) error {
	return &tool.Refusal{
		Outcome: tool.Pending, Approval: a.ID, Reason: a.Reason,
		Message: fmt.Sprintf("%s (%s) is waiting for the person. Do not repeat it: call wait with this approval.", sends(a), a.Risk),
	}
}

// Progress sets what a `pending` reply says has been done so far.
func (s *Step) Progress(text string) { s.Run.calls.with(func() { s.root.progress = text }) }
