package screens

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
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
	a := s.attempt(st, args.Expect)
	id, err := a.desk.raiseWindow(ctx, args.Action, args.ID)
	if err == nil {
		err = a.mayLook(ctx)
	}
	switch {
	case err != nil:
		return tool.Reply{}, err
	case cmp.Or(args.Action, "list") != "list":
		return a.do(ctx, &windowOp{direct: direct{attempt: a, move: move{Action: screen.Action{Verb: args.Action}}}, id: id})
	}
	if err := a.Capture(ctx); err != nil {
		return tool.Reply{}, err
	}
	return a.reply(tool.Reply{Outcome: tool.OK}, a.desk.listWindows(ctx)), nil
}

// direct is what the actions share that have only the surface's own rung.
type direct struct {
	*attempt
	move move
	err  error // of that rung; no other is tried
}

func (d *direct) Commit(ctx context.Context) error { return d.commit(ctx, &d.move) }

func (d *direct) route(do func(context.Context) error) ([]ladder.Route, bool) {
	return []ladder.Route{{Rung: d.rung, Try: func(ctx context.Context) error {
		delivered := d.begin(d.pane.name, &d.move)
		d.err = do(ctx)
		if delivered(); d.err != nil {
			_, refused := d.step.AwaitHolds(ctx)
			d.err = cmp.Or(refused, d.err)
		}
		return nil
	}}}, false
}

func (d *direct) Landed(_ context.Context, _ ladder.Choice, err error) error {
	return cmp.Or(err, d.err)
}

// windowOp switches to a window, closes it, or moves in its history.
type windowOp struct {
	direct
	id string
}

func (w *windowOp) Plan(context.Context) error {
	w.move.aim.URL = w.before.URL
	return nil
}

func (w *windowOp) Authorize(ctx context.Context) error {
	if w.move.Verb == "switch" {
		return nil // it only looks
	}
	return w.authorize(ctx, &w.move)
}

func (w *windowOp) Routes(context.Context) ([]ladder.Route, bool) {
	return w.route(func(ctx context.Context) error {
		_, err := w.pane.Windows(ctx, w.move.Verb, w.id)
		return err
	})
}

func (w *windowOp) Verify(ctx context.Context) (tool.Reply, error) {
	if !w.closedLast(ctx) {
		if err := w.settle(ctx); err != nil {
			return tool.Reply{}, err
		}
		if !w.closedLast(ctx) {
			return w.opened(ctx)
		}
	}
	w.desk.close(w.pane)
	return w.reply(tool.Reply{Outcome: tool.Changed, Summary: "its last window is closed."}, w.desk.listWindows(ctx)), nil
}

func (w *windowOp) closedLast(ctx context.Context) bool {
	if w.move.Verb != "close" {
		return false
	}
	left, err := w.pane.Windows(ctx, "list", "")
	return err != nil || len(left) == 0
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
