package screen

import (
	"image"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/belay-host/belay/tool"
)

// Node is one element, or with the role "text" a run of prose. It must not be
// changed once a capture has returned it.
type Node struct {
	Key    uint64 // tells a node with no ref from others across captures; optional
	Ref    string // empty for prose, and for what cannot be acted on
	Role   string // an ARIA role, or "text"
	Name   string // the accessible name, or the prose
	Value  string // never the real one if the node is Secret or Payment
	States State
	Level  int             // of a heading or tree item
	URL    string          // of a link or frame
	Hint   string          // what an unnamed control seems to be, or why a field is invalid
	Box    image.Rectangle // where the surface knows it without asking
	Unread int             // rows at its end that a first look left out

	// Words, of a phrase that was read from pixels, says where each word of its Name is.
	Words []Span
	// Part is those of the words that a target named. Box is then theirs alone.
	Part string

	Children []*Node
}

// State is a set of an element's states.
type State uint32

// The states.
const (
	Disabled State = 1 << iota
	Checked
	Mixed
	Selected
	Expanded
	Collapsed
	Pressed
	Focused
	Required
	Invalid
	ReadOnly
	Secret    // holds, or has held, a password
	OneTime   // takes a one-time code
	Clickable // reacts to a click, though its role does not say so
	Offscreen // it and all below it are out of view
	Restless  // its last change, or that of its list of children, came by itself
	Typed     // its value is what the agent typed, and so proves nothing
	Scrollable
	Draggable
	Unlisted  // it can be a target, and be found, but is not otherwise shown
	Payment   // takes a card's number or security code
	Current   // the page, step or date that one is at, among its like
	Popup     // it opens a menu, list or dialog
	Ascending // a column by which its table is sorted
	Descending
	Split    // the first boxes of a code that has one for each character
	Terminal // its lines are its children
)

// Has reports whether s has any of the states in other.
func (s State) Has(other State) bool { return s&other != 0 }

// Describe returns the node's role and name, as in `button "Save"`.
func (n *Node) Describe() string {
	if name := n.label(); name != "" {
		return n.Role + " " + quote(name, maxName)
	}
	return n.Role
}

// label is what the node goes by: its name, or else its hint.
func (n *Node) label() string {
	if n.Name != "" {
		return n.Name
	}
	return n.Hint
}

// IsTerminal reports whether n is a terminal, whose name may follow the program that runs in it.
func (n *Node) IsTerminal() bool { return n.Role == "textbox" && n.Hint == "terminal" }

// All yields n and everything below it, in document order.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.each(yield) }
}

func (n *Node) each(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	if !yield(n) {
		return false
	}
	for _, c := range n.Children {
		if !c.each(yield) {
			return false
		}
	}
	return true
}

// Contains reports whether other is n or lies below it. Nodes with the same
// ref are the same element, whichever capture they are from.
func (n *Node) Contains(other *Node) bool {
	if other == nil {
		return false
	}
	for c := range n.All() {
		if c.is(other) {
			return true
		}
	}
	return false
}

// is reports whether two nodes, perhaps of different captures, are one element.
func (n *Node) is(other *Node) bool {
	return n == other || n.Key != 0 && n.Key == other.Key || n.Ref != "" && n.Ref == other.Ref
}

// PathTo returns the nodes from n down to an element, which may be of another capture, or nil.
func (n *Node) PathTo(other *Node) []*Node { return n.pathTo(other.is) }

// pathTo returns the nodes from n down to the first that matches, or nil.
func (n *Node) pathTo(match func(*Node) bool) []*Node {
	path := n.pathUp(match)
	slices.Reverse(path)
	return path
}

func (n *Node) pathUp(match func(*Node) bool) []*Node {
	if n == nil {
		return nil
	}
	if match(n) {
		return []*Node{n}
	}
	for _, c := range n.Children {
		if path := c.pathUp(match); path != nil {
			return append(path, n)
		}
	}
	return nil
}

// Screen is what a surface showed at one moment.
type Screen struct {
	Root   *Node
	Window string // the id of the window or tab
	URL    string
	Title  string
	App    string // empty for the browser
	Rung   tool.Rung
	Modal  *Modal
}

// Modal is a dialog that keeps input from the rest of the window.
type Modal struct {
	Kind  string // "alert", "confirm", "prompt", "beforeunload" or "dialog"
	Title string
	Text  string
	Node  *Node // nil for a script's dialog, which only the dialog tool answers
}

// Find returns the node with the ref, or nil.
func (s *Screen) Find(ref string) *Node {
	if ref == "" {
		return nil
	}
	for n := range s.Root.All() {
		if n.Ref == ref {
			return n
		}
	}
	return nil
}

// Refs hands out a run's refs. The zero value is ready, and safe to share.
type Refs struct{ last atomic.Int64 }

// Next returns a ref that has not been used.
func (r *Refs) Next() string { return "e" + strconv.FormatInt(r.last.Add(1), 10) }
