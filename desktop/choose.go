package desktop

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// plain returns a choice's name as it is compared.
func plain(name string) string {
	return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(name), " ")), ".…")
}

// choice finds the one among the candidates that has the name, or else the only one that starts with it.
func choice(candidates []*screen.Node, name string) (*screen.Node, error) {
	const listed = 30
	var begun []*screen.Node
	var names []string
	for _, n := range candidates {
		if plain(n.Name) == plain(name) {
			begun = []*screen.Node{n}
			break
		}
		if strings.HasPrefix(plain(n.Name), plain(name)) {
			begun = append(begun, n)
		}
		if len(names) < listed {
			names = append(names, n.Name)
		}
	}
	switch {
	case len(begun) != 1:
		return nil, tool.Fail("no_such_option", "%q is not one of the choices, which include %q.", name, names)
	case begun[0].States.Has(screen.Disabled):
		return nil, tool.Fail("disabled", "%s is disabled.", begun[0].Describe())
	}
	return begun[0], nil
}

func choices(n *screen.Node) (found []*screen.Node) {
	for below := range n.All() {
		if below != n && below.Name != "" && slices.Contains([]string{"option", "tab", "cell", "treeitem"}, below.Role) {
			found = append(found, below)
		}
	}
	return found
}

// choose selects in a combo box, list, table or set of tabs, or follows a path through menus.
func (a *App) choose(ctx context.Context, v *view, e *element, values []string) (readBack, error) {
	if isMenu(e.Node) {
		return nil, a.follow(ctx, v, e.Node, values)
	}
	candidates := choices(e.Node)
	switch {
	case len(candidates) == 0:
		return nil, undelivered("the widget does not list its choices")
	case len(values) != 1 && (e.Node.Role == "combobox" || e.Node.Role == "tablist"):
		return nil, tool.Fail("bad_value", "%s takes one value.", e.Node.Describe())
	}
	var picked []*element
	for _, value := range values {
		n, err := choice(candidates, value)
		if err != nil {
			return nil, err
		}
		picked = append(picked, v.element(n))
	}
	if e.Node.Role == "listbox" || e.Grid != nil {
		if err := e.ClearSelection(ctx); err != nil && !errors.Is(err, atspi.ErrRefused) {
			return nil, err
		}
	}
	for _, p := range picked {
		var err error
		switch {
		case e.Node.Role == "combobox":
			err = pickInCombo(ctx, p)
		case p.Table != nil:
			err = p.Table.SelectRow(ctx, p.Row)
		case e.Owner.Toolkit == atspi.Qt:
			err = p.Do(ctx, "press", "toggle")
		default:
			err = p.Parent.Select(ctx, p.Object)
		}
		if err != nil {
			return nil, refused(err, "the widget's selection cannot be set")
		}
	}
	return a.readChoice(e.Node, values), nil
}

func pickInCombo(ctx context.Context, option *element) error {
	if option.Owner.Toolkit == atspi.Qt { // which would only highlight it
		return atspi.ErrRefused
	}
	return option.Within(atspi.ComboBox).Select(ctx, option.Object)
}

func isMenu(n *screen.Node) bool {
	return n.Role == "menubar" || n.Role == "menuitem" || n.Role == "menu" || n.Role == "button"
}

// readChoice checks that the values are what a widget shows as chosen.
func (a *App) readChoice(n *screen.Node, values []string) readBack {
	return func(ctx context.Context) (string, bool) {
		s, err := a.Capture(ctx)
		if err != nil || s.Find(n.Ref) == nil {
			return "", false
		}
		now := s.Find(n.Ref)
		chosen := []string{now.Value}
		if now.Role != "combobox" {
			chosen = nil
			for _, c := range choices(now) {
				if c.States.Has(screen.Selected) {
					chosen = append(chosen, c.Name)
				}
			}
		}
		missing := func(value string) bool {
			return !slices.ContainsFunc(chosen, func(name string) bool { return strings.HasPrefix(plain(name), plain(value)) })
		}
		return strings.Join(chosen, ", "), !slices.ContainsFunc(values, missing)
	}
}

// follow clicks n, and then each named entry among those that the last click brought up.
func (a *App) follow(ctx context.Context, v *view, n *screen.Node, path []string) error {
	candidates := n.Children
	for i := -1; i < len(path); i++ {
		if i >= 0 {
			var err error
			if n, err = choice(candidates, path[i]); err != nil {
				return errors.Join(err, a.dismissMenus(ctx))
			}
			candidates = n.Children
		}
		if n.Role == "menubar" || n.Role == "menu" || n.Role == "menuitem" && len(n.Children) > 0 && i < len(path)-1 {
			continue // it is open already
		}
		if err := a.clickStep(ctx, v, n); err != nil || i == len(path)-1 {
			return err
		}
		after, err := a.settle(ctx)
		if err != nil {
			return err
		}
		candidates, v = after.entriesSince(v), after
	}
	return nil
}

// clickStep clicks by the best rung, within an action that has several steps.
func (a *App) clickStep(ctx context.Context, v *view, n *screen.Node) error {
	a.motion.Act()
	a.wait = patience{reaction: reactionTime}
	if e := v.element(n); e != nil && n.Role != "combobox" {
		if err := a.activate(ctx, e, 1); !errors.Is(err, tool.ErrNotDelivered) {
			return err
		}
	}
	at, err := a.hands.pointOf(ctx, v, n)
	if err != nil {
		return err
	}
	if n.Role == "combobox" { // its arrow, as its entry would only take the focus
		at.X = max(at.X, n.Box.Max.X-12)
	}
	if err := errors.Join(a.hands.input.Move(ctx, at), a.hands.hush(ctx)); err != nil {
		return err
	}
	a.motion.Act()
	return a.hands.input.Click(ctx, x11.Left, 1, nil)
}

// entriesSince returns what can be picked now that could not be before.
func (v *view) entriesSince(before *view) (entries []*screen.Node) {
	for n := range v.screen.Root.All() {
		old := before.screen.Find(n.Ref)
		inPopup := n.Role == "option" && old != nil && old.Box != n.Box
		if n.Ref != "" && n.Name != "" && (old == nil || inPopup) && (isPressable(n) || n.Role == "option" || n.Role == "cell") {
			entries = append(entries, n)
		}
	}
	return entries
}

func (a *App) dismissMenus(ctx context.Context) error {
	const deepest = 5
	for range deepest {
		v, err := a.settle(ctx)
		if err != nil || len(v.shown) == 0 || !v.shown[len(v.shown)-1].Popup {
			return err
		}
		a.motion.Act()
		a.wait = patience{reaction: reactionTime}
		if err := a.hands.input.Press(ctx, []x11.Key{x11.Escape}, nil); err != nil {
			return err
		}
	}
	return nil
}

// pick is select on the pixel rung.
func (a *App) pick(ctx context.Context, v *view, n *screen.Node, values []string) (readBack, error) {
	e := v.element(n)
	switch {
	case n == nil:
		return nil, tool.Fail("bad_target", "select needs an element. Click the point, and then the choice.")
	case e == nil || isMenu(n):
		return nil, a.follow(ctx, v, n, values)
	case n.Role == "combobox" && len(n.Children) > 0 && e.Owner.Toolkit == atspi.Qt:
		return a.readChoice(n, values), a.pickByKeys(ctx, v, n, values[0])
	case n.Role == "combobox":
		return a.readChoice(n, values), a.follow(ctx, v, n, values)
	case len(choices(n)) == 0:
		return nil, tool.Fail("not_selectable", "%s has no choices. Select in a combobox, list, table, tablist or menu.", n.Describe())
	}
	for i, value := range values {
		c, err := choice(choices(n), value)
		if err != nil {
			return nil, err
		}
		var held []x11.Key
		if i > 0 {
			held = []x11.Key{x11.Control}
		}
		if _, err := a.hands.moveTo(ctx, v, c, nil); err != nil {
			return nil, err
		}
		if err := a.hands.input.Click(ctx, x11.Left, 1, held); err != nil {
			return nil, err
		}
	}
	return a.readChoice(n, values), nil
}

// pickByKeys opens a combo box and counts its way down, which needs no scrolling.
func (a *App) pickByKeys(ctx context.Context, v *view, n *screen.Node, value string) error {
	option, err := choice(n.Children, value)
	if err != nil {
		return err
	}
	if !v.shown[len(v.shown)-1].Popup {
		if err := a.clickStep(ctx, v, n); err != nil {
			return err
		}
		if _, err := a.settle(ctx); err != nil {
			return err
		}
	}
	keys := []x11.Key{x11.Home}
	for _, earlier := range n.Children[:slices.Index(n.Children, option)] {
		if !earlier.States.Has(screen.Disabled) {
			keys = append(keys, x11.Down)
		}
	}
	a.motion.Act()
	a.wait = patience{reaction: reactionTime}
	return a.hands.input.Press(ctx, append(keys, x11.Enter), nil)
}
