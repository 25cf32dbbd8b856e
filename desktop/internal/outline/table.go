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
	keys := rowKeys(o)
	for y, cells := range g.Rows {
		k := keys[y]
		row := &screen.Node{Role: "row", States: screen.Unlisted}
		for x, cell := range cells {
			k.cell.X = g.FirstColumn + x + 1
			if c := p.cell(o, cell, k, g.FirstRow+y); c != nil {
				row.Children = append(row.Children, c)
				row.States &= c.States
			}
		}
		if len(row.Children) == 1 && role == "treegrid" && g.ColumnCount == 1 && row.Children[0].Role != "checkbox" {
			row.Children[0].Role = "treeitem"
			n.Children = append(n.Children, row.Children[0])
		} else if len(row.Children) > 0 {
			n.Children = append(n.Children, row)
		}
	}
	return n
}

// rowKeys knows each row by its first text, or where that may not tell it from
// others, by all of its text.
func rowKeys(table *atspi.Object) []key {
	g := table.Grid
	keys, texts, count := make([]key, len(g.Rows)), make([][]string, len(g.Rows)), map[string]int{}
	for y, cells := range g.Rows {
		keys[y] = key{ID: table.ID, cell: image.Pt(0, g.FirstRow+y+1)}
		for _, cell := range cells {
			if text := cellText(cell); text != "" && !g.IsSheet() {
				texts[y] = append(texts[y], text)
			}
		}
		if len(texts[y]) > 0 {
			count[texts[y][0]]++
		}
	}
	for y, text := range texts {
		switch {
		case len(text) == 0:
		case count[text[0]] == 1 && len(g.Rows) == g.RowCount:
			keys[y].row, keys[y].cell.Y = text[0], 0
		default:
			keys[y].row = strings.Join(text, " ")
		}
	}
	return keys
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

// cellText joins what a column draws side by side, each thing an object of its own.
func cellText(cell *atspi.Object) string {
	if cell == nil {
		return ""
	}
	var parts []string
	for part := range cell.All() {
		if text := squeeze(cmp.Or(part.Text, part.Name)); text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, " ")
}

func (p *Pass) cell(table, cell *atspi.Object, k key, row int) *screen.Node {
	if cell == nil {
		return nil
	}
	if table.Grid.IsSheet() {
		e := p.element(cell, k, "cell", cell.Name)
		e.Table, e.Row, e.Clip = table, row, p.box(table)
		if e.Node.Value = cell.Text; cell.Text == "" {
			e.Node.States |= screen.Unlisted
		}
		return e.Node
	}
	if table.Document() != nil {
		return p.documentCell(table, cell, row)
	}
	text, role, acting := cellText(cell), "cell", cell
	if cell.States.Has(atspi.Expandable) || cell.Level > 1 {
		role = "treeitem"
	}
	for part := range cell.All() {
		if part.Toggles && table.Owner.Toolkit == atspi.GTK3 || part.States.Has(atspi.Checkable) {
			role, acting = "checkbox", part
		}
	}
	if text == "" && role == "cell" && cell.Box.Empty() {
		return nil // of a hidden column
	}
	e := p.element(acting, k, role, text)
	e.Table, e.Row = table, row
	if role == "checkbox" && text == "" {
		e.Node.Name = k.row
	}
	e.Node.States |= states(cell, "cell") & (screen.Selected | screen.Expanded | screen.Collapsed)
	if cell.Level > 1 {
		e.Node.Level = cell.Level
	}
	if cell.Box.Empty() {
		e.Node.States |= screen.Offscreen
	}
	return e.Node
}
