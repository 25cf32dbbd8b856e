package ladder

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// State is how far an action has got.
type State string

// The states.
const (
	Scoped   State = "scoped"   // the action has a run and its grants
	Captured State = "captured" // the state before it is known
	Planned  State = "planned"  // it has a target and a route
	Approval State = "approval" // the person is asked
	Takeover State = "takeover" // the person is asked to do it
	Acted    State = "acted"    // it was handed to a rung
	Verified State = "verified" // the expected effect was read back
	Changed  State = "changed"  // it had an effect, and none was expected
	Done     State = "done"     // it ran to its end, and there was nothing to read back
	Escalate State = "escalate" // it had no effect, or none that can be seen
	Complete State = "complete" // the goal's expectation holds
	Stopped  State = "stopped"
)

// next holds every transition but stopping, which is legal everywhere. The first
// of each is the usual one.
var next = map[State][]State{
	Scoped:   {Captured},
	Captured: {Planned},
	Planned:  {Acted, Approval, Takeover},
	Approval: {Planned, Acted},
	Acted:    {Verified, Changed, Done, Escalate, Approval},
	Escalate: {Planned},
	Verified: {Planned, Complete},
	Changed:  {Planned},
	Takeover: {Captured},
}

// straight is the way through the machine when nothing intervenes.
var straight = []State{Scoped, Captured, Planned, Acted}

// Machine is the state of one step. It is safe for concurrent use.
type Machine struct {
	record func(context.Context, event.Transition) error

	mu     sync.Mutex // guards the fields below
	state  State
	resume State // where to go back to from Approval
}

// NewMachine returns a machine in [Scoped] that hands each transition to
// record before taking it.
func NewMachine(record func(context.Context, event.Transition) error) *Machine {
	return &Machine{state: Scoped, record: record}
}

// To moves to the given state. States on the straight way there are passed
// through, and one on it that is already behind is no move, so a caller names
// only the moments that it knows.
func (m *Machine) To(ctx context.Context, to State, why string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.walk(ctx, to, why)
}

func (m *Machine) walk(ctx context.Context, to State, why string) error {
	for {
		here, there := slices.Index(straight, m.state), slices.Index(straight, to)
		if m.state == to || m.state == Stopped || there >= 0 && here >= there {
			return nil
		}
		next, reason := toward(m.state, to), ""
		if next == to {
			reason = why
		}
		if err := m.step(ctx, next, reason); err != nil {
			return err
		}
	}
}

// toward returns the next state on the way from at to goal.
func toward(at, goal State) State {
	if goal == Stopped || slices.Contains(next[at], goal) || len(next[at]) == 0 || at == Acted && goal != Complete {
		return goal // step refuses it if it is illegal
	}
	return next[at][0]
}

// step takes one transition, unless it is illegal or cannot be recorded.
func (m *Machine) step(ctx context.Context, to State, why string) error {
	stopping := to == Stopped && m.state != Stopped
	if !stopping && !slices.Contains(next[m.state], to) {
		return fmt.Errorf("no transition from %s to %s", m.state, to)
	}
	if err := m.record(ctx, event.Transition{From: string(m.state), To: string(to), Why: why}); err != nil {
		return fmt.Errorf("record transition: %w", err)
	}
	m.state = to
	return nil
}

// Ask moves to [Approval]: from [Acted] if it is about a request that the proxy
// holds, and otherwise from [Planned].
func (m *Machine) Ask(ctx context.Context, held bool, why string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state == Approval || m.state == Takeover {
		return nil
	}
	from := Planned
	if held {
		from = Acted
	}
	if err := m.walk(ctx, from, ""); err != nil {
		return err
	}
	m.resume = m.state
	return m.walk(ctx, Approval, why)
}

// Answered moves on from [Approval].
func (m *Machine) Answered(ctx context.Context, approved bool, why string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != Approval {
		return nil
	}
	if approved {
		return m.walk(ctx, m.resume, why)
	}
	return m.walk(ctx, Stopped, why)
}

// Conclude moves to the state that the step's reply implies.
func (m *Machine) Conclude(ctx context.Context, reply tool.Reply) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case slices.Contains([]State{Scoped, Verified, Changed, Escalate, Complete}, m.state):
		return nil
	case reply.Outcome == tool.Verified:
		return m.walk(ctx, Verified, "")
	case reply.Outcome == tool.Changed:
		return m.walk(ctx, Changed, "")
	case reply.Outcome == tool.OK:
		return m.walk(ctx, Done, "")
	case reply.Outcome == tool.Unverified:
		return m.walk(ctx, Escalate, reply.Reason)
	}
	return m.walk(ctx, Stopped, reply.Reason)
}
