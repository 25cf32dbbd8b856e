package screens

import (
	"cmp"
	"context"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// script runs an agent's script in the page. It can put anything it likes in a
// request, so the gate treats it as sending.
type script struct {
	direct
	args struct {
		Script, Target string
		Expect         tool.Expect
	}
	value string
}

func (s *Service) evaluate(ctx context.Context, st *run.Step) (tool.Reply, error) {
	e := new(script)
	if err := st.Bind(&e.args); err != nil {
		return tool.Reply{}, err
	}
	e.attempt, e.move.Action = s.attempt(st, e.args.Expect), screen.Action{Verb: "evaluate", Text: e.args.Script}
	return e.do(ctx, e)
}

func (e *script) Plan(ctx context.Context) (err error) {
	if _, ok := e.pane.Surface.(screen.Scripter); !ok {
		return tool.Fail("not_supported", "only a page runs scripts. Open one first.")
	}
	m := &e.move
	if m.Node, err = e.desk.element(e.before, e.args.Target); err != nil {
		return err
	}
	if modal := e.before.Modal; modal != nil && modal.Node == nil {
		return e.modal(m, nil)
	}
	if m.Node != nil {
		m.aim, err = e.pane.Aim(ctx, screen.Action{Verb: "hover", Node: m.Node})
	}
	e.target, m.aim = m.Node, screen.Aim{URL: cmp.Or(m.aim.URL, e.before.URL)}
	return err
}

func (e *script) Authorize(ctx context.Context) error {
	_, err := e.step.Authorize(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.Site, Verb: "evaluate", Target: e.move.aim.URL, Risk: tool.R1},
		Surface: e.pane.name, Summary: "run a script in " + e.move.aim.URL, Fields: []event.Field{{Name: "script", Value: e.args.Script}},
	})
	if err != nil {
		return err
	}
	return e.clear(ctx, &e.move)
}

func (e *script) Commit(ctx context.Context) (err error) {
	if page := e.before.URL; e.step.Asked() > 0 {
		if e.before, err = e.pane.Capture(ctx); err != nil {
			return err
		}
		if e.before.URL != page {
			return tool.Fail("approval_stale", "the page changed while the person was asked, so the script did not run.")
		}
	}
	return e.direct.Commit(ctx)
}

func (e *script) Routes(context.Context) ([]ladder.Route, bool) {
	return e.route(func(ctx context.Context) (err error) {
		e.value, err = e.pane.Surface.(screen.Scripter).Evaluate(ctx, e.args.Script, e.move.Node)
		return err
	})
}

func (e *script) Verify(ctx context.Context) (tool.Reply, error) {
	if err := e.settle(ctx); err != nil {
		return tool.Reply{}, err
	}
	if err := e.landed(ctx, ladder.Choice{Rung: e.rung}, run.Background); err != nil {
		return tool.Reply{}, err
	}
	e.note("Result: " + e.value)
	reply, err := e.verify(ctx, e.diff)
	if reply.Reason == "no_effect" && e.expect.IsZero() {
		reply.Outcome, reply.Reason, reply.Summary = tool.OK, "", "" // a script that only reads
	}
	return reply, err
}
