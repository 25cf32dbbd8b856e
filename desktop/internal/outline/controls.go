package outline

import (
	"cmp"
	"image"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

// listedOptions is the most choices of a combo box that a snapshot prints.
const listedOptions = 12

// Number formats the value of a slider or the like.
func Number(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

// control outlines a widget that is named by what is written on it.
func (p *Pass) control(o *atspi.Object, role string) []*screen.Node {
	name, inside := p.name(o), p.children(o)
	written := caption(o)
	if role == "img" {
		return p.image(o, name, inside)
	}
	// A menu button is a wrapper round the button that does the work.
	if role == "button" && len(inside) > 0 && inside[0].Role == "button" && written == "" {
		inside[0].Name = cmp.Or(inside[0].Name, name, tip(o))
		return inside
	}
	if o.Owner.Toolkit == atspi.GTK4 && written != "" && (strings.Contains(strings.ReplaceAll(name, "_", ""), written) || len(o.Labels) == 0 && role != "button") {
		name = written
	}
	name = cmp.Or(name, written, squeeze(o.Text), tip(o))
	if strings.HasPrefix(role, "menuitem") {
		written = name
		name = accelerator.ReplaceAllString(name, "")
	}
	// A tab holds its page in GTK 3, and a row may hold controls of its own.
	inside = slices.DeleteFunc(inside, func(n *screen.Node) bool {
		if n.Role == "img" && !n.States.Has(screen.Clickable) {
			name = cmp.Or(name, n.Name)
			return true
		}
		return n.Role == "text" && strings.Contains(name+" "+written, squeeze(n.Name))
	})
	if name == "" && len(inside) == 1 && inside[0].Role == "canvas" {
		name, inside = spelt(inside[0].Children), nil
	}
	if name == "" && role == "tab" && len(inside) > 0 && o.Owner.Toolkit == atspi.GTK3 && len(o.Parent.Children) == 1 {
		return inside // the only page of a notebook that shows no tabs
	}
	if name == "" && len(inside) == 0 && strings.HasPrefix(role, "menuitem") {
		return nil // a separator
	}
	if role == "option" && len(inside) == 1 && inside[0].Name == "" { // a row is the label of its one control
		inside[0].Name = name
	}
	n := p.element(o, key{ID: o.ID}, role, name).Node
	n.Children = inside
	if name == "" && o.Role == atspi.ToggleButton && n.Box.Dx() > 3*n.Box.Dy() { // a home-made combo box
		n.Value = spelt(p.sight.Words(n.Box.Intersect(p.clip)))
	}
	if role == "menuitem" && len(inside) > 0 {
		n.States = n.States&^screen.Collapsed | screen.Expanded
	}
	return one(n)
}

func spelt(words []*screen.Node) string {
	var parts []string
	for _, word := range words {
		parts = append(parts, word.Name)
	}
	return strings.Join(parts, " ")
}

// image keeps the pictures that say something or can be clicked.
func (p *Pass) image(o *atspi.Object, name string, inside []*screen.Node) []*screen.Node {
	clickable := o.Can.Has(atspi.CanAct) && o.Owner.Toolkit == atspi.GTK3
	if clickable {
		name = cmp.Or(tip(o), name, squeeze(o.Text))
	}
	if name = cmp.Or(name, tip(o)); name == "" {
		return inside
	}
	n := p.element(o, key{ID: o.ID}, "img", name).Node
	if clickable {
		n.States |= screen.Clickable
	}
	return append(one(n), inside...)
}

// field outlines a widget that has a value.
func (p *Pass) field(o *atspi.Object, role string) []*screen.Node {
	e := p.element(o, key{ID: o.ID}, role, p.name(o))
	n := e.Node
	if role == "textbox" || role == "spinbutton" {
		n.Hint = cmp.Or(squeeze(o.Attributes["placeholder-text"]), tip(o), outerTip(o))
		p.fill(e, o)
	}
	if role != "textbox" && o.Can.Has(atspi.CanValue) {
		n.Value = cmp.Or(n.Value, Number(o.Number))
		if n.Hint == "" && o.Max > o.Min {
			n.Hint = Number(o.Min) + " to " + Number(o.Max)
		}
	}
	if role == "progressbar" && o.Max > o.Min {
		n.Value, n.Hint = strconv.Itoa(int(100*(o.Number-o.Min)/(o.Max-o.Min)))+"%", ""
	}
	if role == "textbox" { // its icons, and menus that it has opened
		return append(one(n), slices.DeleteFunc(p.children(o), func(n *screen.Node) bool { return n.Role == "text" || n.Role == "textbox" })...)
	}
	return one(n)
}

// fill gives an element the text of the field that it is typed into through.
func (p *Pass) fill(e *Element, field *atspi.Object) {
	n := e.Node
	e.Field, n.Value = field, field.Text
	if !field.States.Has(atspi.Editable) || field.States.Has(atspi.ReadOnly) {
		n.States |= screen.ReadOnly
	}
	if field.Length > atspi.MaxText {
		n.Value += "… (" + strconv.Itoa(field.Length) + " characters in all)"
	}
	// GTK 4 gives away the text of an ordinary entry that has been told to hide it.
	// Until it has been seen not to, the text is withheld.
	hidden := field.Role == atspi.PasswordText || p.secrets[field.ID]
	if !hidden && field.Owner.Toolkit == atspi.GTK4 && field.Length > 0 && field.Role != atspi.SpinButton && !field.States.Has(atspi.MultiLine) {
		if dots, seen := p.sight.Dots(p.box(field).Intersect(p.clip)); seen {
			p.secrets[field.ID], hidden = dots, dots
		} else if _, judged := p.secrets[field.ID]; !judged {
			n.Value = "(out of view)"
		}
	}
	if hidden {
		if field.Length > 0 {
			n.Value = Mask
		}
		conceal(n)
	}
}

// comboBox outlines a combo box as a value and its choices.
func (p *Pass) comboBox(o *atspi.Object) *screen.Node {
	e := p.element(o, key{ID: o.ID}, "combobox", p.label(o))
	n, own := e.Node, ownName(o)
	var open []*screen.Node
	var labels []string
	var visit func(*atspi.Object)
	visit = func(below *atspi.Object) {
		switch {
		case below.Role.IsField() && e.Field == nil:
			p.fill(e, below)
			n.States |= states(below, "textbox") & screen.Focused
		case below.Role.Is(atspi.MenuItem, atspi.CheckMenuItem, atspi.RadioMenuItem, atspi.ListItem) && o.Owner.Toolkit != atspi.GTK4:
			if name := ownName(below); name != "" {
				k := key{ID: below.ID}
				if o.Owner.Java { // which makes a new object each time it is asked
					k = key{ID: o.ID, row: name, cell: image.Pt(0, len(n.Children))}
				}
				option := p.element(below, k, "option", name).Node
				option.States &^= screen.Selected | screen.Offscreen | screen.Focused
				n.Children = append(n.Children, option)
			}
		case below.Role == atspi.PushButton && o.Owner.Toolkit == atspi.GTK4:
			n.Value = cmp.Or(n.Value, caption(below), p.drawn(below))
		case below.Role == atspi.Label:
			labels = append(labels, cmp.Or(below.Text, below.Name))
		case below.IsPopover():
			open = append(open, p.outline(below)...)
		default:
			for _, child := range below.Children {
				visit(child)
			}
		}
	}
	visit(o)
	// Without a label, GTK 3 and Qt name a combo box after what it shows.
	if e.Field == nil && o.Owner.Toolkit != atspi.GTK4 {
		n.Value = cmp.Or(o.Chosen, own)
	}
	if own != n.Value {
		n.Name = cmp.Or(n.Name, own)
	}
	n.Name = cmp.Or(n.Name, tip(o))
	if n.Value == "" && e.Field == nil { // a row of preferences, whose labels are its name and its value
		n.Value = strings.TrimSpace(strings.TrimPrefix(squeeze(strings.Join(labels, " ")), n.Name))
	}
	for _, option := range n.Children {
		if option.Name == n.Value {
			option.States |= screen.Selected
		} else if len(n.Children) > listedOptions {
			option.States |= screen.Unlisted
		}
	}
	n.Children = append(n.Children, open...)
	return n
}

// drawn reads the text that an opaque widget within o draws.
func (p *Pass) drawn(o *atspi.Object) string {
	for below := range o.All() {
		if opaque(below) {
			return spelt(p.sight.Words(p.box(below).Intersect(p.clip)))
		}
	}
	return ""
}
