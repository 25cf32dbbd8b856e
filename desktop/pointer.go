package desktop

import (
	"context"
	"errors"
	"image"
	"slices"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// How long an app takes a second click for part of the first. GTK 4 goes by when
// it handles them, not when they were made, so a busy app needs longer.
const (
	doubleClick     = 500 * time.Millisecond
	gtk4DoubleClick = 2 * time.Second
)

// input is the pointer and keyboard of the pixel rung.
type input interface {
	Move(ctx context.Context, to image.Point) error
	Button(ctx context.Context, b x11.Button, down bool) error
	Click(ctx context.Context, b x11.Button, count int, held []x11.Key) error
	Press(ctx context.Context, keys, held []x11.Key) error
}

// hands find the place for the pointer, move it there, and wait for the display to rest.
type hands struct {
	input   input
	display *x11.Display
	motion  *motion.Tracker
	camera  *camera
	clicked click // the last one
}

// click is where and when the pointer was pressed.
type click struct {
	at   image.Point
	when time.Time
}

// outwait keeps a click from making a double click with the last one.
func (h *hands) outwait(ctx context.Context, v *view, at image.Point) error {
	const near = 8
	if !at.In(image.Rectangle{h.clicked.at, h.clicked.at}.Inset(-near)) {
		return nil
	}
	span := doubleClick
	if w := v.top(); w != nil && w.tree != nil && w.tree.Owner.Toolkit == atspi.GTK4 {
		span = gtk4DoubleClick
	}
	return sleep(ctx, span-time.Since(h.clicked.when), nil)
}

// moveTo puts the pointer on an element, or on a point of the last screenshot.
func (h *hands) moveTo(ctx context.Context, v *view, n *screen.Node, p *image.Point) (image.Point, error) {
	at, err := h.spot(ctx, v, n, p)
	if err != nil {
		return at, err
	}
	return at, h.input.Move(ctx, at)
}

func (h *hands) spot(ctx context.Context, v *view, n *screen.Node, p *image.Point) (image.Point, error) {
	switch {
	case p != nil:
		return h.camera.locate(ctx, *p)
	case n == nil:
		return image.Point{}, tool.Fail("bad_target", "This needs a target.")
	}
	return h.pointOf(ctx, v, n)
}

// pointOf returns where on the display a click reaches an element, scrolling to it if need be.
func (h *hands) pointOf(ctx context.Context, v *view, n *screen.Node) (image.Point, error) {
	box := n.Box.Intersect(h.display.Bounds)
	e := v.element(n)
	if e != nil {
		var err error
		if box, err = h.reveal(ctx, e); err != nil {
			return image.Point{}, err
		}
	}
	if box.Empty() {
		return image.Point{}, undelivered(n.Describe() + " has no place on the display")
	}
	at := middle(box)
	if n.Role == "checkbox" || n.Role == "radio" { // which may be stretched far beyond its label
		at.X = min(at.X, box.Min.X+box.Dy()/2)
	}
	over, holder := v.windowAt(at), v.holder(n)
	inPopup := e != nil && e.InPopup || holder != nil && holder.Popup || e == nil && over != nil && over.Popup && holder != nil && holder.tree != nil
	switch {
	case inPopup || holder == nil:
	case v.shown[len(v.shown)-1].Popup && n.Role != "menuitem":
		return at, tool.Fail("covered", "An open menu is in the way of %s. Pick from it, or press Escape.", n.Describe())
	case over != nil && over != holder && !over.Popup:
		return at, tool.Fail("covered", "The window %q covers %s. Close it, or deal with it first.", over.title(), n.Describe())
	}
	return at, nil
}

// reveal returns the part of an element that is in view, after turning the wheel over its pane if none is.
func (h *hands) reveal(ctx context.Context, e *element) (image.Rectangle, error) {
	const mostTurns, notch = 60, 150 // pixels that one is sure not to exceed
	clip := e.Clip.Intersect(h.display.Bounds)
	if e.InPopup {
		clip = h.display.Bounds
	}
	var last image.Rectangle
	for turn := range mostTurns {
		now, err := e.Fresh(ctx)
		if err != nil {
			return image.Rectangle{}, err
		}
		if now.States.Has(atspi.Defunct) {
			return image.Rectangle{}, tool.Fail("stale_ref", "%s is no longer shown. Take a snapshot.", e.Node.Describe())
		}
		box := now.Box.Add(e.Offset)
		if seen := box.Intersect(clip); seen.Dy()*2 >= min(box.Dy(), clip.Dy(), 24) && !seen.Empty() {
			return seen, nil
		}
		if turn == 0 { // GTK 3 scrolls to what has the focus, even where it gives it no box
			if err := e.Focus(ctx); err != nil && !errors.Is(err, atspi.ErrRefused) {
				return image.Rectangle{}, err
			}
		} else {
			if box == last || now.Box.Empty() {
				break
			}
			last = box
			away := []int{clip.Min.Y - box.Min.Y, box.Max.Y - clip.Max.Y, clip.Min.X - box.Min.X, box.Max.X - clip.Max.X}
			far := slices.Max(away)
			wheel := []x11.Button{x11.WheelUp, x11.WheelDown, x11.WheelLeft, x11.WheelRight}[slices.Index(away, far)]
			// The edge, where the wheel will not turn a slider or a spin button.
			if err := errors.Join(h.input.Move(ctx, clip.Min.Add(image.Pt(3, clip.Dy()/2))), h.input.Click(ctx, wheel, min(far/notch+1, 50), nil)); err != nil {
				return image.Rectangle{}, err
			}
		}
		if err := h.hush(ctx); err != nil {
			return image.Rectangle{}, err
		}
	}
	return image.Rectangle{}, nil
}
