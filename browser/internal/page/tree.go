package page

import (
	"slices"
	"strings"

	"github.com/belay-host/belay/screen"
)

// The limits of one document's tree.
const (
	maxItems = 500_000
	maxDepth = 400
	maxLines = 100 // of a terminal
)

// Record is one item as the script sends it.
type Record struct {
	ID     int          `json:"i"`
	Role   string       `json:"r"`
	Name   string       `json:"n"`
	Value  string       `json:"v"`
	States screen.State `json:"s"`
	Level  int          `json:"l"`
	URL    string       `json:"u"`
	Hint   string       `json:"h"`
	Target bool         `json:"t"` // it should have a ref
	Unread int          `json:"m"`
	// Children is how many are kept at the start, how many at the end, and then
	// the ids of those between.
	Children []int `json:"c"`
	Dotted   bool  `json:"d"` // the browser draws dots for its value
}

// Delta is what has changed in a document.
type Delta struct {
	Items   []Record       `json:"items"`
	Gone    []int          `json:"gone"`
	Root    int            `json:"root"`
	Title   string         `json:"title"`
	Modal   []int          `json:"modal"`   // the dialog, and then its menus
	Secrets map[int]string `json:"secrets"` // passwords entered, by field
}

// Abridged reports whether it leaves the end of a list unread, until the next sync.
func (d *Delta) Abridged() bool {
	return slices.ContainsFunc(d.Items, func(r Record) bool { return r.Unread > 0 })
}

// Tree is the host's copy of one document.
type Tree struct {
	Title string

	serial  uint32
	secrets *Secrets
	entries map[int]*entry
	refs    map[int]string // they outlast an element's being hidden
	masked  map[int]bool   // items that show a password
	drawn   map[int]bool   // canvases
	root    int
	modal   []int
}

type entry struct {
	id       int
	own      screen.Node // without ref and children
	target   bool
	taken    bool // while its parent is being built
	parent   *entry
	children []*entry
	frame    *screen.Node // the root of the document that it holds
	node     *screen.Node // nil when it, or something below it, has changed
}

// NewTree returns an empty tree. The serial tells its nodes from other trees'.
func NewTree(serial uint32, secrets *Secrets) *Tree {
	return &Tree{serial: serial, secrets: secrets, entries: map[int]*entry{}, refs: map[int]string{}, masked: map[int]bool{}, drawn: map[int]bool{}}
}

// Split returns the serial of a node's tree, and the id of its item.
func Split(n *screen.Node) (serial uint32, id int) { return uint32(n.Key >> 32), int(uint32(n.Key)) }

// Key returns the key of an item's node.
func (t *Tree) Key(id int) uint64 { return uint64(t.serial)<<32 | uint64(uint32(id)) }

// Learn takes note of passwords, by the id of their field.
func (t *Tree) Learn(values map[int]string) {
	for id, value := range values {
		t.secrets.add(t.Key(id), value)
	}
}

// Apply takes in a delta.
func (t *Tree) Apply(d *Delta) {
	t.Learn(d.Secrets)
	for _, id := range d.Gone {
		delete(t.entries, id)
		delete(t.masked, id)
		delete(t.drawn, id)
	}
	for i := range d.Items {
		r := &d.Items[i]
		if r.States.Has(screen.Secret) || r.States.Has(screen.Payment) && len(r.Value) >= minCard {
			t.secrets.add(t.Key(r.ID), r.Value)
		}
		if t.entries[r.ID] == nil && len(t.entries) < maxItems {
			t.entries[r.ID] = &entry{id: r.ID}
		}
	}
	for i := range d.Items {
		if e := t.entries[d.Items[i].ID]; e != nil {
			t.update(e, &d.Items[i])
		}
	}
	t.root, t.modal, t.Title = d.Root, d.Modal, t.secrets.Mask(d.Title)
}

func (t *Tree) update(e *entry, r *Record) {
	mask := t.secrets.Mask
	e.own = screen.Node{
		Key: t.Key(r.ID), Role: role(r.Role), Name: mask(r.Name), Value: mask(r.Value),
		States: r.States, Level: r.Level, URL: mask(r.URL), Hint: mask(r.Hint), Unread: r.Unread,
	}
	if r.States.Has(screen.Secret|screen.Payment) && r.Value != "" {
		e.own.Value = Bullets
	}
	if e.own.Name != r.Name || e.own.Value != r.Value && !r.Dotted {
		t.masked[r.ID] = true
	} else {
		delete(t.masked, r.ID)
	}
	if r.States.Has(screen.Terminal) { // so that a reply gives the new lines
		for line := range strings.Lines(e.own.Value) {
			if line = strings.TrimSpace(line); line != "" && len(e.own.Children) < maxLines {
				e.own.Children = append(e.own.Children, &screen.Node{Role: "text", Name: line})
			}
		}
		e.own.Value = ""
	}
	if r.Role == "canvas" {
		t.drawn[r.ID] = true
	}
	e.target = r.Target
	e.invalidate()
	if len(r.Children) < 2 {
		e.children = nil
		return
	}
	head := min(max(r.Children[0], 0), len(e.children))
	tail := min(max(r.Children[1], 0), len(e.children)-head)
	between := make([]*entry, 0, len(r.Children)-2)
	for _, id := range r.Children[2:] {
		if child := t.entries[id]; child != nil {
			child.parent = e
			between = append(between, child)
		}
	}
	e.children = slices.Replace(e.children, head, len(e.children)-tail, between...)
}

// role keeps to what can be printed unquoted.
func role(word string) string {
	for _, c := range word {
		if c < 'a' || c > 'z' {
			return "generic"
		}
	}
	return word[:min(len(word), 20)]
}

func (e *entry) invalidate() {
	e.node = nil
	for up := e.parent; up != nil && up.node != nil; up = up.parent {
		up.node = nil
	}
}

// Graft puts a frame's document, or a canvas's words, below its element.
func (t *Tree) Graft(id int, root *screen.Node) {
	if e := t.entries[id]; e != nil && e.frame != root {
		e.frame = root
		e.invalidate()
	}
}

// Has reports whether an item is in the tree.
func (t *Tree) Has(id int) bool { return t.entries[id] != nil }

// Len returns the number of items.
func (t *Tree) Len() int { return len(t.entries) }

// Canvases returns a few of the canvases in view that have no items in them.
func (t *Tree) Canvases() []int {
	const most = 4
	var ids []int
	for id := range t.drawn {
		if e := t.entries[id]; e != nil && e.own.Role == "canvas" && len(e.children) == 0 && !e.own.States.Has(screen.Offscreen) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids[:min(len(ids), most)]
}

// Root returns the document's node, and gives a ref to each new element.
func (t *Tree) Root(refs *screen.Refs) *screen.Node {
	e := t.entries[t.root]
	if e == nil {
		return &screen.Node{Key: t.Key(0), Role: "document"}
	}
	e.parent = nil
	return t.build(e, refs, 0)
}

func (t *Tree) build(e *entry, refs *screen.Refs, depth int) *screen.Node {
	if e.node != nil {
		return e.node
	}
	n := e.own
	if n.Ref = t.refs[e.id]; n.Ref == "" && e.target {
		n.Ref = refs.Next()
		t.refs[e.id] = n.Ref
	}
	if e.frame != nil {
		n.Children = []*screen.Node{e.frame}
	} else if len(e.children) > 0 && depth < maxDepth {
		n.Children = make([]*screen.Node, 0, len(e.children))
		for _, child := range e.children {
			// A child that is listed twice is taken once, so that no delta can make a tree explode.
			if child.parent == e {
				child.parent = nil
				n.Children = append(n.Children, t.build(child, refs, depth+1))
				child.taken = true
			}
		}
		for _, child := range e.children {
			if child.taken {
				child.parent, child.taken = e, false
			}
		}
	}
	e.node = &n
	return e.node
}

// Node returns an item's node as of the last call of Root, or nil.
func (t *Tree) Node(id int) *screen.Node {
	if e := t.entries[id]; e != nil {
		return e.node
	}
	return nil
}

// Dialog returns the dialog that an item is in, or nil.
func (t *Tree) Dialog(id int) *screen.Node {
	for e, depth := t.entries[id], 0; e != nil && depth < maxDepth; e, depth = e.parent, depth+1 {
		if e.own.Role == "dialog" || e.own.Role == "alertdialog" {
			return e.node
		}
	}
	return nil
}

// Modal returns the modal dialog with the menus that belong to it, or nil.
func (t *Tree) Modal() *screen.Node {
	if len(t.modal) == 0 || t.Node(t.modal[0]) == nil {
		return nil
	}
	dialog := *t.Node(t.modal[0])
	for _, id := range t.modal[1:] {
		if menu := t.Node(id); menu != nil {
			dialog.Children = append(slices.Clip(dialog.Children), menu)
		}
	}
	return &dialog
}

// Exposed returns the items in view whose text holds a password.
func (t *Tree) Exposed() []int {
	var ids []int
	for id := range t.masked {
		if e := t.entries[id]; e != nil && !e.own.States.Has(screen.Offscreen) {
			ids = append(ids, id)
		}
	}
	return ids
}
