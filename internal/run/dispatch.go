package run

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// waiter is the part of a root step that its callers wait on.
type waiter struct {
	sent     tool.Call // as it arrived, to know it if it comes again
	hasTurn  bool
	parked   bool // its caller was told `pending`, and may have gone
	done     bool
	reply    tool.Reply
	progress string
	cancel   context.CancelFunc
}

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
	twin, parked := r.parkedTwin(call)
	if twin != nil && r.Gate.Control() == gate.Agent {
		return twin.await(ctx, deadline)
	}
	if parked >= maxParked {
		return tool.ReplyTo(tool.Fail("too_many_pending", "%d calls are waiting for the person. Wait for one of them.", parked))
	}
	if err := r.takeTurn(ctx); err != nil {
		return tool.ReplyTo(r.cancelled())
	}
	s := r.newStep(call, nil)
	life, cancel := context.WithCancel(r.life)
	r.mu.Lock()
	s.sent, s.hasTurn, s.cancel = call, true, cancel
	r.mu.Unlock()
	go func() {
		defer cancel()
		reply := s.execute(life)
		r.mu.Lock()
		defer r.mu.Unlock()
		s.reply, s.done = reply, true
		s.yield()
		r.wake()
	}()
	return s.await(ctx, deadline)
}

// parkedTwin returns the same call, if it is still waiting for the person. An
// agent that repeats itself joins that one, and so cannot act twice.
func (r *Run) parkedTwin(call tool.Call) (twin *Step, parked int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.active {
		if s.parked {
			parked++
			if reflect.DeepEqual(s.sent, call) {
				twin = s
			}
		}
	}
	return twin, parked
}

func (r *Run) takeTurn(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-r.life.Done():
		return r.life.Err()
	}
}

// yield gives up the turn, if this root step has it. The run's mu is held.
func (s *Step) yield() {
	if s.hasTurn {
		s.hasTurn = false
		<-s.Run.turn
	}
}

// retake waits, after the person has answered, until the step may act again.
func (s *Step) retake(ctx context.Context) error {
	r, root := s.Run, s.root
	r.mu.Lock()
	has := root.hasTurn
	r.mu.Unlock()
	if has {
		return nil
	}
	if err := r.until(ctx, func() bool { return r.Gate.Control() == gate.Agent }); err != nil {
		return err
	}
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	root.hasTurn = true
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
		r.mu.Lock()
		changed, done, reply, parked := r.nextChange(), s.done, s.reply, s.parked
		approval, blocked := r.blocking(s)
		if !done && blocked && !time.Now().Before(deadline) {
			s.parked = true
			s.yield()
			reply = pending(approval)
			reply.Body = s.progress
			r.mu.Unlock()
			return s.answer(ctx, reply, started)
		}
		r.mu.Unlock()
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

// blocking returns an approval that root, or a step within it, waits on. r.mu is held.
func (r *Run) blocking(root *Step) (gate.Approval, bool) {
	for _, s := range slices.Backward(r.active) {
		if s.root == root && len(s.pending) > 0 {
			return s.pending[0], true
		}
	}
	return gate.Approval{}, false
}

func pending(a gate.Approval) tool.Reply {
	reply := tool.ReplyTo(Pending(a))
	if a.Capability == policy.Takeover {
		reply.Rung = tool.Person
	}
	return reply
}

// Pending returns the refusal that tells an agent that an approval is open.
func Pending(a gate.Approval) error {
	return &tool.Refusal{
		Outcome: tool.Pending, Approval: a.ID, Reason: a.Reason,
		Message: fmt.Sprintf("%s (%s) is waiting for the person. Do not repeat it: call wait with this approval.", a.Summary, a.Risk),
	}
}

// Progress sets what a `pending` reply says has been done so far.
func (s *Step) Progress(text string) {
	s.Run.mu.Lock()
	defer s.Run.mu.Unlock()
	s.root.progress = text
}
