package ladder

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// ways lead from Scoped to each state.
var ways = map[State][]State{
	Scoped:   {},
	Captured: {Captured},
	Planned:  {Captured, Planned},
	Approval: {Captured, Planned, Approval},
	Takeover: {Captured, Planned, Takeover},
	Acted:    {Captured, Planned, Acted},
	Escalate: {Captured, Planned, Acted, Escalate},
	Verified: {Captured, Planned, Acted, Verified},
	Changed:  {Captured, Planned, Acted, Changed},
	Done:     {Captured, Planned, Acted, Done},
	Complete: {Captured, Planned, Acted, Verified, Complete},
	Stopped:  {Stopped},
}

func TestEveryEdgeAndNoOther(t *testing.T) {
	edges := [][2]State{
		{Scoped, Captured}, {Captured, Planned},
		{Planned, Acted}, {Planned, Approval}, {Planned, Takeover},
		{Approval, Planned}, {Approval, Acted},
		{Acted, Verified}, {Acted, Changed}, {Acted, Done}, {Changed, Planned}, {Acted, Escalate}, {Acted, Approval},
		{Escalate, Planned}, {Verified, Planned}, {Verified, Complete}, {Takeover, Captured},
	}
	for from, way := range ways {
		for to := range ways {
			var recorded []event.Transition
			m := NewMachine(func(_ context.Context, tr event.Transition) error {
				recorded = append(recorded, tr)
				return nil
			})
			for _, state := range way {
				if err := m.To(t.Context(), state, ""); err != nil {
					t.Fatal(err)
				}
			}
			recorded = nil
			err := m.step(t.Context(), to, "because")
			if slices.Contains(edges, [2]State{from, to}) || to == Stopped && from != Stopped {
				if err != nil || m.state != to || !slices.Equal(recorded, []event.Transition{{From: string(from), To: string(to), Why: "because"}}) {
					t.Errorf("%s to %s: error %v, state %s, recorded %v", from, to, err, m.state, recorded)
				}
			} else if err == nil || m.state != from || recorded != nil {
				t.Errorf("%s to %s was not refused: state %s, recorded %v", from, to, m.state, recorded)
			}
		}
	}
}

func TestUnrecordedMoveIsNotTaken(t *testing.T) {
	full := errors.New("disk full")
	m := NewMachine(func(context.Context, event.Transition) error { return full })
	if err := m.To(t.Context(), Captured, ""); !errors.Is(err, full) || m.state != Scoped {
		t.Fatalf("error %v, state %s", err, m.state)
	}
}

func TestOnlyAVerifiedReplyEndsAsVerified(t *testing.T) {
	for outcome, want := range map[tool.Outcome]State{
		tool.Verified: Verified, tool.Changed: Changed, tool.OK: Done, tool.Unverified: Escalate, tool.Denied: Stopped, tool.Error: Stopped,
	} {
		var said string
		m := NewMachine(func(_ context.Context, tr event.Transition) error {
			said += tr.To + tr.Why
			return nil
		})
		err := errors.Join(m.To(t.Context(), Planned, ""), m.Conclude(t.Context(), tool.Reply{Outcome: outcome}))
		if err != nil || m.state != want || strings.Contains(said, "verified") != (want == Verified) {
			t.Errorf("%s: error %v, state %s, recorded %s", outcome, err, m.state, said)
		}
	}
}
