package outline

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

func (p *Pass) table(o *atspi.Object) *screen.Node {
	g := o.Grid
	role := "table"
	if o.Role != atspi.Table {
		role = "treegrid"
	}
	n := p.element(o, key{ID: o.ID}, role, p.name(o)).Node
	n.States &^= screen.Restless
	if note := extentNote(g); note != "" {
		n.Children = append(n.Children, &screen.Node{Role: "text", Name: note})
	}
	headers := &screen.Node{Role: "row"}
	for _, header := range g.Headers {
		if header != nil && ownName(header) != "" && !header.Box.Empty() {
			headers.Children = append(headers.Children, p.element(header, key{ID: header.ID}, "columnheader", ownName(header)).Node)
		}
	}
	if len(headers.Children) > 0 {
		n.Children = append(n.Children, headers)
	}
	for y, cells := range g.Rows {
		row := &screen.Node{Role: "row", States: screen.Unlisted}
		for x, cell := range cells {
			if c := p.cell(o, cell, image.Pt(g.FirstColumn+x, g.FirstRow+y)); c != nil {
				row.Children = append(row.Children, c)
				row.States &= c.States
			}
		}
		if len(row.Children) > 0 {
			n.Children = append(n.Children, row)
		}
	}
	return n
}

// extentNote says which part of a table is shown, if not all of it is.
func extentNote(g *atspi.Grid) string {
	switch {
	case len(g.Rows) == 0 || len(g.Rows) == g.RowCount:
		return ""
	case g.IsSheet():
		first := image.Pt(g.FirstColumn, g.FirstRow)
		last := first.Add(image.Pt(len(g.Rows[0])-1, len(g.Rows)-1))
		return fmt.Sprintf("(%s:%s in view; an empty cell is a target too, by its address; scroll, or submit an address in the formula bar's first box, for more)", atspi.Address(first), atspi.Address(last))
	}
	return fmt.Sprintf("(rows %d to %d of %d; scroll for more)", g.FirstRow+1, g.FirstRow+len(g.Rows), g.RowCount)
}

func (p *Pass) cell(table, cell *atspi.Object, at image.Point) *screen.Node {
	if cell == nil {
		return nil
	}
	k := key{table.ID, at.Add(image.Pt(1, 1))}
	if table.Grid.IsSheet() {
		e := p.element(cell, k, "cell", cell.Name)
		e.Table, e.Row, e.Clip = table, at.Y, p.box(table)
		if e.Node.Value = cell.Text; cell.Text == "" {
			e.Node.States |= screen.Unlisted
		}
		return e.Node
	}
	// A column may draw several things side by side, each an object of its own.
	var parts []string
	role, acting := "cell", cell
	for part := range cell.All() {
		if text := squeeze(cmp.Or(part.Text, part.Name)); text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
		if part.Toggles && table.Owner.Toolkit == atspi.GTK3 || part.States.Has(atspi.Checkable) {
			role, acting = "checkbox", part
		}
	}
	if len(parts) == 0 && role == "cell" && cell.Box.Empty() && !cell.States.Has(atspi.Expandable) {
		return nil // of a hidden column
	}
	e := p.element(acting, k, role, strings.Join(parts, " "))
	e.Table, e.Row = table, at.Y
	e.Node.States |= states(cell, "cell") & (screen.Selected | screen.Expanded | screen.Collapsed)
	if cell.Level > 1 {
		e.Node.Level = cell.Level
	}
	if cell.Box.Empty() {
		e.Node.States |= screen.Offscreen
	}
	return e.Node
}
