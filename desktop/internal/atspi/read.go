package atspi

import (
	"context"
	"image"
	"strings"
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
	r.ask(path, "Accessible.GetState", func(body reply) {
		if o.States = states(as[[]uint32](body, 0)); !wanted(o) {
			return
		}
		r.ask(path, "Accessible.GetRole", func(body reply) { o.Role = Role(as[uint32](body, 0)) })
		r.get(path, "Accessible", "Name", func(body reply) { o.Name = as[string](body, 0) })
		r.get(path, "Accessible", "ChildCount", func(body reply) { o.ChildCount = integer(body, 0) })
		if old := r.app.last[path]; old != nil && old.Can != 0 {
			o.Can, o.Description = old.Can, old.Description
		} else {
			r.ask(path, "Accessible.GetInterfaces", func(body reply) { o.Can = interfaces(as[[]string](body, 0)) })
			r.get(path, "Accessible", "Description", func(body reply) { o.Description = as[string](body, 0) })
		}
		r.after(func() { r.explore(o, depth) })
	})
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
	if !wanted(o) || o.Role.Is(Separator, ToolTip, Ruler) {
		return
	}
	if o.Parent.Can == 0 && o.Parent.Role == Panel && r.app.Toolkit == GTK4 {
		r.ifMapped(o, func() { r.descend(o, depth) })
		return
	}
	r.descend(o, depth)
}

// ifMapped tells the page of a GTK 4 stack that is on top from the others,
// which claim to be visible too, but contain no point.
func (r *reading) ifMapped(o *Object, then func()) {
	r.askBox(o, func(box image.Rectangle) {
		middle := box.Min.Add(box.Size().Div(2))
		r.ask(o.Path, "Component.Contains", func(body reply) {
			if as[bool](body, 0) {
				then()
			} else {
				o.States &^= Visible
			}
		}, int32(middle.X), int32(middle.Y), r.app.coordinates())
	})
}

func (r *reading) descend(o *Object, depth int) {
	r.describe(o)
	switch paths, complete := r.cache[o.Path].cachedChildren(); {
	case o.Can.Has(CanTable) && (o.Role.Is(Table, TreeTable, Tree) || o.ChildCount > wholeTable && o.Within(ComboBox) == nil):
		if o.Grid == nil {
			r.table(o, depth)
		}
	case o.ChildCount == 0, o.Role.Is(PasswordText, ScrollBar):
	case complete && len(paths) <= MaxChildren:
		for _, path := range paths {
			o.Children = append(o.Children, r.visit(path, o, depth+1))
		}
	default:
		r.askChildren(o, depth)
	}
}

// describe asks for what the cache does not hold.
func (r *reading) describe(o *Object) {
	if o.Role.Is(Filler, Panel) && o.Parent.Parent != nil && !o.States.Has(Focusable) && o.ChildCount > 0 && !drawsItself(o) {
		return // mere layout
	}
	old := r.app.last[o.Path]
	if old != nil && old.Role == o.Role && old.Name == o.Name && old.States == o.States && old.Can == o.Can {
		o.Actions, o.Labels, o.Attributes = old.Actions, old.Labels, old.Attributes
		if r.unchanged != nil && !old.Box.Empty() && r.unchanged(old) {
			o.Grid, o.Chosen = old.Grid, old.Chosen
			o.Box, o.Text, o.Length, o.Number, o.Min, o.Max = old.Box, old.Text, old.Length, old.Number, old.Min, old.Max
			return
		}
	} else {
		r.askTraits(o)
	}
	if o.Can.Has(CanLocate) && (o.States.Has(Showing) || !o.Role.IsMenuEntry() || r.app.Toolkit == GTK4) {
		r.askBox(o, func(box image.Rectangle) { o.Box = box })
	}
	if o.Can.Has(CanText) && !o.Role.IsMenuEntry() && !o.Role.Is(PushButton, ToggleButton, CheckBox, RadioButton, PageTab) &&
		(o.Role != Label || o.Name == "" || r.app.Toolkit == GTK4) {
		r.askText(o, MaxText, func(text string, length int) { o.Text, o.Length = text, length })
	}
	if o.Role == ComboBox && o.Can.Has(CanSelect) && r.app.Toolkit == GTK3 {
		r.ask(o.Path, "Selection.GetSelectedChild", func(body reply) {
			if chosen := pathOf(as[[]any](body, 0)); chosen != "" {
				r.get(chosen, "Accessible", "Name", func(body reply) { o.Chosen = as[string](body, 0) })
			}
		}, int32(0))
	}
	if o.Can.Has(CanValue) && o.Role.Is(Slider, SpinButton, Dial, ProgressBar, LevelBar) {
		r.get(o.Path, "Value", "CurrentValue", func(body reply) { o.Number = as[float64](body, 0) })
		r.get(o.Path, "Value", "MinimumValue", func(body reply) { o.Min = as[float64](body, 0) })
		r.get(o.Path, "Value", "MaximumValue", func(body reply) { o.Max = as[float64](body, 0) })
	}
}

func drawsItself(o *Object) bool {
	return o.Owner.Toolkit == GTK4 && (strings.HasSuffix(o.Name, "View") || o.IsPopover())
}

// askTraits asks for what seldom changes.
func (r *reading) askTraits(o *Object) {
	if o.Role.IsField() || o.Role.Is(ComboBox, Slider, Table, TreeTable, List, ListBox, ProgressBar) ||
		o.Role.Is(CheckBox, ToggleButton, Switch) && o.Name == "" {
		r.ask(o.Path, "Accessible.GetRelationSet", func(body reply) { o.Labels = related(body, labelledBy) })
	}
	if o.Role.IsField() {
		r.ask(o.Path, "Accessible.GetAttributes", func(body reply) { o.Attributes = as[map[string]string](body, 0) })
	}
	// A cell's actions are all that tell a check box in a table from text.
	if o.Role == TableCell && o.Can.Has(CanAct) && o.Name == "" && o.ChildCount == 0 {
		r.askActions(o, func(names []string) { o.Actions = names })
	}
}

// The relations that Belay uses.
const (
	labelledBy  = 2
	nodeChildOf = 7
)

func related(body reply, kind uint32) (paths []Path) {
	for _, relation := range as[[][]any](body, 0) {
		if as[uint32](relation, 0) == kind {
			for _, target := range as[[][]any](relation, 1) {
				paths = append(paths, pathOf(target))
			}
		}
	}
	return paths
}

func (b *batch) askBox(o *Object, then func(image.Rectangle)) {
	b.ask(o.Path, "Component.GetExtents", func(body reply) {
		const far = 1 << 24 // GTK 3 puts hidden widgets at the least int32
		e := as[[]any](body, 0)
		x, y, w, h := integer(e, 0), integer(e, 1), integer(e, 2), integer(e, 3)
		if x < -far || y < -far || w <= 0 || h <= 0 {
			then(image.Rectangle{})
			return
		}
		then(image.Rect(x, y, x+w, y+h))
	}, o.Owner.coordinates())
}

func (a *App) coordinates() uint32 {
	if a.Toolkit == GTK4 {
		return 1 // within the window
	}
	return 0
}

// askText passes the count to GetText, as GTK 4 does not take -1 for the end.
func (b *batch) askText(o *Object, limit int, then func(text string, length int)) {
	b.get(o.Path, "Text", "CharacterCount", func(body reply) {
		length := max(integer(body, 0), 0)
		if length == 0 || o.Role == PasswordText {
			then("", length)
			return
		}
		b.ask(o.Path, "Text.GetText", func(body reply) { then(as[string](body, 0), length) }, int32(0), int32(min(length, limit)))
	})
}

// askActions asks one name at a time: GetActions gives translated ones.
func (b *batch) askActions(o *Object, then func([]string)) {
	const most = 16
	b.get(o.Path, "Action", "NActions", func(body reply) {
		names := make([]string, min(max(integer(body, 0), 0), most))
		for i := range names {
			b.ask(o.Path, "Action.GetName", func(body reply) { names[i] = strings.ToLower(as[string](body, 0)) }, int32(i))
		}
		b.after(func() { then(names) })
	})
}
