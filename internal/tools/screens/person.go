package screens

import (
	"context"
	"fmt"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// HandOver asks the person to take over, and captures afresh once they return.
func (a *attempt) HandOver(ctx context.Context, why error) (tool.Reply, error) {
	a.rung = tool.Person
	_, err := a.step.Authorize(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.Takeover, Verb: "use", Target: string(a.pane.name), Risk: tool.R1},
		Surface: a.pane.name, Summary: why.Error(),
	})
	if err != nil {
		return a.refuse(err)
	}
	a.catchUp(ctx)
	return a.verify(ctx, a.whole)
}

// whole is the body of a reply after which the agent needs to see everything.
func (a *attempt) whole(after *screen.Screen) (string, bool) {
	text, changed := a.diff(after)
	if snapshot, err := a.desk.view.Snapshot(after, screen.Options{}); err == nil {
		text = snapshot
	}
	return text, changed
}

// signInHint tells an agent that meets a password field how to get past it.
func (a *attempt) signInHint(ctx context.Context, s *screen.Screen) string {
	for n := range s.Root.All() {
		if !n.States.Has(screen.Secret|screen.OneTime) || n.States.Has(screen.Offscreen) {
			continue
		}
		if names := a.Secrets.Names(ctx, a.step.Run.Gate, a.field(screen.Aim{Node: n, URL: s.URL})); len(names) > 0 {
			return fmt.Sprintf("To fill %s, type with secret: %s.", n.Ref, strings.Join(names, " or "))
		}
		return fmt.Sprintf("No secret is granted for %s. Call type on it with no text, and the person is asked to take over.", n.Ref)
	}
	return ""
}
