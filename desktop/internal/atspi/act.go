package atspi

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"
	"slices"
	"time"

	"github.com/godbus/dbus/v5"
)

// Do performs the first of the named actions that the object has. It returns
// [ErrRefused] if it has none.
func (o *Object) Do(ctx context.Context, names ...string) error {
	if !o.Can.Has(CanAct) {
		return ErrRefused
	}
	var has []string
	b := o.Owner.batch()
	b.askActions(o, func(found []string) { has = found })
	if err := b.wait(ctx); err != nil {
		return err
	}
	for _, name := range names {
		if i := slices.Index(has, name); i >= 0 {
			return o.change(ctx, prefix+"Action.DoAction", int32(i))
		}
	}
	return ErrRefused
}

// SetText replaces the object's text.
func (o *Object) SetText(ctx context.Context, text string) error {
	if !o.Can.Has(CanEdit) {
		return ErrRefused
	}
	return o.change(ctx, prefix+"EditableText.SetTextContents", text)
}

// SetNumber moves a slider or the like.
func (o *Object) SetNumber(ctx context.Context, value float64) error {
	return o.change(ctx, "org.freedesktop.DBus.Properties.Set", prefix+"Value", "CurrentValue", dbus.MakeVariant(value))
}

// Focus gives the object the keyboard focus within its window.
func (o *Object) Focus(ctx context.Context) error {
	return o.change(ctx, prefix+"Component.GrabFocus")
}

// Select adds child to the object's selection. A combo box takes its choices
// for children, though they lie deeper.
func (o *Object) Select(ctx context.Context, child *Object) error {
	if !o.Can.Has(CanSelect) {
		return ErrRefused
	}
	index, err := child.one(ctx, "Accessible.GetIndexInParent")
	if err != nil {
		return err
	}
	return o.change(ctx, prefix+"Selection.SelectChild", as[int32](index, 0))
}

// SelectRow adds a row, counted from 0, to a table's selection.
func (o *Object) SelectRow(ctx context.Context, row int) error {
	return o.change(ctx, prefix+"Table.AddRowSelection", int32(row))
}

// ClearSelection deselects all of the object's children.
func (o *Object) ClearSelection(ctx context.Context) error {
	return o.change(ctx, prefix+"Selection.ClearSelection")
}

// change makes a call that alters the app. Such a call may open a dialog and
// not return until it closes. GTK 3 reads nothing more from that connection
// meanwhile, so the call gets one of its own; and an app that answers later
// calls but not this one is taken to be inside it.
func (o *Object) change(ctx context.Context, method string, args ...any) error {
	const grace = 150 * time.Millisecond
	a, conn := o.Owner, o.Owner.conn
	if a.socket != "" {
		own, err := a.direct(ctx)
		if errors.Is(err, ErrHung) {
			return err
		}
		if err == nil {
			conn = own
			defer own.Close()
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	call := conn.Object(a.name, o.Path).GoWithContext(ctx, method, dbus.FlagNoAutoStart, nil, args...)
	for range 3 {
		select {
		case <-call.Done:
			return outcome(call)
		case <-time.After(grace):
		}
		if err := a.Ping(ctx); errors.Is(err, ErrGone) {
			return nil // it was told to quit
		} else if err != nil {
			return err
		}
	}
	return nil
}

func outcome(call *dbus.Call) error {
	_, answered := errors.AsType[dbus.Error](call.Err)
	switch {
	case errors.Is(call.Err, context.Canceled), errors.Is(call.Err, context.DeadlineExceeded):
		return call.Err
	case answered && !left(call.Err), call.Err == nil && len(call.Body) > 0 && call.Body[0] == false:
		return ErrRefused
	}
	return nil
}

func (o *Object) one(ctx context.Context, method string, args ...any) (body reply, err error) {
	b := o.Owner.batch()
	b.ask(o.Path, method, func(r reply) { body = r }, args...)
	if err = b.wait(ctx); err == nil && body == nil {
		err = ErrRefused
	}
	return body, err
}

// Fresh returns a copy of the object with its present states, place, number
// and whole text. It is [Defunct] if the object no longer exists.
func (o *Object) Fresh(ctx context.Context) (*Object, error) {
	now := *o
	if o.Parent != nil && o.Parent.Grid != nil && o.Parent.Grid.IsSheet() { // a cell lives only for seconds
		at, _ := ParseAddress(o.Name)
		cell, err := o.Parent.one(ctx, "Table.GetAccessibleAt", int32(at.Y), int32(at.X))
		if err != nil {
			return &now, err
		}
		now.Path = cmp.Or(pathOf(as[[]any](cell, 0)), o.Path)
		o = &now
	}
	b := o.Owner.batch()
	b.ask(o.Path, "Accessible.GetState", func(body reply) { now.States = states(as[[]uint32](body, 0)) })
	b.get(o.Path, "Accessible", "Name", func(body reply) { now.Name = as[string](body, 0) })
	if o.Can.Has(CanLocate) {
		b.askBox(o, func(box image.Rectangle) { now.Box = box })
	}
	if o.Can.Has(CanText) {
		b.askText(o, math.MaxInt32, func(text string, length int) { now.Text, now.Length = text, length })
	}
	if o.Can.Has(CanValue) {
		b.get(o.Path, "Value", "CurrentValue", func(body reply) { now.Number = as[float64](body, 0) })
	}
	if o.Role == TableCell {
		b.ask(o.Path, "Accessible.GetAttributes", func(body reply) { now.Attributes = as[map[string]string](body, 0) })
	}
	return &now, b.wait(ctx)
}
