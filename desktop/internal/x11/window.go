package x11

import (
	"context"
	"image"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

const (
	maxWindows  = 256
	maxProperty = 1024 // in units of four bytes
)

// Window is a top-level window that is on show.
type Window struct {
	ID     uint32
	Title  string
	Box    image.Rectangle // without the window manager's frame or the app's own shadow
	Owner  uint32          // the window that it is a dialog of, or 0
	Active bool            // has the keyboard
	Dialog bool
	Modal  bool
	Splash bool
	Popup  bool // a menu or the like, which the window manager does not manage
	Tip    bool // a popup that is a tooltip
}

// Windows returns the windows from the bottom to the top.
func (d *Display) Windows(ctx context.Context) ([]Window, error) {
	var windows []Window
	err := exchange(ctx, func() error {
		managed, active := d.property(d.root, d.atoms["_NET_CLIENT_LIST_STACKING"]), d.property(d.root, d.atoms["_NET_ACTIVE_WINDOW"])
		tree, err := xproto.QueryTree(d.conn, d.root).Reply()
		if err != nil {
			return err
		}
		var pending []func() (Window, bool)
		for _, id := range words(managed()) {
			pending = append(pending, d.describe(xproto.Window(id), false))
		}
		children := tree.Children[max(len(tree.Children)-maxWindows, 0):]
		cookies := make([]xproto.GetWindowAttributesCookie, len(children))
		for i, id := range children {
			cookies[i] = xproto.GetWindowAttributes(d.conn, id)
		}
		for i, cookie := range cookies {
			if a, err := cookie.Reply(); err == nil && a.OverrideRedirect && a.MapState == xproto.MapStateViewable && a.Class == xproto.WindowClassInputOutput {
				pending = append(pending, d.describe(children[i], true))
			}
		}
		focused := words(active())
		for _, answer := range pending {
			if w, ok := answer(); ok {
				w.Active = slices.Contains(focused, w.ID)
				windows = append(windows, w)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return windows, nil
}

// describe sends the questions about a window, and returns what awaits the answers.
func (d *Display) describe(id xproto.Window, popup bool) func() (Window, bool) {
	geometry, origin := xproto.GetGeometry(d.conn, xproto.Drawable(id)), xproto.TranslateCoordinates(d.conn, id, d.root, 0, 0)
	attributes := xproto.GetWindowAttributes(d.conn, id)
	name, oldName := d.property(id, d.atoms["_NET_WM_NAME"]), d.property(id, xproto.AtomWmName)
	owner, state := d.property(id, xproto.AtomWmTransientFor), d.property(id, d.atoms["_NET_WM_STATE"])
	kind, shadow := d.property(id, d.atoms["_NET_WM_WINDOW_TYPE"]), d.property(id, d.atoms["_GTK_FRAME_EXTENTS"])
	return func() (Window, bool) {
		size, err1 := geometry.Reply()
		at, err2 := origin.Reply()
		shown, err3 := attributes.Reply()
		if err1 != nil || err2 != nil || err3 != nil || shown.MapState != xproto.MapStateViewable {
			return Window{}, false
		}
		kinds := words(kind())
		is := func(name string) bool { return slices.Contains(kinds, uint32(d.atoms["_NET_WM_WINDOW_TYPE_"+name])) }
		w := Window{
			ID: uint32(id), Title: title(name(), oldName()), Popup: popup, Dialog: is("DIALOG"), Splash: is("SPLASH"), Tip: is("TOOLTIP"),
			Box:   image.Rect(0, 0, int(size.Width), int(size.Height)).Add(image.Pt(int(at.DstX), int(at.DstY))),
			Modal: slices.Contains(words(state()), uint32(d.atoms["_NET_WM_STATE_MODAL"])),
		}
		if owners := words(owner()); len(owners) > 0 {
			w.Owner = owners[0]
		}
		if e := words(shadow()); len(e) == 4 {
			w.Box = image.Rect(w.Box.Min.X+int(e[0]), w.Box.Min.Y+int(e[2]), w.Box.Max.X-int(e[1]), w.Box.Max.Y-int(e[3]))
		}
		// Toolkits keep tiny or distant windows for their own purposes.
		return w, w.Box.Overlaps(d.Bounds) && w.Box.Dx() > 4 && w.Box.Dy() > 4
	}
}

func title(name, latin1 []byte) string {
	if len(name) > 0 || utf8.Valid(latin1) {
		if len(name) == 0 {
			name = latin1
		}
		return strings.ToValidUTF8(string(name), "")
	}
	var b strings.Builder
	for _, c := range latin1 {
		b.WriteRune(rune(c))
	}
	return b.String()
}

func (d *Display) property(id xproto.Window, name xproto.Atom) func() []byte {
	cookie := xproto.GetProperty(d.conn, false, id, name, xproto.GetPropertyTypeAny, 0, maxProperty)
	return func() []byte {
		reply, err := cookie.Reply()
		if err != nil || reply == nil {
			return nil
		}
		return reply.Value[:min(len(reply.Value), 4*maxProperty)]
	}
}

func words(data []byte) (values []uint32) {
	for ; len(data) >= 4 && len(values) < maxWindows; data = data[4:] {
		values = append(values, xgb.Get32(data))
	}
	return values
}

// JavaHasFocus reports whether the keyboard is with a Java program, which
// keeps a window of its own for it.
func (d *Display) JavaHasFocus(ctx context.Context) bool {
	var name []byte
	err := exchange(ctx, func() error {
		focus, err := xproto.GetInputFocus(d.conn).Reply()
		if err == nil {
			name = d.property(focus.Focus, xproto.AtomWmName)()
		}
		return err
	})
	return err == nil && string(name) == "FocusProxy"
}

// Activate raises a window and gives it the keyboard.
func (d *Display) Activate(ctx context.Context, id uint32) error {
	const fromPager = 2 // which the window manager always obeys
	return exchange(ctx, func() error { return d.tell(d.root, id, "_NET_ACTIVE_WINDOW", fromPager) })
}

// CloseWindow asks a window to close, as its close button does.
func (d *Display) CloseWindow(ctx context.Context, id uint32) error {
	return exchange(ctx, func() error { return d.tell(d.root, id, "_NET_CLOSE_WINDOW") })
}

func (d *Display) tell(to xproto.Window, about uint32, message string, data ...uint32) error {
	var mask uint32
	if to == d.root {
		mask = xproto.EventMaskSubstructureRedirect
	}
	event := xproto.ClientMessageEvent{
		Format: 32, Window: xproto.Window(about), Type: d.atoms[message],
		Data: xproto.ClientMessageDataUnionData32New(append(data, make([]uint32, 5-len(data))...)),
	}
	return xproto.SendEventChecked(d.conn, false, to, mask, string(event.Bytes())).Check()
}

// Drain returns when the active window's program has read all input sent so
// far. It reports false if the program cannot say, or does not within wait.
func (d *Display) Drain(ctx context.Context, wait time.Duration) bool {
	d.keys.Lock()
	defer d.keys.Unlock()
	return d.drain(ctx, wait)
}

func (d *Display) drain(ctx context.Context, wait time.Duration) bool {
	const recheck = 100 * time.Millisecond
	for len(d.pongs) > 0 {
		<-d.pongs
	}
	first := d.pings + 1
	// The ping is repeated, as the window may close before it answers.
	for deadline := time.Now().Add(wait); time.Now().Before(deadline); {
		d.pings++
		serial, sent := d.pings, false
		err := exchange(ctx, func() error {
			active, ping := words(d.property(d.root, d.atoms["_NET_ACTIVE_WINDOW"])()), uint32(d.atoms["_NET_WM_PING"])
			if len(active) == 0 || !slices.Contains(words(d.property(xproto.Window(active[0]), d.atoms["WM_PROTOCOLS"])()), ping) {
				return nil
			}
			sent = true
			return d.tell(xproto.Window(active[0]), active[0], "WM_PROTOCOLS", ping, serial, active[0])
		})
		if err != nil || !sent {
			return false
		}
		select {
		case got := <-d.pongs:
			if got >= first && got <= serial {
				return true
			}
		case <-time.After(recheck):
		case <-ctx.Done():
			return false
		}
	}
	return false
}
