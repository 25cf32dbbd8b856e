package desktop

import (
	"context"
	"slices"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// pair matches the display's windows with the app's, which share no id: by
// title, and then by place. torn reports a window that only one side knows.
func pair(found []x11.Window, trees []*atspi.Object) (windows []*window, torn bool) {
	for _, w := range found {
		if !w.Tip && !w.Splash {
			windows = append(windows, &window{Window: w})
		}
	}
	trees = slices.DeleteFunc(slices.Clone(trees), func(t *atspi.Object) bool { return t.Role == atspi.ToolTip || t.Box.Empty() })
	speaks := len(trees) > 0
	for range len(windows) {
		var best *window
		bestTree, least := 0, 0
		for _, w := range windows {
			for i, tree := range trees {
				if d, ok := mismatch(w, tree); ok && (best == nil || d < least) {
					best, bestTree, least = w, i, d
				}
			}
		}
		if best == nil {
			break
		}
		best.tree = trees[bestTree]
		trees = slices.Delete(trees, bestTree, bestTree+1)
	}
	unpaired := slices.ContainsFunc(windows, func(w *window) bool { return w.tree == nil && !w.Popup })
	unmapped := slices.ContainsFunc(trees, func(t *atspi.Object) bool {
		return t.Role.Is(atspi.Frame, atspi.Dialog, atspi.Alert, atspi.FileChooser)
	})
	return windows, speaks && unpaired || unmapped
}

func mismatch(w *window, tree *atspi.Object) (distance int, possible bool) {
	const unlike = 200 // pixels in all; also the cost of another title
	size, at := w.Box.Size().Sub(tree.Box.Size()), w.Box.Min.Sub(tree.Box.Min)
	distance = max(size.X, -size.X) + max(size.Y, -size.Y)
	if tree.Owner.Toolkit != atspi.GTK4 {
		distance += max(at.X, -at.X) + max(at.Y, -at.Y)
	}
	switch {
	case w.tree != nil || w.Popup && tree.Role.Is(atspi.Frame, atspi.Dialog):
		return 0, false
	case w.Title == tree.Name && w.Title != "" && !w.Popup:
		return min(distance, unlike-1), true
	}
	return distance + unlike, distance < unlike
}

// family returns the current window, its dialogs and the open menus, from the bottom up.
func family(windows []*window) []*window {
	var current *window
	for _, w := range windows {
		if !w.Popup && (current == nil || w.Active || !current.Active) {
			current = w
		}
	}
	if current == nil {
		return nil
	}
	base := baseOf(windows, current)
	shown := []*window{base}
	for _, w := range windows {
		if w != base && (w.Popup || baseOf(windows, w) == base) {
			shown = append(shown, w)
		}
	}
	return shown
}

// baseOf follows a dialog down to the window that it belongs to. A modal one
// that names no owner belongs to the window beneath it.
func baseOf(windows []*window, w *window) *window {
	for range windows {
		at := slices.Index(windows, w)
		i := slices.IndexFunc(windows, func(owner *window) bool { return owner.ID == w.Owner && owner != w && !owner.Popup })
		if i < 0 && w.Modal && at > 0 {
			i = at - 1
		}
		if i < 0 {
			break
		}
		w = windows[i]
	}
	return w
}

// Windows lists, switches and closes windows. Closing asks the app, which may
// answer with a dialog.
func (a *App) Windows(ctx context.Context, op, id string) (list []screen.Window, err error) {
	err = a.inTurn(ctx, func() error {
		v, err := a.capture(ctx)
		if err != nil {
			return err
		}
		if op != "list" {
			if v, err = a.manage(ctx, v, op, id); err != nil {
				return err
			}
		}
		for _, w := range v.windows {
			if !w.Popup {
				list = append(list, screen.Window{ID: w.id(), Title: w.title(), Current: w == v.top()})
			}
		}
		return nil
	})
	return list, err
}

func (a *App) manage(ctx context.Context, v *view, op, id string) (*view, error) {
	do := a.display.Activate
	switch op {
	case "switch":
	case "close":
		do = a.display.CloseWindow
	default:
		return nil, tool.Fail("not_supported", "An app's windows can be listed, switched and closed; %q is for the browser.", op)
	}
	i := slices.IndexFunc(v.windows, func(w *window) bool { return w.id() == id || id == "" && w == v.top() })
	if i < 0 {
		return nil, tool.Fail("no_such_window", "%s has no window %q. List the windows.", a.config.Name, id)
	}
	a.motion.Act()
	a.wait = patience{reaction: time.Second}
	if err := do(ctx, v.windows[i].ID); err != nil {
		return nil, err
	}
	return a.settle(ctx)
}
