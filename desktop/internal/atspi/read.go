package atspi

import (
	"context"
	"image"
)

// The limits of one Read.
const (
	MaxObjects  = 20_000
	MaxDepth    = 100
	MaxChildren = 1_000  // of one object
	MaxText     = 50_000 // characters of one object's text
)

// item is what an app's cache knows of an object.
type item struct {
	object   Object
	index    int
	children []*item
}

// reading is one pass over an app's tree.
type reading struct {
	*batch
	app       *App
	cache     map[Path]*item
	seen      map[Path]*Object
	unchanged func(*Object) bool
}

// Read returns the app's root, whose children are its windows. unchanged, if
// it is not nil, is given objects of the last Read, and spares the calls for
// the text, place and value of those that it vouches for.
func (a *App) Read(ctx context.Context, unchanged func(*Object) bool) (*Object, error) {
	if err := a.greet(ctx); err != nil {
		return nil, err
	}
	r := &reading{batch: a.batch(), app: a, seen: map[Path]*Object{}, unchanged: unchanged}
	root := &Object{ID: ID{a.name, rootPath}, Owner: a, Role: Application}
	r.seen[rootPath] = root
	if a.Toolkit != Qt { // whose cache is always empty
		r.ask("/org/a11y/atspi/cache", "Cache.GetItems", func(body reply) { r.cache = decodeCache(body) })
	}
	r.after(func() { r.askChildren(root, 0) })
	if err := r.wait(ctx); err != nil {
		return nil, err
	}
	prune(root)
	for _, window := range root.Children {
		if window.Box.Empty() && a.Java && len(window.Children) > 0 { // Java gives a window no place
			window.Box = window.Children[0].Box
		}
	}
	a.last = r.seen
	return root, nil
}

func decodeCache(body reply) map[Path]*item {
	rows := as[[][]any](body, 0)
	cache := make(map[Path]*item, len(rows))
	for _, row := range rows {
		cache[pathOf(as[[]any](row, 0))] = &item{index: integer(row, 3), object: Object{
			ChildCount: integer(row, 4), Can: interfaces(as[[]string](row, 5)), Name: as[string](row, 6),
			Role: Role(as[uint32](row, 7)), Description: as[string](row, 8), States: states(as[[]uint32](row, 9)),
		}}
	}
	for _, row := range rows {
		if parent := cache[pathOf(as[[]any](row, 2))]; parent != nil {
			parent.children = append(parent.children, cache[pathOf(as[[]any](row, 0))])
		}
		cache[pathOf(as[[]any](row, 0))].object.Path = pathOf(as[[]any](row, 0))
	}
	return cache
}

// cachedChildren returns the children in order, if the cache has every one.
func (it *item) cachedChildren() ([]Path, bool) {
	if it == nil || len(it.children) != it.object.ChildCount {
		return nil, false
	}
	paths := make([]Path, len(it.children))
	for _, child := range it.children {
		if child.index < 0 || child.index >= len(paths) || paths[child.index] != "" {
			return nil, false
		}
		paths[child.index] = child.object.Path
	}
	return paths, true
}

func (r *reading) askChildren(o *Object, depth int) {
	if o.ChildCount > MaxChildren {
		o.Children = make([]*Object, MaxChildren)
		for i := range o.Children {
			r.ask(o.Path, "Accessible.GetChildAtIndex", func(body reply) {
				o.Children[i] = r.visit(pathOf(as[[]any](body, 0)), o, depth+1)
			}, int32(i))
		}
		return
	}
	r.ask(o.Path, "Accessible.GetChildren", func(body reply) {
		for _, child := range as[[][]any](body, 0) {
			o.Children = append(o.Children, r.visit(pathOf(child), o, depth+1))
		}
	})
}

// visit starts reading an object. It returns nil for one that is met twice or is over a limit.
func (r *reading) visit(path Path, parent *Object, depth int) *Object {
	if path == "" || r.seen[path] != nil || len(r.seen) >= MaxObjects || depth > MaxDepth {
		return nil
	}
	o := &Object{}
	cached := r.cache[path]
	if cached != nil {
		*o = cached.object
	}
	o.ID, o.Owner, o.Parent = ID{r.name, path}, r.app, parent
	r.seen[path] = o
	if cached != nil {
		r.explore(o, depth)
		return o
	}
	identify := func() {
		r.ask(path, "Accessible.GetRole", func(body reply) { o.Role = Role(as[uint32](body, 0)) })
		r.getAll(o, "Accessible", []string{"Name", "Description", "ChildCount"}, func(values reply) {
			o.Name, o.Description, o.ChildCount = as[string](values, 0), as[string](values, 1), integer(values, 2)
		})
		if old := r.app.last[path]; old != nil && old.Can != 0 {
			o.Can = old.Can
		} else {
			r.ask(path, "Accessible.GetInterfaces", func(body reply) { o.Can = interfaces(as[[]string](body, 0)) })
		}
		r.after(func() { r.explore(o, depth) })
	}
	// Most that is not cached is hidden, and not worth more questions; a table's cells never are.
	r.ask(path, "Accessible.GetState", func(body reply) {
		if o.States = states(as[[]uint32](body, 0)); parent.Grid == nil && wanted(o) {
			identify()
		}
	})
	if parent.Grid != nil {
		identify()
	}
	return o
}

// wanted reports whether an object is on show, or would be after scrolling,
// or is a choice of a combo box.
func wanted(o *Object) bool {
	switch {
	case o.States.Has(Defunct):
		return false
	case o.Within(ComboBox) != nil && o.Owner.Toolkit != GTK4, o.Parent.Grid != nil, o.Parent.Role == TableCell:
		return true
	case o.Owner.Toolkit == GTK4: // which reports Showing for windows only
		return o.States.Has(Visible)
	case o.States.Has(Showing):
		return true
	case o.Owner.GTK2 && o.Parent.Role == Menu: // explore finds out
		return o.States.Has(Visible)
	}
	return o.States.Has(Visible) && !o.Parent.Role.Is(Menu, PageTab) && o.Within(Viewport) != nil
}

func prune(o *Object) {
	kept := o.Children[:0]
	for _, child := range o.Children {
		if child != nil && wanted(child) {
			prune(child)
			kept = append(kept, child)
		}
	}
	o.Children = kept
	if o.Grid != nil {
		for cell := range o.Grid.cells() {
			prune(cell)
		}
	}
}

func (r *reading) explore(o *Object, depth int) {
	if r.app.Java && o.Role == Label && o.Parent.Role == List {
		o.Role = ListItem
	}
	if !wanted(o) || o.Role.Is(Separator, ToolTip, Ruler, ScrollBar, Animation) {
		return
	}
	if o.Parent.Can == 0 && o.Parent.Role == Panel && r.app.Toolkit == GTK4 {
		r.askBox(o, func(box image.Rectangle) { r.ifMapped(o, box, func() { r.descend(o, depth) }) })
		return
	}
	if r.app.GTK2 && o.Parent.Role == Menu && o.Within(ComboBox) == nil { // an open menu's entries have a place, but are not Showing
		r.askBox(o, func(box image.Rectangle) {
			if o.States &^= Visible | Showing; !box.Empty() {
				o.States |= Visible | Showing
				r.descend(o, depth)
			}
		})
		return
	}
	r.descend(o, depth)
}

// ifMapped hides a GTK 4 widget that is not drawn, such as a page of a stack
// that is not on top. It claims to be visible and in its old place, but
// contains no point.
func (r *reading) ifMapped(o *Object, box image.Rectangle, then func()) {
	if !r.app.contains {
		then()
		return
	}
	middle := box.Min.Add(box.Size().Div(2))
	r.ask(o.Path, "Component.Contains", func(body reply) {
		if as[bool](body, 0) {
			then()
		} else {
			o.States &^= Visible
		}
	}, int32(middle.X), int32(middle.Y), r.app.coordinates())
}

func (r *reading) descend(o *Object, depth int) {
	r.describe(o)
	switch paths, complete := r.cache[o.Path].cachedChildren(); {
	case o.Can.Has(CanTable) && (o.Role.Is(Table, TreeTable, Tree) || o.ChildCount > wholeTable && o.Within(ComboBox) == nil):
		if o.Grid == nil {
			r.table(o, depth)
		}
	case o.ChildCount == 0, o.Role == PasswordText:
	case complete && len(paths) <= MaxChildren && r.app.Toolkit != GTK4: // whose cache keeps hidden children in their places
		for _, path := range paths {
			o.Children = append(o.Children, r.visit(path, o, depth+1))
		}
	default:
		r.askChildren(o, depth)
	}
}
