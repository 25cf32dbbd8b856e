package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// restlessTime is how long a capture serves while only what is restless changes.
// One step captures several times, and a clock would have each read afresh.
const restlessTime = 400 * time.Millisecond

// view is one capture, with what lies behind its refs.
type view struct {
	screen   *screen.Screen
	windows  []*window // all of them, from the bottom to the top
	shown    []*window // the current one with its dialogs and menus, likewise
	elements map[string]*outline.Element
	made     time.Time
	torn     bool // the app and the display disagreed on which windows there are
}

// window is a window of the display with the app's account of it.
type window struct {
	x11.Window
	tree *atspi.Object // nil if the app gives none
	node *screen.Node  // of those that are shown
}

func (w *window) id() string { return "w" + strconv.FormatUint(uint64(w.ID), 36) }

// Capture implements [screen.Surface].
func (a *App) Capture(ctx context.Context) (s *screen.Screen, err error) {
	err = a.inTurn(ctx, func() error {
		v, err := a.capture(ctx)
		if err == nil {
			s = v.screen
		}
		return err
	})
	return s, err
}

func (a *App) capture(ctx context.Context) (*view, error) {
	// The ping finds a hung app, and brings in the events that are on their way.
	apps, err := a.ping(ctx)
	if err != nil {
		return nil, err
	}
	last := a.view.Load()
	if !a.dirty && !last.torn && !a.motion.Notable() && time.Since(last.made) < restlessTime {
		return last, nil
	}
	changes := a.motion.Take()
	if !changes.Any() && !a.dirty && !last.torn {
		return last, nil
	}
	changes.Windows = changes.Windows || a.dirty
	a.dirty = true
	found, err := a.display.Windows(ctx)
	if err != nil {
		return nil, err
	}
	var trees []*atspi.Object
	for _, app := range apps {
		root, err := app.Read(ctx, last.unchanged(changes))
		if errors.Is(err, atspi.ErrGone) {
			continue
		}
		if err != nil {
			return nil, err
		}
		trees = append(trees, root.Children...)
	}
	v := &view{screen: &screen.Screen{App: a.config.Name, Rung: tool.A11y, Root: &screen.Node{Role: "generic"}}}
	v.windows, v.torn = pair(found, trees)
	v.shown = family(v.windows)
	if len(v.shown) == 0 {
		err = a.describeAbsence(v, last)
	} else {
		err = a.describe(ctx, v, last)
	}
	if err != nil {
		return nil, err
	}
	v.made = time.Now()
	a.view.Store(v)
	a.dirty = false
	return v, nil
}

func (a *App) ping(ctx context.Context) ([]*atspi.App, error) {
	apps, err := a.bus.Apps(ctx)
	if err != nil {
		return nil, err
	}
	for _, app := range apps {
		if err := app.Ping(ctx); err != nil && !errors.Is(err, atspi.ErrGone) {
			return nil, err
		}
	}
	return apps, a.display.Sync(ctx)
}

// unchanged vouches for the objects that are in view, were not repainted and sent no event.
func (v *view) unchanged(changes motion.Changes) func(*atspi.Object) bool {
	if changes.Windows {
		return nil
	}
	return func(o *atspi.Object) bool {
		top := o.Window().ID
		i := slices.IndexFunc(v.shown, func(w *window) bool { return w.tree != nil && w.tree.ID == top })
		if i < 0 || changes.Objects[o.ID] {
			return false
		}
		w := v.shown[i]
		box := o.Box.Add(outline.Offset(w.tree, w.Box))
		if o.Within(atspi.RootPane) != nil { // which may be a menu bar's height out
			box.Max.Y = min(box.Max.Y+40, w.Box.Max.Y)
		}
		covered := slices.ContainsFunc(v.windows, func(other *window) bool { return other != w && other.Box.Overlaps(box) })
		return box.In(w.Box) && !covered && !changes.Touch(box) && o.Within(atspi.Viewport) == nil
	}
}

func (a *App) describeAbsence(v, last *view) error {
	text := a.config.Name + " shows no window at present."
	switch {
	case a.process == nil:
	case !a.process.ended():
		v.torn = true
	case a.process.code != 0:
		return tool.Fail("app_crashed", "%s has crashed (%s), and unsaved work is lost. Open it again.", a.config.Name, a.process.ending())
	default:
		text = a.config.Name + " has closed. Open it again to go on."
	}
	v.screen.Title, v.screen.Window = a.config.Name, last.screen.Window
	v.screen.Root.Children = []*screen.Node{{Role: "text", Name: text}}
	return nil
}

// describe fills in the screen, with the topmost window first.
func (a *App) describe(ctx context.Context, v, last *view) error {
	eyes := &sight{ctx: ctx, app: a, view: v, labels: map[place]*ocr.Labels{}}
	pass := a.outliner.Begin(eyes)
	base, s := v.shown[0], v.screen
	s.Window, s.Title, v.elements = base.id(), base.Title, pass.Elements
	hasTree := slices.ContainsFunc(v.shown, func(w *window) bool { return w.tree != nil })
	var popovers []image.Rectangle
	for _, w := range v.shown {
		if w.Popup && w.tree == nil {
			popovers = append(popovers, w.Box)
		}
	}
	for _, w := range slices.Backward(v.shown) {
		eyes.window = w
		w.node = &screen.Node{Role: "generic", Box: w.Box}
		if w.tree != nil {
			w.node.Children = pass.Window(w.tree, w.ID, w.Box, popovers)
		}
		if len(w.node.Children) == 0 && (!w.Popup || !hasTree) {
			w.node.Children = eyes.Words(w.Box)
			if w == v.top() {
				s.Rung = tool.Pixel
			}
		}
		if w.Popup && len(w.node.Children) > 0 && w.node.Children[0].Role != "menu" {
			w.node.Role = "menu"
		}
		if w.isDialog() || w != base && !w.Popup {
			w.node.Role, w.node.Name, w.node.Ref = "dialog", w.title(), pass.Ref(atspi.ID{App: w.id()})
		}
		if len(w.node.Children) > 0 || w.node.Ref != "" {
			s.Root.Children = append(s.Root.Children, w.node)
		}
	}
	a.labels = eyes.labels
	v.findModal()
	if last.screen.Window != s.Window && slices.ContainsFunc(v.windows, func(w *window) bool { return w.id() == last.screen.Window }) {
		a.notices.add(screen.Notice{Kind: "popup", Effect: true, Text: fmt.Sprintf("The window %q is now behind this one; windows switches.", last.screen.Title)})
	}
	if eyes.err != nil && s.Rung == tool.Pixel {
		if tool.Reason(eyes.err) != "no_ocr" {
			return eyes.err
		}
		s.Root.Children = append(s.Root.Children, &screen.Node{Role: "text", Name: eyes.err.Error()})
	}
	return ctx.Err()
}

// top returns the topmost window that is no menu.
func (v *view) top() *window {
	for _, w := range slices.Backward(v.shown) {
		if !w.Popup {
			return w
		}
	}
	return nil
}

// findModal looks for the dialog that keeps input from the rest. Menus that are
// open above it are its own.
func (v *view) findModal() {
	var menus []*screen.Node
	for i, w := range slices.Backward(v.shown) {
		switch {
		case w.Popup:
			if len(w.node.Children) > 0 {
				menus = append(menus, w.node)
			}
		case i > 0 && (w.Modal || w.tree != nil && w.tree.States.Has(atspi.Modal) || w.tree == nil):
			w.node.Children = append(menus, w.node.Children...)
			v.screen.Root.Children = slices.DeleteFunc(v.screen.Root.Children, func(n *screen.Node) bool { return slices.Contains(menus, n) })
			v.screen.Modal = &screen.Modal{Kind: "dialog", Title: w.title(), Text: prose(w.node), Node: w.node}
			return
		}
	}
}

// prose returns the start of what a dialog says.
func prose(n *screen.Node) string {
	const most = 400
	var parts []string
	size := 0
	for below := range n.All() {
		if (below.Role == "text" || below.Role == "heading") && size < most {
			parts, size = append(parts, below.Name), size+len(below.Name)
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (w *window) isDialog() bool {
	return w.Dialog || w.Modal || w.tree != nil && w.tree.Role.Is(atspi.Dialog, atspi.Alert, atspi.FileChooser)
}

func (w *window) title() string {
	if w.tree != nil && w.tree.Owner.Toolkit != atspi.GTK4 {
		return cmp.Or(strings.TrimSpace(w.Title), w.tree.Name)
	}
	return w.Title
}
