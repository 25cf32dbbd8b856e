// Package ladder is the loop that every action on a screen, and every write by
// a capability, goes through: capture, plan, gate, act, verify.
//
// [Do] is the loop. To act, it has [Climb] try the routes from the least
// fragile rung to the most, moving on only when that cannot repeat an effect.
// The last rung is the person. A [Machine] records each state that the action
// enters before it enters it.
//
// The package knows no browser, app or policy. They stand behind [Action], which
// internal/tools/screens implements for a click, and internal/tools/capability
// for a call.
package ladder

import (
	"context"
	"errors"

	"github.com/belay-host/belay/tool"
)

// Action is one thing that an agent asked for. [Do] calls its methods in the
// order in which they stand here, and stops at the first error.
type Action interface {
	// Capture learns how things stand before the action.
	Capture(context.Context) error
	// Plan finds the exact target. It changes nothing.
	Plan(context.Context) error
	Gate
	// Commit records what is about to be done. The person may have taken their
	// time, so it first checks that what they approved is still what is there.
	Commit(context.Context) error
	Rungs
	// Verify reads the result back. Its reply says only what that showed.
	Verify(context.Context) (tool.Reply, error)
}

// Gate puts an action to the policy and to the person.
type Gate interface {
	// Authorize returns once the planned action is allowed.
	Authorize(context.Context) error
	// HandOver asks the person to do what no rung can, and reads the result back.
	HandOver(ctx context.Context, why error) (tool.Reply, error)
}

// Rungs are the ways in which an action can be done.
type Rungs interface {
	// Routes lists them, best first, and says whether the action may be done twice.
	Routes(context.Context) (routes []Route, idempotent bool)
	// Landed records where the climb ended. It is given the climb's error, and
	// returns nil if there is a result to verify.
	Landed(context.Context, Choice, error) error
}

// Do takes an action through the loop.
func Do(ctx context.Context, m *Machine, a Action) (tool.Reply, error) {
	err := deliver(ctx, m, a)
	if early, ok := errors.AsType[Answer](err); ok {
		return tool.Reply(early), nil
	}
	if errors.Is(err, ErrExhausted) {
		return a.HandOver(ctx, err)
	}
	if err != nil {
		return tool.Reply{}, err
	}
	return a.Verify(ctx)
}

func deliver(ctx context.Context, m *Machine, a Action) error {
	enter := func(state State) func(context.Context) error {
		return func(ctx context.Context) error { return m.To(ctx, state, "") }
	}
	for _, phase := range []func(context.Context) error{a.Capture, enter(Captured), a.Plan, enter(Planned), a.Authorize, a.Commit} {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	routes, idempotent := a.Routes(ctx)
	for i, route := range routes {
		routes[i].Try = func(ctx context.Context) error { return act(ctx, m, route) }
	}
	choice, err := Climb(ctx, routes, idempotent)
	return a.Landed(ctx, choice, err)
}

// act tries one route. What cannot be recorded is not tried.
func act(ctx context.Context, m *Machine, route Route) error {
	if err := m.To(ctx, Acted, string(route.Rung)); err != nil {
		return err
	}
	switch err := route.Try(ctx); {
	case errors.Is(err, ErrNoEffect): // its text may quote the value
		return errors.Join(m.To(ctx, Escalate, "the value did not take"), err)
	case movesOn(err, false):
		return errors.Join(m.To(ctx, Escalate, err.Error()), err)
	default:
		return err
	}
}

// Answer, as the error of a phase, ends the loop with this reply. A dry run
// ends so, and a write that turns out to be done already.
type Answer tool.Reply

func (a Answer) Error() string { return tool.Reply(a).String() }

// NeedsPerson, as the error of a phase, says why only the last rung will do.
type NeedsPerson string

func (n NeedsPerson) Error() string { return string(n) }

// Unwrap returns [ErrExhausted].
func (NeedsPerson) Unwrap() error { return ErrExhausted }
