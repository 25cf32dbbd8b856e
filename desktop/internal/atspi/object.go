package atspi

import (
	"image"
	"iter"
	"strings"

	"github.com/godbus/dbus/v5"
)

// Path names an object within its app.
type Path = dbus.ObjectPath

// ID names an object for as long as it lives.
type ID struct {
	App  string
	Path Path
}

// Object is one widget as it was when it was read.
type Object struct {
	ID
	Owner       *App
	Role        Role
	Name        string
	Description string
	States      State
	Can         Interface
	Parent      *Object
	Children    []*Object
	ChildCount  int // as the app counts them; Children may hold fewer

	Box        image.Rectangle   // on the display; GTK 4 gives it within the window
	Text       string            // never read from a password field
	Length     int               // of the whole text, in characters
	Number     float64           // of a slider or the like
	Min, Max   float64           // its range
	Toggles    bool              // a cell that is a check box
	Labels     []Path            // the objects that label it
	Attributes map[string]string // of text fields
	Chosen     string            // the name of a combo box's choice
	Grid       *Grid             // of a table, which has no Children
	Level      int               // of a row in a tree, from 1
}

// All yields o and everything below it, parents first.
func (o *Object) All() iter.Seq[*Object] {
	return func(yield func(*Object) bool) { o.visit(yield) }
}

func (o *Object) visit(yield func(*Object) bool) bool {
	if !yield(o) {
		return false
	}
	for _, child := range o.Children {
		if !child.visit(yield) {
			return false
		}
	}
	if o.Grid != nil {
		for cell := range o.Grid.cells() {
			if !cell.visit(yield) {
				return false
			}
		}
	}
	return true
}

// Within returns the nearest object above o that has one of the roles, or nil.
func (o *Object) Within(roles ...Role) *Object {
	for above := o.Parent; above != nil; above = above.Parent {
		if above.Role.Is(roles...) {
			return above
		}
	}
	return nil
}

// IsPopover reports whether the object is one of GTK 4's, which is drawn in a window of its own.
func (o *Object) IsPopover() bool {
	return o.Owner.Toolkit == GTK4 && (o.Role == Menu || strings.HasPrefix(o.Name, "Gtk") && strings.Contains(o.Name, "Popover") && o.Role != MenuBar)
}

// Window returns the top-level object that holds o.
func (o *Object) Window() *Object {
	for o.Parent != nil && o.Parent.Parent != nil {
		o = o.Parent
	}
	return o
}

// Interface is a set of AT-SPI interfaces.
type Interface uint8

// The interfaces that Belay uses.
const (
	CanAct Interface = 1 << iota
	CanLocate
	CanText
	CanEdit
	CanValue
	CanSelect
	CanTable
)

// Has reports whether the set holds any of those in other.
func (i Interface) Has(other Interface) bool { return i&other != 0 }

func interfaces(names []string) (set Interface) {
	for _, name := range names {
		switch strings.TrimPrefix(name, prefix) {
		case "Action":
			set |= CanAct
		case "Component":
			set |= CanLocate
		case "Text":
			set |= CanText
		case "EditableText":
			set |= CanEdit
		case "Value":
			set |= CanValue
		case "Selection":
			set |= CanSelect
		case "Table":
			set |= CanTable
		}
	}
	return set
}

// State is a set of AT-SPI states.
type State uint64

// The states that Belay uses, at the bits that the protocol gives them.
const (
	Active             State = 1 << 1
	Checked            State = 1 << 4
	Defunct            State = 1 << 6
	Editable           State = 1 << 7
	Enabled            State = 1 << 8
	Expandable         State = 1 << 9
	Expanded           State = 1 << 10
	Focusable          State = 1 << 11
	Focused            State = 1 << 12
	Modal              State = 1 << 16
	MultiLine          State = 1 << 17
	MultiSelectable    State = 1 << 18
	Pressed            State = 1 << 20
	Selectable         State = 1 << 22
	Selected           State = 1 << 23
	Sensitive          State = 1 << 24
	Showing            State = 1 << 25
	Visible            State = 1 << 30
	ManagesDescendants State = 1 << 31
	Indeterminate      State = 1 << 32
	Required           State = 1 << 33
	InvalidEntry       State = 1 << 36
	IsDefault          State = 1 << 39
	Checkable          State = 1 << 41
	HasPopup           State = 1 << 42
	ReadOnly           State = 1 << 43
)

// Has reports whether the set holds any of those in other.
func (s State) Has(other State) bool { return s&other != 0 }

func states(words []uint32) State {
	if len(words) < 2 {
		return Defunct
	}
	return State(words[0]) | State(words[1])<<32
}
