package screens

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func (s *Service) windows(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Action, ID string
		Expect     tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	if args.Action == "" && args.ID != "" {
		args.Action = "switch"
	}
	d := s.desk(st.Run)
	id, err := d.raiseWindow(ctx, args.Action, args.ID)
	if err != nil {
		return tool.Reply{}, err
	}
	a, err := s.look(ctx, st, args.Expect)
	if err != nil {
		return tool.Reply{}, err
	}
	if cmp.Or(args.Action, "list") == "list" {
		return a.reply(tool.Reply{Outcome: tool.OK}, d.listWindows(ctx)), nil
	}
	m := &move{Action: screen.Action{Verb: args.Action}, aim: screen.Aim{URL: a.before.URL}}
	if args.Action != "switch" {
		if err := a.authorize(ctx, m); err != nil {
			return a.refuse(err)
		}
	}
	simulated, err := a.direct(ctx, m, func(ctx context.Context) error {
		_, err := a.pane.Windows(ctx, args.Action, id)
		return err
	})
	switch {
	case err != nil:
		return a.refuse(err)
	case simulated:
		return a.simulated(ctx, args.Action)
	case args.Action == "close":
		if left, err := a.pane.Windows(ctx, "list", ""); err != nil || len(left) == 0 {
			d.close(a.pane)
			return a.reply(tool.Reply{Outcome: tool.Changed, Summary: "its last window is closed."}, d.listWindows(ctx)), nil
		}
	}
	return a.opened(ctx)
}

// direct does a move that has only the surface's own rung.
func (a *attempt) direct(ctx context.Context, m *move, do func(context.Context) error) (simulated bool, err error) {
	deliver, err := a.ready(ctx, m.record(a.before), "")
	if err != nil || !deliver {
		return true, err
	}
	a.watch(false)
	if err := a.step.To(ctx, ladder.Acted, string(a.rung)); err != nil {
		return false, err
	}
	if err := do(ctx); err != nil {
		if _, refused := a.step.AwaitHolds(ctx); refused != nil {
			return false, refused
		}
		return false, err
	}
	if m.Verb == "close" {
		if left, err := a.pane.Windows(ctx, "list", ""); err != nil || len(left) == 0 {
			return false, nil
		}
	}
	return false, a.settle(ctx)
}

// windowID tells apart the windows of several apps.
func windowID(p *pane, w screen.Window) string {
	if app, ok := p.name.App(); ok {
		return app + "/" + w.ID
	}
	return w.ID
}

// raiseWindow makes the surface of the named window current, and returns the
// window's id on it. A surface's own name stands for its current window.
func (d *desk) raiseWindow(ctx context.Context, action, id string) (string, error) {
	if id == "" || action == "list" {
		if action == "switch" {
			return "", tool.Fail("bad_arguments", "switch needs a window's id. The windows are:\n%s", d.listWindows(ctx))
		}
		return "", nil
	}
	for _, p := range d.all() {
		if name, _ := p.name.App(); name == id {
			d.raise(p)
			return "", nil
		}
		windows, _ := p.Windows(ctx, "list", "") // a surface that has died has none
		if i := slices.IndexFunc(windows, func(w screen.Window) bool { return windowID(p, w) == id }); i >= 0 {
			d.raise(p)
			return windows[i].ID, nil
		}
	}
	return "", tool.Fail("no_such_window", "there is no window %.60q. The windows are:\n%s", id, d.listWindows(ctx))
}

func (d *desk) listWindows(ctx context.Context) string {
	var lines []string
	for _, p := range d.all() {
		windows, _ := p.Windows(ctx, "list", "")
		for _, w := range windows {
			line := strings.TrimSpace(fmt.Sprintf("- %s %.120q %.300s", windowID(p, w), w.Title, w.URL))
			if w.Current && p == d.top() {
				line += " [current]"
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// evaluate runs an agent's script in the page. The script can put anything it
// likes in a request, so the gate treats it as sending.
func (s *Service) evaluate(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Script, Target string
		Expect         tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	a, err := s.begin(ctx, st, args.Expect)
	if err != nil {
		return tool.Reply{}, err
	}
	scripter, ok := a.pane.Surface.(screen.Scripter)
	if !ok {
		return a.refuse(tool.Fail("not_supported", "only a page runs scripts. Open one first."))
	}
	m := &move{Action: screen.Action{Verb: "evaluate"}}
	if err := a.authorizeScript(ctx, m, args.Script, args.Target); err != nil {
		return a.refuse(err)
	}
	var value string
	simulated, err := a.direct(ctx, m, func(ctx context.Context) (err error) {
		value, err = scripter.Evaluate(ctx, args.Script, m.Node)
		return err
	})
	if err != nil {
		return a.refuse(err)
	}
	if simulated {
		return a.simulated(ctx, "evaluate")
	}
	if err := a.landed(ctx, ladder.Choice{Rung: a.rung}, run.Background); err != nil {
		return a.refuse(err)
	}
	a.note("Result: " + value)
	reply, err := a.verify(ctx, a.diff)
	if reply.Reason == "no_effect" && args.Expect.IsZero() {
		reply.Outcome, reply.Reason, reply.Summary = tool.OK, "", "" // a script that only reads
	}
	return reply, err
}

func (a *attempt) authorizeScript(ctx context.Context, m *move, script, target string) (err error) {
	if m.Node, err = a.desk.element(a.before, target); err != nil {
		return err
	}
	if modal := a.before.Modal; modal != nil && modal.Node == nil {
		return a.modal(m, nil)
	}
	if m.Node != nil {
		if m.aim, err = a.pane.Aim(ctx, screen.Action{Verb: "hover", Node: m.Node}); err != nil {
			return err
		}
	}
	a.target, m.aim.URL = m.Node, cmp.Or(m.aim.URL, a.before.URL)
	page := a.before.URL
	if _, err := a.step.Authorize(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.Site, Verb: "evaluate", Target: m.aim.URL, Risk: tool.R1},
		Surface: a.pane.name, Summary: "run a script in " + m.aim.URL, Fields: []gate.Field{{Name: "script", Value: script}},
	}); err != nil || a.step.Asked() == 0 {
		return err
	}
	if a.before, err = a.pane.Capture(ctx); err == nil && a.before.URL != page {
		return tool.Fail("approval_stale", "the page changed while the person was asked, so the script did not run.")
	}
	return err
}
