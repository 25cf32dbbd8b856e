package run

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// calls are a run's unfinished steps: which has the turn, and which approvals
// each waits on.
type calls struct {
	turn chan struct{} // holds a value while a call has the turn

	mu      sync.Mutex // guards the fields below, and each Step's waiting
	count   int
	active  []*Step          // oldest first
	asked   map[string]*Step // the agent's call that each approval kept waiting
	open    []event.Approval
	changed chan struct{} // closed and replaced at each change to anything that a call waits on
}

// waiting is the part of a step that [calls] guards.
type waiting struct {
	surface tool.Surface     // the screen that it works on, if any
	showing bool             // it is yet to say what has changed there
	pending []event.Approval // open approvals that it waits on
	refused *event.Approval  // a request of its that was not approved
	waited  bool             // on a held request, since AwaitHolds last looked
	asked   int

	// Only the agent's own call has the rest.
	sent     tool.Call // as it arrived, to know it if it comes again
	hasTurn  bool
	parked   bool // its caller was told `pending`, and may have gone
	done     bool
	reply    tool.Reply
	progress string
	shown    string
	cancel   context.CancelFunc
}

// with calls f under the lock.
func (c *calls) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *calls) add(s *Step) {
	c.with(func() {
		c.count++
		s.ID, c.active = fmt.Sprintf("s%d", c.count), append(c.active, s)
	})
}

func (c *calls) retire(s *Step) {
	c.with(func() {
		c.active = slices.DeleteFunc(c.active, func(a *Step) bool { return a == s })
		c.wake()
	})
}

// wake tells every waiter to look again. c.mu is held.
func (c *calls) wake() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// until waits for holds, which is called with c.mu released, to be true.
func (c *calls) until(ctx context.Context, holds func() bool) error {
	for {
		var changed <-chan struct{}
		if c.with(func() { changed = c.changed }); holds() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// takeTurn waits for the turn, until ctx or the run's life ends.
func (c *calls) takeTurn(ctx, life context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-life.Done():
		return life.Err()
	}
}

// yield gives up the turn, if root has it. c.mu is held.
func (c *calls) yield(root *Step) {
	if root.hasTurn {
		root.hasTurn = false
		<-c.turn
	}
}

// parkedTwin returns the same call, if it is still waiting for the person. An
// agent that repeats itself joins that one, and so cannot act twice.
func (c *calls) parkedTwin(call tool.Call) (twin *Step, parked int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.active {
		if s.parked {
			parked++
			if reflect.DeepEqual(s.sent, call) {
				twin = s
			}
		}
	}
	return twin, parked
}

// blocking returns an approval that root, or a step within it, waits on. c.mu is held.
func (c *calls) blocking(root *Step) (event.Approval, bool) {
	for _, s := range slices.Backward(c.active) {
		if s.root == root && len(s.pending) > 0 && !s.showing {
			return s.pending[0], true
		}
	}
	return event.Approval{}, false
}

// notice ties an approval to the step that waits on it.
func (c *calls) notice(ctx context.Context, n gate.Notice) {
	var err error
	switch {
	case n.Approval == nil:
	case n.Approval.Status == gate.Pending:
		err = c.opened(ctx, *n.Approval)
	default:
		err = c.closed(ctx, *n.Approval)
	}
	if err != nil {
		slog.Error("follow approval", "run", n.Run, "error", err)
	}
	c.with(c.wake)
}

func (c *calls) opened(ctx context.Context, a event.Approval) error {
	same := func(b event.Approval) bool { return b.ID == a.ID }
	c.mu.Lock()
	if !slices.ContainsFunc(c.open, same) {
		c.open = append(c.open, a)
	}
	s := c.cause(a)
	if s == nil || slices.ContainsFunc(s.pending, same) {
		c.mu.Unlock()
		return nil
	}
	s.pending, s.waited = append(s.pending, a), s.waited || a.Held
	s.asked++
	c.asked[a.ID] = s.root
	if s.showing && a.Held {
		time.AfterFunc(ShowPatience, func() {
			c.with(func() {
				if slices.ContainsFunc(s.pending, same) {
					c.showed(s)
				}
			})
		})
	} else {
		c.showed(s)
	}
	c.mu.Unlock()
	return s.Machine.Ask(ctx, a.Held, a.ID)
}

// showed lets a step that waits on the person count as waiting. c.mu is held.
func (c *calls) showed(s *Step) {
	if s.showing = false; len(s.pending) == 0 {
		return
	}
	if s.root.parked {
		c.yield(s.root)
	}
	c.wake()
}

// cause returns the step that an approval keeps waiting, if any: the one behind
// it. A screen's request keeps no other waiting, unless it stops that screen.
// A program's keeps waiting whichever step is at work. c.mu is held.
func (c *calls) cause(a event.Approval) *Step {
	var found *Step
	for _, s := range slices.Backward(c.active) {
		switch {
		case a.Step == s.ID && (!a.Held || a.Surface.IsScreen()):
			return s
		case !a.Held && a.Step != "", a.Surface.IsScreen() && (!a.Navigation || a.Surface != s.surface):
		case found == nil, s.root.hasTurn && !found.root.hasTurn:
			found = s
		}
	}
	return found
}

func (c *calls) closed(ctx context.Context, a event.Approval) error {
	same := func(b event.Approval) bool { return b.ID == a.ID }
	// A request behind a stale card is decided again, and may well go ahead.
	approved := a.Status == gate.Approved || a.Status == gate.Stale
	c.mu.Lock()
	var freed []*Step
	for _, s := range c.active {
		if slices.ContainsFunc(s.pending, same) && (len(s.pending) == 1 || !approved) {
			freed = append(freed, s)
		}
	}
	c.mu.Unlock()
	var err error
	for _, s := range freed { // before the step can see that it is free
		err = s.Machine.Answered(ctx, approved, a.ID+" "+a.Status)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = slices.DeleteFunc(c.open, same)
	for _, s := range c.active {
		if slices.ContainsFunc(s.pending, same) {
			s.pending = slices.DeleteFunc(s.pending, same)
			if a.Held && !approved {
				s.refused = &a
			}
		}
	}
	return err
}
