// Package outline turns what a toolkit says of a window into the tree that an
// agent reads: ARIA roles, the names that a person would see, and no layout.
//
// A [Builder] lives as long as its app, so that a widget keeps its ref. Each
// capture is one [Pass], which remembers the widget behind every ref.
package outline

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"image"
	"slices"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

// maxRefs bounds the memory that an app can fill by making widgets.
const maxRefs = 200_000

// key is what a ref stands for. Toolkits make a table's cells anew at will, so
// a cell is known by its column and by what its row is called, which outlasts
// sorting. In a spreadsheet it is known by its place.
type key struct {
	atspi.ID
	row  string
	cell image.Point // column and row, from 1; zero where that is no part of the key
}

// Builder hands out refs. The zero value needs only Refs.
type Builder struct {
	Refs *screen.Refs

	seed    maphash.Seed
	known   map[key]string
	secrets map[atspi.ID]bool // false for a field that has been seen to show its text
}

// Conceal treats a field as a password field from now on.
func (b *Builder) Conceal(id atspi.ID) { b.secrets[id] = true }

// Element is the widget behind a ref.
type Element struct {
	*atspi.Object
	Node    *screen.Node
	Field   *atspi.Object // what takes text: the object itself, or a combo box's entry
	Offset  image.Point   // from the toolkit's coordinates to the display's
	Clip    image.Rectangle
	Window  uint32
	InPopup bool          // it is drawn in a menu's window, over its own
	Table   *atspi.Object // of a cell
	Row     int           // of a cell, from 0
}

// InSheet reports whether the element is a spreadsheet's cell.
func (e *Element) InSheet() bool { return e.Table != nil && e.Table.Grid.IsSheet() }

// Sight is what a pass needs to know beyond the tree.
type Sight interface {
	// Words reads a part of the display that the toolkit says nothing about.
	Words(image.Rectangle) []*screen.Node
	// Dots reports whether a field is drawn as a row of dots.
	Dots(image.Rectangle) (dots, seen bool)
	// Restless reports whether an object has been changing by itself.
	Restless(atspi.ID) bool
}

// Pass outlines the windows of one capture.
type Pass struct {
	Elements map[string]*Element

	*Builder
	sight     Sight
	window    uint32
	offset    image.Point
	clip      image.Rectangle
	popups    []image.Rectangle
	inPopover bool
	byPath    map[atspi.Path]*atspi.Object
}

// Begin starts a capture.
func (b *Builder) Begin(sight Sight) *Pass {
	if b.secrets == nil {
		b.secrets, b.seed = map[atspi.ID]bool{}, maphash.MakeSeed()
	}
	if b.known == nil || len(b.known) > maxRefs {
		b.known = map[key]string{}
	}
	return &Pass{Builder: b, sight: sight, Elements: map[string]*Element{}}
}

// Offset returns what takes the coordinates in a window's tree to those of the display.
func Offset(top *atspi.Object, box image.Rectangle) image.Point {
	if top.Owner.Toolkit != atspi.GTK4 {
		return image.Point{}
	}
	return box.Min.Add(box.Size().Sub(top.Box.Size()).Div(2)) // its origin is inside an even border
}

// Window returns the content of the window with the given id and place on the
// display. popups are the places of the open windows that have no tree of their own.
func (p *Pass) Window(top *atspi.Object, id uint32, box image.Rectangle, popups []image.Rectangle) []*screen.Node {
	p.window, p.clip, p.offset, p.popups = id, box, Offset(top, box), popups
	p.byPath = map[atspi.Path]*atspi.Object{}
	for o := range top.All() {
		p.byPath[o.Path] = o
	}
	nodes := p.children(top)
	if top.Role.Is(atspi.PopupMenu, atspi.Menu) {
		nodes = []*screen.Node{{Role: "menu", Children: nodes, Box: box}}
	}
	return nameByNeighbour(nodes)
}

// Ref returns the lasting ref of an object that is not outlined, such as a window.
func (p *Pass) Ref(id atspi.ID) string { return p.ref(key{ID: id}) }

func (p *Pass) ref(k key) string {
	if p.known[k] == "" {
		p.known[k] = p.Refs.Next()
	}
	return p.known[k]
}

func (p *Pass) box(o *atspi.Object) image.Rectangle {
	if o.Box.Empty() {
		return image.Rectangle{}
	}
	return o.Box.Add(p.offset)
}

// element makes the node of a widget that can be a target.
func (p *Pass) element(o *atspi.Object, k key, role, name string) *Element {
	n := &screen.Node{Ref: p.ref(k), Role: role, Name: name, Box: p.box(o), States: states(o, role)}
	if !n.Box.Empty() && !n.Box.Overlaps(p.clip) && !o.Role.IsMenuEntry() {
		n.States |= screen.Offscreen
	}
	if p.sight.Restless(o.ID) {
		n.States |= screen.Restless
	}
	e := &Element{Object: o, Node: n, Offset: p.offset, Clip: p.clip, Window: p.window}
	e.InPopup = p.inPopover || o.Within(atspi.Menu, atspi.PopupMenu) != nil || role == "option" && o.Within(atspi.ComboBox) != nil
	p.Elements[n.Ref] = e
	return e
}

// children outlines what is in o, in the order in which it is seen: grids keep
// theirs in any order.
func (p *Pass) children(o *atspi.Object) []*screen.Node {
	type part struct {
		nodes []*screen.Node
		box   image.Rectangle
	}
	var parts []part
	for _, child := range o.Children {
		if nodes := p.outline(child); len(nodes) > 0 {
			box := extent(nodes)
			if box.Empty() && len(parts) > 0 {
				box = parts[len(parts)-1].box
			}
			parts = append(parts, part{nodes, box})
		}
	}
	if o.Role.Is(atspi.Panel, atspi.Filler, atspi.Frame, atspi.Dialog) {
		slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.box.Min.Y, b.box.Min.Y) })
		for rest := parts; len(rest) > 0; {
			n := 1
			for n < len(rest) && abreast(rest[0].box, rest[n].box) {
				n++
			}
			slices.SortStableFunc(rest[:n], func(a, b part) int { return cmp.Compare(a.box.Min.X, b.box.Min.X) })
			rest = rest[n:]
		}
	}
	var nodes []*screen.Node
	for _, part := range parts {
		nodes = append(nodes, part.nodes...)
	}
	if o.ChildCount > atspi.MaxChildren && len(nodes) > 0 {
		nodes = append(nodes, &screen.Node{Role: "text", Name: fmt.Sprintf("(only the first %d of %d are read; take a screenshot for the rest)", atspi.MaxChildren, o.ChildCount)})
	}
	return nodes
}

func extent(nodes []*screen.Node) (box image.Rectangle) {
	for _, n := range nodes {
		if n.Box.Empty() {
			box = box.Union(extent(n.Children))
		}
		box = box.Union(n.Box)
	}
	return box
}

func abreast(a, b image.Rectangle) bool {
	return (min(a.Max.Y, b.Max.Y)-max(a.Min.Y, b.Min.Y))*2 >= min(a.Dy(), b.Dy())
}

func (p *Pass) outline(o *atspi.Object) []*screen.Node {
	role := roleOf(o)
	switch {
	case o.Role.Is(atspi.ScrollBar, atspi.Separator, atspi.ToolTip, atspi.Ruler, atspi.Animation):
		return nil
	case o.Box.Empty() && (role == "menubar" || role != "" && o.Owner.Toolkit == atspi.GTK4 && o.Can.Has(atspi.CanLocate)):
		return nil // never laid out
	case o.Owner.GTK2 && o.Parent.Role == atspi.Menu && !slices.ContainsFunc(p.popups, p.box(o).Inset(2).In):
		return nil // of a menu that has closed, whose entries keep their places
	case o.Grid != nil:
		return one(p.table(o))
	case opaque(o):
		return append(p.children(o), p.picture(o)...)
	case o.Role == atspi.RootPane && o.Box.Min == o.Window().Box.Min:
		// LibreOffice places the widgets that it draws itself as if there were no menu bar above them.
		defer func(outer image.Point) { p.offset = outer }(p.offset)
		p.offset.Y += o.Window().Box.Max.Y - o.Box.Max.Y
	case o.Role == atspi.Filler && o.Owner.Toolkit == atspi.GTK3: // GTK's widgets among them are placed rightly
		defer func(outer image.Point) { p.offset = outer }(p.offset)
		p.offset = image.Point{}
	case o.IsPopover():
		defer p.enter(o)()
		role = "menu"
	case o.Role.Is(atspi.ScrollPane, atspi.Viewport) && !o.Box.Empty():
		defer func(outer image.Rectangle) { p.clip = outer }(p.clip)
		p.clip = p.clip.Intersect(p.box(o))
	}
	switch {
	case o.IsDocument():
		return p.document(o)
	case o.Role == atspi.Heading && o.Document() != nil && o.States.Has(atspi.Editable):
		e := p.element(o, key{ID: o.ID}, role, squeeze(o.Text))
		e.Field = o
		return one(e.Node)
	}
	switch role {
	case "":
		nodes := p.children(o)
		if len(nodes) == 0 && o.Owner.Java && o.Box.Dx() >= 200 && o.Box.Dy() >= 100 {
			return p.picture(o) // Java leaves out what an app paints itself, such as an editor's text
		}
		return nodes
	case "text", "heading":
		return p.prose(o, role)
	case "textbox", "searchbox", "spinbutton", "slider", "progressbar", "meter":
		return p.field(o, role)
	case "combobox":
		return one(p.comboBox(o))
	case "button", "checkbox", "radio", "switch", "link", "tab", "menuitem", "menuitemcheckbox", "menuitemradio",
		"option", "treeitem", "img":
		return p.control(o, role)
	}
	return p.container(o, role)
}

// enter moves the pass into a GTK 4 popover, whose place is given as if it were
// at its window's corner, and returns what moves it out again.
func (p *Pass) enter(popover *atspi.Object) (leave func()) {
	offset, clip, was := p.offset, p.clip, p.inPopover
	distance := func(box image.Rectangle) int {
		d := box.Size().Sub(popover.Box.Size())
		return max(d.X, -d.X) + max(d.Y, -d.Y)
	}
	if len(p.popups) > 0 {
		p.clip = slices.MinFunc(p.popups, func(a, b image.Rectangle) int { return cmp.Compare(distance(a), distance(b)) })
		p.offset = p.clip.Min.Add(p.clip.Size().Sub(popover.Box.Size()).Div(2)).Sub(popover.Box.Min)
	}
	p.inPopover = true
	return func() { p.offset, p.clip, p.inPopover = offset, clip, was }
}

func one(n *screen.Node) []*screen.Node { return []*screen.Node{n} }

func (p *Pass) prose(o *atspi.Object, role string) []*screen.Node {
	text := strings.TrimSpace(strings.ReplaceAll(cmp.Or(o.Text, o.Name), "\ufffc", ""))
	if text == "" {
		return p.children(o)
	}
	n := &screen.Node{Key: maphash.Comparable(p.seed, o.ID), Role: role, Name: text, Box: p.box(o)}
	if !n.Box.Empty() && !n.Box.Overlaps(p.clip) {
		n.States |= screen.Offscreen
	}
	if p.sight.Restless(o.ID) {
		n.States |= screen.Restless
	}
	return append(one(n), p.children(o)...)
}

func (p *Pass) container(o *atspi.Object, role string) []*screen.Node {
	nodes, name := p.children(o), p.name(o)
	if len(nodes) > 0 && nodes[0].Role == "text" && nodes[0].Name == name && role == "group" {
		nodes = nodes[1:] // a frame's caption
	}
	switch {
	case len(nodes) == 0:
		return nil
	case role == "group" && name == "", role == "toolbar" && len(nodes) == 1, role == "tablist" && nodes[0].Role != "tab",
		role == "menu" && len(nodes) == 1 && nodes[0].Role == "menu":
		return nodes
	case role == "group" && len(nodes) == 1 && nodes[0].Ref != "":
		nodes[0].Name = cmp.Or(nodes[0].Name, name)
		return nodes
	}
	n := p.element(o, key{ID: o.ID}, role, name).Node
	if role == "tablist" { // which Qt names after its current tab
		n.Name = p.label(o)
	}
	n.Children = nodes
	return one(n)
}

// picture outlines a widget that draws its own content.
func (p *Pass) picture(o *atspi.Object) []*screen.Node {
	if p.inPopover && o.Name == "GtkCellView" { // a combo box's choice
		return p.sight.Words(p.box(o).Intersect(p.clip))
	}
	n := p.element(o, key{ID: o.ID}, "canvas", p.name(o)).Node
	labelled := extentsOf(o, p.offset)
	for _, word := range p.sight.Words(n.Box.Intersect(p.clip)) {
		if !slices.ContainsFunc(labelled, word.Box.Overlaps) {
			n.Children = append(n.Children, word)
		}
	}
	if len(n.Children) == 0 && n.Name == "" && min(n.Box.Dx(), n.Box.Dy()) < 64 {
		return nil
	}
	return one(n)
}

// extentsOf returns the boxes of the widgets within o that speak for themselves.
func extentsOf(o *atspi.Object, offset image.Point) (boxes []image.Rectangle) {
	for below := range o.All() {
		if below != o && roleOf(below) != "" {
			boxes = append(boxes, below.Box.Add(offset))
		}
	}
	return boxes
}
