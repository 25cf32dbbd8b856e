package atspi

import (
	"context"
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// IsDocument reports whether o is a word processor's document. Only what is in
// view of one is among its children.
func (o *Object) IsDocument() bool {
	return o.Role.Is(DocumentText, DocumentFrame) && o.States.Has(ManagesDescendants)
}

// Document returns the document that o is or lies in, or nil.
func (o *Object) Document() *Object {
	for o != nil && !o.IsDocument() {
		o = o.Parent
	}
	return o
}

// Paragraphs returns those of o and below it that were in view, in order.
func (o *Object) Paragraphs() (found []*Object) {
	for below := range o.All() {
		if below.Role.Is(Paragraph, Heading) {
			found = append(found, below)
		}
	}
	return found
}

// Flow returns all of a document's paragraphs, in view or not, by following each
// to the next. Headers, footers, notes and frames are texts of their own, and
// come after the body if they are in view. The Parent of a paragraph in a table
// is its cell, whose Parent is the table. It stops at [MaxObjects].
func (o *Object) Flow(ctx context.Context) ([]*Object, error) {
	shown := o.Paragraphs()
	aside := func(p *Object) bool { return !p.Parent.Role.Is(o.Role, TableCell) }
	starts := slices.Concat(slices.DeleteFunc(slices.Clone(shown), aside), shown)
	b, seen := o.Owner.batch(), map[Path]bool{"": true}
	var paths []Path
	var follow func(from Path, relation uint32, found *[]Path)
	follow = func(from Path, relation uint32, found *[]Path) {
		b.ask(from, "Accessible.GetRelationSet", func(body reply) {
			if next := related(body, relation); len(next) > 0 && !seen[next[0]] && len(seen) <= MaxObjects {
				seen[next[0]], *found = true, append(*found, next[0])
				follow(next[0], relation, found)
			}
		})
	}
	for _, start := range starts {
		if seen[start.Path] {
			continue
		}
		seen[start.Path] = true
		var before, after []Path
		follow(start.Path, flowsFrom, &before)
		follow(start.Path, flowsTo, &after)
		if err := b.wait(ctx); err != nil {
			return nil, err
		}
		slices.Reverse(before)
		paths = append(append(append(paths, before...), start.Path), after...)
	}
	known := map[Path]*Object{o.Path: o}
	var identify func(Path) *Object
	identify = func(path Path) *Object {
		if known[path] != nil {
			return known[path]
		}
		p := &Object{ID: ID{o.App, path}, Owner: o.Owner, Parent: o}
		known[path] = p
		b.ask(path, "Accessible.GetRole", func(body reply) {
			if p.Role = Role(as[uint32](body, 0)); p.Role.Is(Paragraph, Heading) {
				p.Can = CanText | CanEdit
				b.askText(p, math.MaxInt32, func(text string, length int) { p.Text, p.Length = text, length })
			} else if p.Role != TableCell {
				return
			}
			b.getAll(p, "Accessible", []string{"Name", "Parent"}, func(values reply) {
				if above := pathOf(as[[]any](values, 1)); above != "" && known[above] != p && len(known) < 3*MaxObjects {
					p.Parent = identify(above)
				}
				p.Name = as[string](values, 0)
			})
		})
		return p
	}
	flow := make([]*Object, len(paths))
	for i, path := range paths {
		flow[i] = identify(path)
	}
	return flow, b.wait(ctx)
}

// Replace puts text in place of the bytes from start to end of o.Text. The new
// text takes the format of the first character that it replaces, or else of the
// one before it. Several places are replaced from the last to the first.
func (o *Object) Replace(ctx context.Context, start, end int, text string) error {
	if !o.Can.Has(CanEdit) {
		return ErrRefused
	}
	_, first := utf8.DecodeRuneInString(o.Text[start:end])
	from, inside, to := o.offset(start), o.offset(start+first), o.offset(end)
	remove := func(from, to int32) error {
		if from == to {
			return nil
		}
		return o.change(ctx, prefix+"EditableText.DeleteText", from, to)
	}
	if text == "" {
		return remove(from, to)
	}
	length := len(text)
	if o.Owner.Toolkit == Qt {
		length = len(utf16.Encode([]rune(text)))
	}
	if err := remove(inside, to); err != nil {
		return err
	}
	if err := o.change(ctx, prefix+"EditableText.InsertText", inside, text, int32(length)); err != nil {
		return err
	}
	return remove(from, inside)
}

// offset counts the characters before a byte of the text, as the toolkit does:
// GTK in code points, and others in UTF-16.
func (o *Object) offset(at int) int32 {
	if o.Length == utf8.RuneCountInString(o.Text) {
		return int32(utf8.RuneCountInString(o.Text[:at]))
	}
	return int32(len(utf16.Encode([]rune(o.Text[:at]))))
}
