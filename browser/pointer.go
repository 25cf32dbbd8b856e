package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/keys"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// spot is a point at which an element can be hit, and the element's box.
type spot struct {
	X        float64    `json:"x"`
	Y        float64    `json:"y"`
	Box      [4]float64 `json:"box"`
	Scrolled bool       `json:"scrolled"`
}

func (s spot) rectangle() image.Rectangle {
	return image.Rect(int(s.Box[0]), int(s.Box[1]), int(math.Ceil(s.Box[2])), int(math.Ceil(s.Box[3])))
}

// What a spot is wanted for.
const (
	forClick = "click"  // it must be enabled and uncovered, and the click is guarded
	forPoint = "point"  // it must be uncovered
	forSight = "reveal" // it is scrolled into view, whatever lies over it
	asItIs   = "place"
)

// locate returns an item's spot in the window.
func (it item) locate(ctx context.Context, use string) (spot, error) {
	method, outward := "aim", use
	if use == forSight || use == asItIs {
		method, outward = use, asItIs
	}
	at, err := ask[spot](ctx, it.doc, method, it.id, use)
	if err != nil {
		return at, err
	}
	return it.doc.outward(ctx, at, outward)
}

// outward carries a spot from a document, through the frames around it, to the window.
func (doc *document) outward(ctx context.Context, at spot, use string) (_ spot, err error) {
	for outer, framed := doc.holder(); framed && err == nil; outer, framed = outer.doc.holder() {
		at, err = ask[spot](ctx, outer.doc, "through", outer.id, at, use)
	}
	return at, err
}

// target returns the spot of an action's element or point.
func (h *hands) target(ctx context.Context, a screen.Action, it item, use string) (spot, error) {
	if a.Node == nil && a.Point != nil {
		return h.camera.onPage(*a.Point)
	}
	if isDrawn(a.Node) {
		return middle(a.Node.Box), nil
	}
	if it.id == 0 {
		return spot{}, tool.Fail("bad_target", "%s needs a target.", a.Verb)
	}
	return it.locate(ctx, use)
}

type mouseEvent = input.DispatchMouseEventParams

// send sends input events in a row and waits until the page has handled the
// last. If they open a dialog or leave the page, they have arrived all the same.
func send[P any](ctx context.Context, doc *document, command cdp.Command[P, cdp.Empty], events ...P) error {
	return sendWith(ctx, doc, func() {}, command, events...)
}

// sendWith is send, and calls meanwhile before it waits.
func sendWith[P any](ctx context.Context, doc *document, meanwhile func(), command cdp.Command[P, cdp.Empty], events ...P) error {
	var last *devtools.Reply[cdp.Empty]
	for _, e := range events {
		last = devtools.Start(doc.frame.tab.session, command, e)
	}
	if last == nil {
		return nil
	}
	meanwhile()
	if _, err := reply(ctx, doc, last); !errors.Is(err, errInterrupted) {
		return err
	}
	return nil
}

func (h *hands) click(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	const attempts, maxCount = 3, 3
	held, err := keys.Modifiers(a.Modifiers)
	if err != nil {
		return screen.Delivery{}, err
	}
	button := cmp.Or(a.Button, "left")
	bit, known := map[string]int64{"left": 1, "right": 2, "middle": 4}[button]
	if !known || a.Count < 0 || a.Count > maxCount {
		return screen.Delivery{}, tool.Fail("bad_arguments", "button is left, right or middle, and count is 1 to %d.", maxCount)
	}
	for range attempts {
		at, err := h.target(ctx, a, it, forClick)
		if err != nil {
			return screen.Delivery{}, err
		}
		events := []mouseEvent{{Type: "mouseMoved", X: at.X, Y: at.Y, Modifiers: held}}
		for n := range int64(max(a.Count, 1)) {
			press := mouseEvent{Type: "mousePressed", X: at.X, Y: at.Y, Modifiers: held, Button: input.MouseButton(button), Buttons: bit, ClickCount: n + 1}
			release := press
			release.Type, release.Buttons = "mouseReleased", 0
			events = append(events, press, release)
		}
		var ahead *question[string]
		err = sendWith(ctx, it.doc, func() { ahead = h.askAhead(a, it.doc) }, input.DispatchMouseEvent, events...)
		if ahead != nil {
			pose[struct{}](it.doc, nil, "guard.finish")
		}
		if err != nil || a.Node == nil || !h.missed(ctx, a, it.doc, ahead) {
			return screen.Delivery{Box: at.rectangle()}, err
		}
	}
	return screen.Delivery{}, tool.Fail("covered", "something else came under the pointer each time, so %s was not clicked. Take a snapshot.", a.Node.Describe())
}

// askAhead saves a far browser's plain click a round trip: what would be asked
// after it goes right behind it, and the page holds that until the click is over.
// It returns the question for the verdict, or nil.
func (h *hands) askAhead(a screen.Action, doc *document) *question[string] {
	_, framed := doc.holder()
	h.tabs.Lock()
	defer h.tabs.Unlock()
	act := h.tabs.act
	if !h.box.Remote() || a.Verb != "click" || a.Node == nil || a.Count > 1 || framed || doc.blocked() || act == nil || act.tab == nil {
		return nil
	}
	verdict := pose[string](doc, nil, "afterClick", "verdict")
	act.early = act.newRound(true)
	return verdict
}

// missed reports whether a guard kept the click from the page, in the target's
// document or one around it. Only then may it be sent again. If the click is the
// whole action, the wait for its effects starts meanwhile.
func (h *hands) missed(ctx context.Context, a screen.Action, doc *document, ahead *question[string]) (missed bool) {
	whole := a.Verb == "click"
	asked := []*question[string]{ahead}
	if ahead == nil {
		asked = nil
		for at, framed := (item{doc: doc}), true; framed; at, framed = at.doc.holder() {
			if !locked(h.tabs, at.doc.blocked) {
				asked = append(asked, pose[string](at.doc, nil, "verdict"))
			}
		}
	}
	h.tabs.update(func() {
		if act := h.tabs.act; whole && act != nil && act.tab != nil && (ahead == nil || act.early.moves != act.tab.traffic.moves) {
			act.early = act.newRound(false)
		}
	})
	for _, q := range asked {
		switch verdict, err := q.wait(ctx); {
		case err != nil: // the click has led away from the document
		case verdict == "missed":
			missed = true
		case verdict == "slipped" && whole:
			h.tabs.update(func() {
				h.tabs.notify(screen.Notice{Kind: "target_moved", Failure: true, Text: a.Node.Describe() +
					" moved between the press and the release, so it got no click. If nothing happened, click it again."})
			})
		}
	}
	return missed
}

func (h *hands) hover(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	at, err := h.target(ctx, a, it, forPoint)
	if err != nil {
		return screen.Delivery{}, err
	}
	before, _ := ask[[]string](ctx, it.doc, "tips", it.id, false) // what cannot answer shows no tip
	return screen.Delivery{Box: at.rectangle(), After: func(ctx context.Context) string {
		now, _ := ask[[]string](ctx, it.doc, "tips", it.id, true)
		if now = slices.DeleteFunc(now, func(tip string) bool { return slices.Contains(before, tip) }); len(now) > 0 {
			return "it shows " + h.tabs.quoted(strings.Join(now, " ")) + "."
		}
		return ""
	}}, send(ctx, it.doc, input.DispatchMouseEvent, mouseEvent{Type: "mouseMoved", X: at.X, Y: at.Y})
}

// drag works both for pages that follow the pointer and for HTML drag and drop.
func (h *hands) drag(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	destination := func(use string) (spot, error) {
		if a.To == nil && a.ToPoint != nil {
			return h.camera.onPage(*a.ToPoint)
		}
		to, err := h.tabs.itemOf(a.To)
		if err != nil {
			return spot{}, err
		}
		at, err := h.target(ctx, screen.Action{Verb: a.Verb, Node: a.To}, to, use)
		return at, h.tabs.explain(err, a.To)
	}
	if _, err := destination(forPoint); err != nil {
		return screen.Delivery{}, err
	}
	from, err := h.target(ctx, a, it, forPoint)
	if err != nil {
		return screen.Delivery{}, err
	}
	t := it.doc.frame.tab
	h.tabs.update(func() { t.dragged = nil })
	devtools.Start(t.session, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true})
	defer devtools.Start(t.session, input.SetInterceptDrags, input.SetInterceptDragsParams{})

	mouse := func(kind input.DispatchMouseEventType, x, y float64) mouseEvent {
		return mouseEvent{Type: kind, X: x, Y: y, Button: "left", Buttons: 1, ClickCount: 1}
	}
	// Each move is waited for, or Chromium would merge them into one.
	move := func(x, y float64) error {
		if data := locked(h.tabs, func() *input.DragData { return t.dragged }); data != nil {
			return dragOver(ctx, it.doc, data, x, y, "dragEnter", "dragOver")
		}
		return send(ctx, it.doc, input.DispatchMouseEvent, mouse("mouseMoved", x, y))
	}
	const nudge = 8 // past the distance at which pages take a press for a drag
	err = errors.Join(
		send(ctx, it.doc, input.DispatchMouseEvent, mouseEvent{Type: "mouseMoved", X: from.X, Y: from.Y}, mouse("mousePressed", from.X, from.Y)),
		move(from.X+nudge/2, from.Y+1), move(from.X+nudge, from.Y+2))
	to, lost := destination(forSight)
	if lost != nil {
		to = from // let go where it was
	}
	for _, part := range []float64{0.5, 0.95, 1} {
		err = cmp.Or(err, move(from.X+(to.X-from.X)*part, from.Y+(to.Y-from.Y)*part))
	}
	if data := locked(h.tabs, func() *input.DragData { return t.dragged }); data != nil {
		err = cmp.Or(err, dragOver(ctx, it.doc, data, to.X, to.Y, "dragEnter", "dragOver", "drop"))
	}
	release := mouse("mouseReleased", to.X, to.Y)
	release.Buttons = 0
	return screen.Delivery{Box: to.rectangle()}, cmp.Or(lost, err, send(ctx, it.doc, input.DispatchMouseEvent, release))
}

func dragOver(ctx context.Context, doc *document, data *input.DragData, x, y float64, kinds ...input.DispatchDragEventType) error {
	for _, kind := range kinds {
		if err := send(ctx, doc, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: x, Y: y, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// scroll moves a pane or the page, or brings an element into view. Where
// nothing scrolls, as on a map, it turns the wheel.
func (h *hands) scroll(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	h.tabs.update(func() { h.tabs.act.frames = 2 })
	if a.Node != nil && a.Direction == "" && a.Pages == 0 && !a.Node.States.Has(screen.Scrollable) {
		at, err := it.locate(ctx, forSight)
		if outer, framed := it.doc.holder(); framed && err == nil {
			_, err = outer.locate(ctx, forSight)
		}
		return screen.Delivery{Box: at.rectangle(), Effect: "it is in view."}, err
	}
	way, known := map[string]image.Point{"down": {0, 1}, "up": {0, -1}, "right": {1, 0}, "left": {-1, 0}}[cmp.Or(a.Direction, "down")]
	if !known || a.Pages < 0 {
		return screen.Delivery{}, tool.Fail("bad_arguments", "direction is down, up, left or right, and pages is above 0.")
	}
	pages := min(cmp.Or(a.Pages, 1), 1e6)
	across, down := float64(way.X)*pages, float64(way.Y)*pages
	pane := it
	if inner := it.content(); inner != nil {
		pane = item{doc: inner}
	}
	result, err := ask[struct {
		Found   bool `json:"found"`
		Moved   bool `json:"moved"`
		Percent int  `json:"percent"`
	}](ctx, pane.doc, "scroll", pane.id, across, down)
	switch {
	case err != nil:
		return screen.Delivery{}, err
	case result.Moved:
		return screen.Delivery{Effect: fmt.Sprintf("scrolled to %d%%.", result.Percent)}, nil
	case result.Found:
		h.tabs.update(func() { h.tabs.notify(screen.Notice{Kind: "info", Text: "It scrolls no further that way."}) })
		return screen.Delivery{}, nil
	}
	at := spot{X: width / 2, Y: height / 2}
	if a.Node != nil || a.Point != nil {
		if at, err = h.target(ctx, a, it, forPoint); err != nil {
			return screen.Delivery{}, err
		}
	}
	pages = min(pages, 20)
	return screen.Delivery{Box: at.rectangle()}, it.doc.wheel(ctx, at, float64(way.X)*pages*width/2, float64(way.Y)*pages*height/2)
}

// wheel turns the wheel by so many pixels. Chromium needs both, and mouseEvent would leave out a zero.
func (doc *document) wheel(ctx context.Context, at spot, across, down float64) error {
	turn := cdp.Command[map[string]any, cdp.Empty]{Method: input.CommandDispatchMouseEvent}
	return send(ctx, doc, turn, map[string]any{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": across, "deltaY": down})
}
