package browser

import (
	"cmp"
	"context"
	"image"
	"strings"

	cdppage "github.com/chromedp/cdproto/page"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// hands give the current tab its input. They take one action at a time.
type hands struct {
	tabs    *tabs
	camera  *camera
	box     *sandbox.Box
	uploads int // files, so far
}

// Rungs returns one rung. Input to an element is real input already, at a point
// that has been checked, so there is nothing less precise to fall back on.
func (b *Browser) Rungs(a screen.Action) []tool.Rung {
	if a.Node == nil && a.Point != nil || isDrawn(a.Node) {
		return []tool.Rung{tool.Pixel}
	}
	return []tool.Rung{tool.DOM}
}

// Aim says which element an action would reach, and in which frame.
func (b *Browser) Aim(ctx context.Context, a screen.Action) (screen.Aim, error) {
	if a.Verb == "dialog" {
		b.tabs.Lock()
		defer b.tabs.Unlock()
		if len(b.tabs.dialogs) == 0 {
			return screen.Aim{}, errNoDialog()
		}
		return screen.Aim{URL: b.tabs.dialogs[0].tab.main.url, Dialog: b.tabs.mask(b.tabs.dialogs[0].text)}, nil
	}
	it, err := b.hands.subject(ctx, a)
	if err == nil && a.PressesEnter() {
		it.id, err = ask[int](ctx, it.doc, "keyTarget", it.id, true)
	}
	if err != nil {
		return screen.Aim{}, b.tabs.explain(err, a.Node)
	}
	b.tabs.Lock()
	defer b.tabs.Unlock()
	aim := screen.Aim{Node: cmp.Or(it.doc.tree.Node(it.id), a.Node)}
	if isDrawn(a.Node) {
		aim.Node = a.Node
	}
	// A blank or generated frame belongs to the one that made it.
	for f := it.doc.frame; f != nil && !strings.HasPrefix(aim.URL, "http"); f = f.parent {
		aim.URL = b.tabs.mask(f.url)
	}
	if opener := it.doc.frame.tab.opener; opener != nil && aim.URL == "about:blank" {
		aim.URL = b.tabs.mask(opener.main.url)
	}
	if n := it.doc.tree.Dialog(it.id); n != nil {
		title, text := summarize(n)
		aim.Dialog = strings.TrimSpace(title + " " + text)
	}
	return aim, nil
}

// hit is the item at a point, and if that is a frame the same point inside it.
type hit struct {
	ID int     `json:"id"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
}

// subject returns an action's element, the one at its point, or else the one
// that has the focus. Its id is 0 if there is none.
func (h *hands) subject(ctx context.Context, a screen.Action) (item, error) {
	it, err := h.tabs.itemOf(a.Node)
	if err != nil || a.Node != nil || a.Point == nil && a.Verb == "scroll" {
		return it, err
	}
	if a.Point == nil {
		return it.descend(ctx, nil)
	}
	p, err := h.camera.onPage(*a.Point)
	if err != nil {
		return it, err
	}
	return it.descend(ctx, &p)
}

// descend goes through frames to the element at a place, or with nil to the one that has the focus.
func (it item) descend(ctx context.Context, place *spot) (_ item, err error) {
	var at hit
	if place != nil {
		at.X, at.Y = place.X, place.Y
	}
	for {
		if place == nil {
			it.id, err = ask[int](ctx, it.doc, "keyTarget", 0, false)
		} else {
			at, err = ask[hit](ctx, it.doc, "at", at.X, at.Y)
			it.id = at.ID
		}
		inner := it.content()
		if err != nil || inner == nil {
			return it, err
		}
		it = item{doc: inner}
	}
}

// onPage returns the place of a point of the last screenshot.
func (c *camera) onPage(p image.Point) (spot, error) {
	at := c.framing().inWindow(p)
	if !at.In(image.Rect(0, 0, width, height)) {
		return spot{}, tool.Fail("bad_target", "@%d,%d is outside the window, which is %d by %d. Take a screenshot.", p.X, p.Y, width, height)
	}
	x, y := float64(at.X), float64(at.Y)
	return spot{X: x, Y: y, Box: [4]float64{x - 8, y - 8, x + 8, y + 8}}, nil
}

// Deliver does an action. It returns once the input has arrived, or has opened
// a dialog or started a navigation.
func (b *Browser) Deliver(ctx context.Context, _ tool.Rung, a screen.Action) (screen.Delivery, error) {
	if a.Verb == "dialog" {
		return b.tabs.answer(ctx, a)
	}
	do, ok := map[string]func(context.Context, screen.Action, item) (screen.Delivery, error){
		"click": b.hands.click, "hover": b.hands.hover, "drag": b.hands.drag, "scroll": b.hands.scroll,
		"type": b.hands.typeText, "press": b.hands.press, "select": b.hands.choose, "upload": b.hands.upload,
	}[a.Verb]
	if !ok {
		return screen.Delivery{}, tool.Fail("not_supported", "the browser cannot %s.", a.Verb)
	}
	it, err := b.hands.subject(ctx, a)
	if err != nil {
		return screen.Delivery{}, b.tabs.explain(err, a.Node)
	}
	pixelsChanged := b.camera.watchPixels(ctx, a, it)
	act := b.tabs.begin(a.Verb, it.doc)
	act.expecting = a.Expecting
	// Input overtakes calls, and what it changed before the page knew of the action
	// would pass for the page's own doing. An element is asked for first anyway.
	if act.begun != nil && (a.Node == nil || isDrawn(a.Node)) {
		_, err = act.begun.wait(ctx)
	}
	var delivery screen.Delivery
	if err == nil {
		delivery, err = do(ctx, a, it)
	}
	if err != nil {
		_ = act.end(ctx) // the first error is the one to report
		return delivery, b.tabs.explain(err, a.Node)
	}
	own := delivery.After
	delivery.After = func(ctx context.Context) string {
		if own != nil {
			if effect := own(ctx); effect != "" {
				return effect
			}
		}
		return cmp.Or(locked(b.tabs, func() string { return b.tabs.mask(act.sideEffect()) }), pixelsChanged(ctx))
	}
	return delivery, nil
}

// sideEffect returns what an action did that the tree may not show. A write is
// told even if the page changed, since a spinner comes and goes.
func (act *action) sideEffect() string {
	if act.doc != nil && act.doc.frame.doc != act.doc {
		return ""
	}
	if n := act.focus; n != nil && act.sent == "" {
		return strings.TrimSuffix("the focus is on "+n.Describe()+" [ref="+n.Ref+"]", " [ref=]") + "."
	}
	if act.restyled != "" && act.sent == "" && !act.changed {
		return "only the page's styling changed: " + act.restyled + "."
	}
	return act.sent
}

func errNoDialog() error {
	return tool.Fail("no_dialog", "no alert, confirm or prompt is open. For a dialog in the page, click its button.")
}

// answer closes a script's dialog.
func (ts *tabs) answer(ctx context.Context, a screen.Action) (screen.Delivery, error) {
	var d *dialog
	ts.update(func() {
		if len(ts.dialogs) == 0 || ts.current == nil {
			return
		}
		d = ts.dialogs[0]
		// The page is still within the action that opened the dialog.
		ts.act = &action{tabs: ts, verb: a.Verb, tab: ts.current, doc: ts.current.main.doc, asked: map[string]int{}, effect: true}
	})
	if d == nil {
		return screen.Delivery{}, errNoDialog()
	}
	_, err := devtools.Start(d.session, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{
		Accept: a.Accept, PromptText: cmp.Or(a.Text, d.suggestion),
	}).Wait(ctx)
	if err == nil {
		_, err = ts.until(ctx, beginPatience, func() bool { return len(ts.dialogs) == 0 || ts.dialogs[0] != d })
	}
	if a.Accept {
		return screen.Delivery{Effect: "the dialog was accepted."}, err
	}
	return screen.Delivery{Effect: "the dialog was dismissed."}, err
}
