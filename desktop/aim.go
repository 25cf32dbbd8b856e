package desktop

import (
	"context"
	"image"
	"slices"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Aim says what an action would press. Where that is not certain, as for Enter
// in a dialog that has no tree, the node is a button named after every
// candidate, so that the caller's policy sees the worst of them.
func (a *App) Aim(ctx context.Context, act screen.Action) (aim screen.Aim, err error) {
	err = a.inTurn(ctx, func() error {
		v, err := a.live(ctx)
		if err != nil {
			return err
		}
		w := v.top()
		aim.Node = act.Node
		place := image.Rectangle{a.hands.clicked.at, a.hands.clicked.at}.Inset(-8) // with no target, keys go where the last click did
		if act.Point != nil {
			at, err := a.camera.locate(ctx, *act.Point)
			if err != nil {
				return err
			}
			aim.Node, place = v.nodeAt(at), image.Rectangle{at, at}.Inset(-8)
		} else if act.Node != nil {
			place = act.Node.Box
		}
		if e := v.element(aim.Node); e == nil || e.Node.Role == "canvas" {
			aim.Private = v.byPrivateLabel(place)
		}
		if holder := v.holder(aim.Node); holder != nil && !holder.Popup {
			w = holder
		}
		if w.node.Role == "dialog" || w.tree == nil {
			aim.Dialog = w.title()
		}
		if w.node.Role == "dialog" {
			aim.Dialog = strings.TrimSpace(aim.Dialog + " " + prose(w.node))
			for n := range w.node.All() {
				if n.States.Has(screen.Secret) { // whatever it calls itself
					aim.Dialog += " (asks to authenticate)"
					break
				}
			}
		}
		aim.Node, err = a.reached(ctx, v, w, aim.Node, act)
		return err
	})
	return aim, err
}

// byPrivateLabel reports whether a place is at, right of or just below a label
// that asks for a password or a card.
func (v *view) byPrivateLabel(place image.Rectangle) bool {
	const longest, across, down = 40, 400, 24 // characters, as anything longer is prose; pixels
	for n := range v.screen.Root.All() {
		reach := image.Rectangle{n.Box.Min, n.Box.Max.Add(image.Pt(across, down))}
		if n.Role == "text" && len(n.Name) <= longest && reach.Overlaps(place) && outline.SoundsPrivate(n.Name) {
			return true
		}
	}
	return false
}

// live captures an app that has a window to act on.
func (a *App) live(ctx context.Context) (*view, error) {
	v, err := a.capture(ctx)
	if err == nil && len(v.shown) == 0 {
		return nil, tool.Fail("app_exited", "%s has no window. Open it again.", a.config.Name)
	}
	return v, err
}

// reached returns what an action on n ends by pressing.
func (a *App) reached(ctx context.Context, v *view, w *window, n *screen.Node, act screen.Action) (*screen.Node, error) {
	if n == nil && act.Point == nil && (act.Verb == "press" || act.Verb == "type") {
		n = v.focus(a.typedIn)
	}
	switch act.Verb {
	case "dialog":
		return v.answer(act.Accept)
	case "select":
		if n != nil && n.Role != "combobox" && n.Role != "listbox" {
			return anyOf(act.Values), nil
		}
	case "type": // typed blind, a tab or a line end can reach any button
		if e := v.element(n); !edits(e, act) && (e == nil || e.Field == nil && !e.InSheet() && !e.Can.Has(atspi.CanValue)) && strings.ContainsAny(act.Text, "\t\r\n") {
			return anyOf(v.pressable(w, "")), nil
		}
	case "press":
		key, held, err := x11.ParseChord(act.Key)
		if err != nil {
			return nil, tool.Fail("bad_key", "%v.", err)
		}
		return a.keyed(ctx, v, w, n, key, held)
	}
	return n, nil
}

// keyed returns what a key would press while focus has the keyboard.
func (a *App) keyed(ctx context.Context, v *view, w *window, focus *screen.Node, key x11.Key, held []x11.Key) (*screen.Node, error) {
	e := v.element(focus)
	inMenu := v.shown[len(v.shown)-1].Popup
	typing := e != nil && (e.Field != nil || e.Grid != nil || e.InSheet()) && !inMenu
	commanding := slices.ContainsFunc(held, func(k x11.Key) bool { return k != x11.Shift })
	isLetter := key > ' ' && key < 0x7f
	switch {
	case (key == x11.Enter || key == ' ') && e != nil && isPressable(focus) && !commanding:
		return focus, nil
	case key == x11.Enter && !commanding && typing && (e.States.Has(atspi.MultiLine) || w.node.Role != "dialog" && !e.Role.IsField()):
		return focus, nil
	case key == x11.Enter && !commanding, key == ' ' && e == nil:
		return v.entered(w, e, inMenu), nil
	case isLetter && !commanding && (typing || w.node.Role != "dialog" && !inMenu):
		return focus, nil
	case !commanding && !isLetter && key != x11.Delete && !key.IsFunction(), key == x11.Delete && e != nil && e.Field != nil:
		return focus, nil
	}
	if w.tree != nil && w.tree.Owner.Toolkit != atspi.GTK4 && !inMenu {
		if _, known := a.shortcuts[w.ID]; !known || w.node.Role == "dialog" {
			found, err := w.tree.Shortcuts(ctx)
			if err != nil {
				return nil, err
			}
			a.shortcuts[w.ID] = found
		}
		if isLetter && !commanding { // outside a field a mnemonic needs no Alt
			held = []x11.Key{x11.Alt}
		}
		var names []string
		for _, s := range a.shortcuts[w.ID] {
			if x11.Spells(s.Keys, key, held) {
				names = append(names, strings.TrimSpace(s.Name))
			}
		}
		if len(names) > 0 {
			return anyOf(names), nil
		}
	}
	switch {
	case isLetter && (!commanding || slices.Equal(held, []x11.Key{x11.Alt})) && (w.tree == nil || w.tree.Owner.Toolkit == atspi.GTK4 || inMenu):
		return anyOf(v.pressable(w, string(rune(key)))), nil
	case key == x11.Enter: // Control+Enter sends a message in most apps that have any
		return anyOf(v.pressable(w, "")), nil
	}
	return focus, nil
}

// entered returns what Enter would press when the focus is on no button.
func (v *view) entered(w *window, focus *element, inMenu bool) *screen.Node {
	for n := range v.screen.Root.All() {
		e := v.element(n)
		if e != nil && (inMenu && e.Role.IsMenuEntry() && e.States.Has(atspi.Selected) && len(n.Children) == 0 ||
			!inMenu && e.Window == w.ID && e.States.Has(atspi.IsDefault)) {
			return n
		}
	}
	if w.node.Role == "dialog" || inMenu || focus == nil {
		return anyOf(v.pressable(w, ""))
	}
	// In a main window, Enter in a field does what the button beside it does.
	var names []string
	for n := range w.node.All() {
		if field := focus.Node.Box; n.Role == "button" && n.Box.Min.Y < field.Max.Y+2*field.Dy() && n.Box.Max.Y > field.Min.Y {
			names = append(names, n.Name)
		}
	}
	if len(names) == 0 {
		return focus.Node
	}
	return anyOf(names)
}

func isPressable(n *screen.Node) bool {
	return n.Role == "button" || n.Role == "link" || n.Role == "checkbox" || n.Role == "switch" || n.Role == "radio" ||
		strings.HasPrefix(n.Role, "menuitem") || n.States.Has(screen.Clickable)
}

// pressable names what could be pressed in an open menu, or else in a window,
// and has the letter in its name.
func (v *view) pressable(w *window, letter string) (names []string) {
	const longest = 40 // read by OCR, anything longer is prose
	root, inMenu := w.node, v.shown[len(v.shown)-1].Popup
	if inMenu {
		root = v.screen.Root
	}
	for n := range root.All() {
		if isPressable(n) && !n.States.Has(screen.Disabled) && len(n.Name) <= longest &&
			strings.Contains(strings.ToLower(n.Name), strings.ToLower(letter)) && (!inMenu || n.Role != "button") &&
			(n.Role != "text" || w.tree == nil) {
			names = append(names, n.Name)
		}
	}
	return names
}

func anyOf(names []string) *screen.Node {
	if names = slices.Compact(slices.Clone(names)); len(names) == 0 {
		return nil
	}
	return &screen.Node{Role: "button", Name: strings.Join(names, " / ")}
}

// answer returns the button that accepts or dismisses the modal dialog.
func (v *view) answer(accept bool) (*screen.Node, error) {
	if v.top().node.Role != "dialog" {
		return nil, tool.Fail("no_dialog", "No dialog is open.")
	}
	words := []string{"cancel", "no", "close"}
	if accept {
		words = []string{"ok", "yes"}
	}
	var named *screen.Node
	for n := range v.top().node.All() {
		if e := v.element(n); accept && e != nil && e.States.Has(atspi.IsDefault) && !strings.EqualFold(n.Name, "cancel") && !strings.EqualFold(n.Name, "no") {
			return n, nil
		}
		if i := slices.Index(words, strings.ToLower(n.Name)); i >= 0 && isPressable(n) {
			named, words = n, words[:i+1]
		}
	}
	if named == nil {
		return nil, tool.Fail("ambiguous_target", "It is not plain which button of this dialog does that. Click one of: %s.",
			strings.Join(v.pressable(v.top(), ""), ", "))
	}
	return named, nil
}

// focus returns the element that has the keyboard, or is to be given it.
func (v *view) focus(typedIn string) *screen.Node {
	if e := v.elements[typedIn]; e != nil && e.Window == v.top().ID {
		return e.Node
	}
	var found *screen.Node
	for n := range v.active().node.All() {
		if n.States.Has(screen.Focused) {
			found = n
		}
	}
	return found
}

// active returns the window that keys go to.
func (v *view) active() *window {
	if i := slices.IndexFunc(v.shown, func(w *window) bool { return w.Active }); i >= 0 && v.screen.Modal == nil {
		return v.shown[i]
	}
	return v.top()
}

func (v *view) element(n *screen.Node) *element {
	if n == nil {
		return nil
	}
	return v.elements[n.Ref]
}

// holder returns the window that a node is in.
func (v *view) holder(n *screen.Node) *window {
	for _, w := range slices.Backward(v.shown) {
		if w.node.Contains(n) {
			return w
		}
	}
	return nil
}

// windowAt returns the topmost window at a point of the display.
func (v *view) windowAt(at image.Point) *window {
	for _, w := range slices.Backward(v.windows) {
		if at.In(w.Box) {
			return w
		}
	}
	return nil
}

// nodeAt returns the smallest element at a point. A label that was read by OCR
// stands for the button round it, whose edges are unknown, so the nearest counts.
func (v *view) nodeAt(at image.Point) *screen.Node {
	const nearby = 80
	w := v.windowAt(at)
	if w == nil || w.node == nil {
		return nil
	}
	root := w.node
	if w.Popup && len(root.Children) == 0 { // its entries are listed under what opened it
		root = v.screen.Root
	}
	var found, label *screen.Node
	least := nearby
	area := func(n *screen.Node) int { return n.Box.Dx() * n.Box.Dy() }
	for n := range root.All() {
		if n.Ref == "" || n.States.Has(screen.Offscreen) || w.Popup && !middle(n.Box).In(w.Box) {
			continue
		}
		inMenu := w.Popup && (strings.HasPrefix(n.Role, "menuitem") || n.Role == "option")
		if at.In(n.Box) && (found == nil || inMenu || area(n) <= area(found) && (!w.Popup || !strings.HasPrefix(found.Role, "menuitem"))) {
			found = n
		}
		away := max(n.Box.Min.X-at.X, at.X-n.Box.Max.X, 0) + 2*max(n.Box.Min.Y-at.Y, at.Y-n.Box.Max.Y, 0)
		if n.Role == "text" && away < least {
			label, least = n, away
		}
	}
	if label != nil && (found == nil || found.Role == "canvas" || found.Role == "dialog") {
		return label
	}
	return found
}
