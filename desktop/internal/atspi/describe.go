package atspi

import (
	"image"
	"strings"
)

// describe asks for what the cache does not hold.
func (r *reading) describe(o *Object) {
	if o.Role.Is(Filler, Panel) && o.Parent.Parent != nil && !o.States.Has(Focusable) && o.ChildCount > 0 && !drawsItself(o) {
		return // mere layout
	}
	old := r.app.last[o.Path]
	if old != nil && old.Role == o.Role && old.Name == o.Name && old.States == o.States && old.Can == o.Can {
		o.Toggles, o.Labels, o.Attributes = old.Toggles, old.Labels, old.Attributes
		if r.unchanged != nil && !old.Box.Empty() && r.unchanged(old) {
			o.Grid, o.Chosen = old.Grid, old.Chosen
			o.Box, o.Text, o.Length, o.Number, o.Min, o.Max = old.Box, old.Text, old.Length, old.Number, old.Min, old.Max
			return
		}
	} else {
		r.askTraits(o)
	}
	if o.Can.Has(CanLocate) && (o.States.Has(Showing) || !o.Role.IsMenuEntry() || r.app.Toolkit == GTK4) {
		r.askBox(o, func(box image.Rectangle) {
			if o.Box = box; r.app.Toolkit == GTK4 && !box.Empty() && o.Parent.Parent != nil {
				r.ifMapped(o, box, func() {})
			}
		})
	}
	if o.Can.Has(CanText) && !o.Role.IsMenuEntry() && !o.Role.Is(PushButton, ToggleButton, CheckBox, RadioButton, PageTab) &&
		(!o.Role.Is(Label, TableCell) || o.Name == "" || r.app.Toolkit == GTK4) {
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
		r.getAll(o, "Value", []string{"CurrentValue", "MinimumValue", "MaximumValue"}, func(values reply) {
			o.Number, o.Min, o.Max = as[float64](values, 0), as[float64](values, 1), as[float64](values, 2)
		})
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
	// A cell's action is all that tells a check box in a table from text.
	if o.Role == TableCell && o.Can.Has(CanAct) && o.Name == "" && o.ChildCount == 0 {
		r.ask(o.Path, "Action.GetName", func(body reply) { o.Toggles = as[string](body, 0) == "toggle" }, int32(0))
	}
}

// The relations that Belay uses.
const (
	labelledBy  = 2
	nodeChildOf = 7
	flowsTo     = 10
	flowsFrom   = 11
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

// askText asks for the length first where the text may be long, or where the
// toolkit does not take -1 for its end.
func (b *batch) askText(o *Object, limit int, then func(text string, length int)) {
	if o.Owner.Toolkit == GTK3 && o.Role.Is(Label, Text, SpinButton, TableCell) && (o.Role != Text || !o.States.Has(MultiLine)) {
		b.ask(o.Path, "Text.GetText", func(body reply) {
			text := []rune(as[string](body, 0))
			then(string(text[:min(len(text), limit)]), len(text))
		}, int32(0), int32(-1))
		return
	}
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
