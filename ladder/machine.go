package ladder

import (
	"context"
	"fmt"
	"slices"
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
	Verified State = "verified" // its effect was read back
	Escalate State = "escalate" // it had no effect, or none that can be seen
	Complete State = "complete" // the goal's expectation holds
	Stopped  State = "stopped"
)

// next holds every transition but stopping, which is legal everywhere.
var next = map[State][]State{
	Scoped:   {Captured},
	Captured: {Planned},
	Planned:  {Acted, Approval, Takeover},
	Approval: {Planned, Acted},
	Acted:    {Verified, Escalate, Approval},
	Escalate: {Planned},
	Verified: {Planned, Complete},
	Takeover: {Captured},
}

// Transition is one move of a [Machine].
type Transition struct {
	From State  `json:"from"`
	To   State  `json:"to"`
	Why  string `json:"why,omitempty"`
}

// Machine is the state of one action. It is not safe for concurrent use.
type Machine struct {
	state  State
	record func(context.Context, Transition) error
}

// NewMachine returns a machine in [Scoped] that hands each transition to
// record before taking it.
func NewMachine(record func(context.Context, Transition) error) *Machine {
	return &Machine{state: Scoped, record: record}
}

// State returns the current state.
func (m *Machine) State() State { return m.state }

// To moves to the given state. It stays where it is if the move is illegal or
// cannot be recorded.
func (m *Machine) To(ctx context.Context, to State, why string) error {
	stopping := to == Stopped && m.state != Stopped
	if !stopping && !slices.Contains(next[m.state], to) {
		return fmt.Errorf("no transition from %s to %s", m.state, to)
	}
	if err := m.record(ctx, Transition{From: m.state, To: to, Why: why}); err != nil {
		return fmt.Errorf("record transition: %w", err)
	}
	m.state = to
	return nil
}
