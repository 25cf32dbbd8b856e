package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// byPixels is the pixel rung. It gets the pointer or the focus into place,
// pictures the display, and only then acts, so that hovering is no effect.
func (a *App) byPixels(ctx context.Context, v *view, act screen.Action) (screen.Delivery, error) {
	d := screen.Delivery{Foreground: true}
	if combo := v.comboOf(act.Node); combo != nil && act.Verb == "click" {
		act.Verb, act.Node, act.Values = "select", combo, []string{act.Node.Name}
	}
	moving := a.motion.Moving()
	a.motion.Act()
	do, err := a.ready(ctx, v, act, &d)
	if err != nil {
		return d, err
	}
	if act.Verb != "hover" {
		if err := a.hands.hush(ctx); err != nil {
			return d, err
		}
	}
	before, err := a.display.Capture(ctx, a.display.Bounds)
	if err != nil {
		return d, err
	}
	a.motion.Act()
	if err := do(); err != nil {
		return d, err
	}
	a.display.Drain(ctx, time.Second)
	// A widget that has a tree shows its effects there; its pixels would add only the focus ring.
	if e := v.element(act.Node); act.Verb != "click" || e == nil || e.Node.Role == "canvas" || e.Node.Role == "cell" || e.Field != nil {
		d.After = func(ctx context.Context) string {
			_, told := new(screen.View).Diff(v.screen, a.view.Load().screen)
			box := a.hands.pixelEffect(ctx, before, moving)
			switch {
			case act.Verb == "scroll" && (told || !box.Empty()):
				return "scrolled"
			case act.Verb == "hover" && e != nil && e.Description != "":
				return fmt.Sprintf("its tooltip reads %.200q", e.Description)
			case told || box.Empty() || d.ReadBack != nil:
				return ""
			}
			return fmt.Sprintf("pixels changed in an area of %d by %d", box.Dx(), box.Dy())
		}
	}
	return d, nil
}

// comboOf returns the combo box that n is an option of.
func (v *view) comboOf(n *screen.Node) *screen.Node {
	if n == nil || n.Role != "option" {
		return nil
	}
	for _, e := range v.elements {
		if e.Node.Role == "combobox" && slices.Contains(e.Node.Children, n) {
			return e.Node
		}
	}
	return nil
}

// hush lets the app finish drawing what the pointer's arrival caused.
func (h *hands) hush(ctx context.Context) error {
	const pause, most = 30 * time.Millisecond, 10
	h.display.Drain(ctx, time.Second)
	for range most {
		if err := sleep(ctx, pause, nil); err != nil {
			return err
		}
		if err := h.display.Sync(ctx); err != nil {
			return err
		}
		if last, _ := h.motion.Stirred(); time.Since(last) >= pause {
			break
		}
	}
	return nil
}

func (h *hands) pixelEffect(ctx context.Context, before *image.RGBA, moving func(image.Point) bool) image.Rectangle {
	after, err := h.display.Capture(ctx, h.display.Bounds)
	if err != nil {
		return image.Rectangle{}
	}
	return motion.Difference(before, after, moving)
}

// ready checks an action and puts the pointer or the focus in place for it, and returns the rest of it.
func (a *App) ready(ctx context.Context, v *view, act screen.Action, d *screen.Delivery) (do func() error, err error) {
	switch act.Verb {
	case "press":
		return a.readyKey(ctx, v, act)
	case "type":
		return a.readyText(ctx, v, act, d)
	case "select":
		if len(act.Values) == 0 {
			return nil, tool.Fail("bad_value", "select needs a value.")
		}
		return func() (err error) {
			d.ReadBack, err = a.pick(ctx, v, act.Node, act.Values)
			return err
		}, nil
	case "hover":
		at, err := a.hands.spot(ctx, v, act.Node, act.Point)
		a.wait.least = 700 * time.Millisecond // a tooltip's delay
		return func() error { return a.hands.input.Move(ctx, at) }, err
	case "scroll":
		return a.hands.readyScroll(ctx, v, act)
	}
	button, known := map[string]x11.Button{"": x11.Left, "left": x11.Left, "middle": x11.Middle, "right": x11.Right}[act.Button]
	if !known || act.Verb != "click" && act.Verb != "drag" {
		return nil, tool.Fail("not_supported", "An app takes no %s with the %s button.", act.Verb, cmp.Or(act.Button, "left"))
	}
	var held []x11.Key
	for _, name := range act.Modifiers {
		key, err := x11.Modifier(name)
		if err != nil {
			return nil, tool.Fail("bad_key", "%v.", err)
		}
		held = append(held, key)
	}
	var end image.Point
	if act.Verb == "drag" {
		if end, err = a.hands.spot(ctx, v, act.To, act.ToPoint); err != nil {
			return nil, err
		}
	}
	at, err := a.hands.moveTo(ctx, v, act.Node, act.Point)
	a.typedIn, d.Box = "", image.Rectangle{at, at}.Inset(-8)
	if act.Node != nil && !act.Node.Box.Empty() {
		d.Box = act.Node.Box
	}
	if act.Verb == "drag" {
		return func() error { return a.hands.drag(ctx, at, end) }, err
	}
	if err == nil {
		err = a.hands.outwait(ctx, v, at)
	}
	return func() error {
		err := a.hands.input.Click(ctx, button, min(max(act.Count, 1), 3), held)
		a.display.Drain(ctx, time.Second) // the app's clock starts when it reads the click
		a.hands.clicked = click{at, time.Now()}
		return err
	}, err
}

func (h *hands) drag(ctx context.Context, from, to image.Point) error {
	const steps, pause = 12, 20 * time.Millisecond
	err := h.input.Button(ctx, x11.Left, true)
	for i := 1; i <= steps && err == nil; i++ {
		err = errors.Join(h.input.Move(ctx, from.Add(to.Sub(from).Mul(i).Div(steps))), sleep(ctx, pause, nil))
	}
	return errors.Join(err, h.hush(ctx), h.input.Button(context.WithoutCancel(ctx), x11.Left, false))
}

func (h *hands) readyScroll(ctx context.Context, v *view, act screen.Action) (func() error, error) {
	wheel, known := map[string]x11.Button{
		"": x11.WheelDown, "down": x11.WheelDown, "up": x11.WheelUp, "left": x11.WheelLeft, "right": x11.WheelRight,
	}[act.Direction]
	if !known {
		return nil, tool.Fail("bad_value", "%q is no direction: use up, down, left or right.", act.Direction)
	}
	n := act.Node
	if n == nil && act.Point == nil {
		n = v.scrollable()
	}
	if _, err := h.moveTo(ctx, v, n, act.Point); err != nil {
		return nil, err
	}
	if act.Node != nil && act.Node.States.Has(screen.Offscreen) { // moving to it has brought it into view
		return func() error { return nil }, nil
	}
	// GTK moves a view by its height to the power of 2/3 a notch; the others by three lines.
	const mostNotches, threeLines = 2000, 95
	height := float64(v.top().Box.Dy())
	e := v.element(n)
	if e != nil && e.Clip.Dy() > 0 {
		height = float64(e.Clip.Dy())
		if e.Grid != nil || e.States.Has(atspi.MultiLine) {
			height = float64(n.Box.Intersect(e.Clip).Dy())
		}
	}
	perPage := height / threeLines
	if e != nil && e.Owner.Toolkit != atspi.Qt && (e.Grid == nil || !e.Grid.IsSheet()) {
		perPage = 0.85 * math.Cbrt(height)
	}
	notches := int(min(max(cmp.Or(math.Abs(act.Pages), 1)*perPage, 1), mostNotches))
	return func() error { return h.input.Click(ctx, wheel, notches, nil) }, nil
}

// scrollable returns the largest part of the current window that is likely to scroll.
func (v *view) scrollable() *screen.Node {
	found, largest := v.top().node, 0
	for n := range v.top().node.All() {
		switch n.Role {
		case "table", "treegrid", "tree", "listbox", "textbox", "document", "canvas":
			if e := v.element(n); e != nil {
				if size := n.Box.Intersect(e.Clip).Size(); size.Y > 60 && size.X*size.Y > largest {
					found, largest = n, size.X*size.Y
				}
			}
		}
	}
	return found
}
