package atspi

import (
	"context"
	"strings"
)

// Shortcut is a key that a menu entry or a button answers to.
type Shortcut struct {
	Name string // of the entry or button
	Keys string // as the toolkit spells them: <Primary>q, or Ctrl+Q
}

// Shortcuts returns the keys of a window's buttons and of its menus' entries,
// in closed menus too.
func (o *Object) Shortcuts(ctx context.Context) ([]Shortcut, error) {
	var found []Shortcut
	b, seen := o.Owner.batch(), map[Path]bool{}
	keysOf := func(path Path) {
		b.ask(path, "Action.GetKeyBinding", func(body reply) {
			// GTK 3 gives three: the mnemonic, the way through the menus, and the accelerator.
			if keys := strings.Split(as[string](body, 0), ";"); strings.Join(keys, "") != "" {
				b.get(path, "Accessible", "Name", func(body reply) {
					found = append(found, Shortcut{as[string](body, 0), keys[0]}, Shortcut{as[string](body, 0), keys[len(keys)-1]})
				})
			}
		}, int32(0))
	}
	var menu func(path Path)
	menu = func(path Path) {
		b.ask(path, "Accessible.GetChildren", func(body reply) {
			for _, child := range as[[][]any](body, 0) {
				if entry := pathOf(child); entry != "" && !seen[entry] && len(seen) < MaxObjects {
					seen[entry] = true
					keysOf(entry)
					menu(entry)
				}
			}
		})
	}
	for below := range o.All() {
		switch {
		case below.Role == MenuBar && !below.Box.Empty():
			menu(below.Path)
		case below.Role.Is(PushButton, ToggleButton, CheckBox):
			keysOf(below.Path)
		}
	}
	return found, b.wait(ctx)
}
