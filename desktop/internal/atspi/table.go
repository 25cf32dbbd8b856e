package atspi

import (
	"image"
	"iter"
	"strconv"
)

// The limits of a table's page.
const (
	wholeTable = 300 // cells: a table no larger is read whole, in view or not
	maxRows    = 60
	maxColumns = 30
)

// Grid is the page of a table that was read.
type Grid struct {
	RowCount, ColumnCount int
	FirstRow, FirstColumn int         // of the page, from 0
	Headers               []*Object   // by column; nil where there is none
	Rows                  [][]*Object // nil where there is no cell
}

// IsSheet reports whether the table is a spreadsheet, which has no end to speak of.
func (g *Grid) IsSheet() bool { return g.RowCount >= 1<<16 && g.ColumnCount >= 256 }

func (g *Grid) cells() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for _, row := range append([][]*Object{g.Headers}, g.Rows...) {
			for _, cell := range row {
				if cell != nil && !yield(cell) {
					return
				}
			}
		}
	}
}

func (r *reading) table(o *Object, depth int) {
	g := &Grid{}
	o.Grid = g
	r.get(o.Path, "Table", "NRows", func(body reply) { g.RowCount = max(integer(body, 0), 0) })
	r.get(o.Path, "Table", "NColumns", func(body reply) { g.ColumnCount = max(integer(body, 0), 0) })
	r.after(func() {
		whole := image.Rect(0, 0, min(g.ColumnCount, maxColumns), g.RowCount)
		if whole.Dx()*whole.Dy() <= wholeTable {
			r.page(o, whole, depth)
			return
		}
		r.inView(o, func(view image.Rectangle) { r.page(o, view, depth) })
	})
}

// inView finds the columns and rows on show, from the cells in the corners.
func (r *reading) inView(o *Object, then func(image.Rectangle)) {
	g := o.Grid
	first, last := image.Pt(0, 0), image.Pt(g.ColumnCount, g.RowCount)
	finish := func() {
		if !g.IsSheet() && g.ColumnCount <= maxColumns {
			first.X, last.X = 0, g.ColumnCount
		}
		view := image.Rect(first.X, first.Y, min(max(last.X, first.X)+1, first.X+maxColumns), min(last.Y+1, first.Y+maxRows))
		then(view.Intersect(image.Rect(0, 0, g.ColumnCount, g.RowCount)))
	}
	// A table's edges may be headers and scroll bars, so look further in until a cell answers.
	const step, tries = 10, 8
	var probe func(corner, inwards image.Point, try int, then func(image.Point, bool))
	probe = func(corner, inwards image.Point, try int, then func(image.Point, bool)) {
		r.cellAt(o, corner.Add(inwards.Mul(3+try*step)), func(cell image.Point, ok bool) {
			if ok || try == tries {
				then(cell, ok)
			} else {
				probe(corner, inwards, try+1, then)
			}
		})
	}
	corner, inwards := o.Box.Max, image.Pt(-1, -1)
	if !g.IsSheet() && g.ColumnCount <= maxColumns { // whose columns may not reach its right edge
		corner.X, inwards.X = o.Box.Min.X, 1
	}
	probe(o.Box.Min, image.Pt(1, 1), 0, func(cell image.Point, _ bool) {
		first = cell
		probe(corner, inwards, 0, func(cell image.Point, ok bool) {
			if ok && cell.Y >= first.Y {
				last = cell
			}
			finish()
		})
	})
}

// cellAt finds the column and row at a point.
func (r *reading) cellAt(o *Object, at image.Point, then func(cell image.Point, ok bool)) {
	r.ask(o.Path, "Component.GetAccessibleAtPoint", func(body reply) {
		path := pathOf(as[[]any](body, 0))
		if path == "" {
			then(image.Point{}, false)
			return
		}
		var name string
		r.get(path, "Accessible", "Name", func(body reply) { name = as[string](body, 0) })
		r.ask(path, "Accessible.GetIndexInParent", func(body reply) {
			// A sheet has more cells than an index can count, but names each by its address.
			if cell, ok := ParseAddress(name); ok && o.Grid.IsSheet() {
				then(cell, true)
				return
			}
			var cell image.Point
			index := as[int32](body, 0)
			r.ask(o.Path, "Table.GetColumnAtIndex", func(body reply) { cell.X = integer(body, 0) }, index)
			r.ask(o.Path, "Table.GetRowAtIndex", func(body reply) {
				if cell.Y = integer(body, 0); body == nil || cell.X < 0 || cell.Y < 0 {
					then(image.Point{}, false)
					return
				}
				then(cell, true)
			}, index)
		})
	}, int32(at.X), int32(at.Y), r.app.coordinates())
}

// ParseAddress returns the column and row, from 0, of an address such as B12.
func ParseAddress(address string) (cell image.Point, ok bool) {
	if len(address) > 10 {
		return cell, false
	}
	for _, c := range address {
		switch {
		case c >= 'A' && c <= 'Z' && cell.Y == 0:
			cell.X = cell.X*26 + int(c-'A') + 1
		case c >= '0' && c <= '9' && (c != '0' || cell.Y > 0):
			cell.Y = cell.Y*10 + int(c-'0')
		default:
			return image.Point{}, false
		}
	}
	return cell.Sub(image.Pt(1, 1)), cell.X > 0 && cell.Y > 0
}

// page reads the cells in view, whose X counts columns and Y rows.
func (r *reading) page(o *Object, view image.Rectangle, depth int) {
	g := o.Grid
	g.FirstColumn, g.FirstRow = view.Min.X, view.Min.Y
	if !g.IsSheet() {
		g.Headers = make([]*Object, view.Dx())
		for x := range g.Headers {
			r.ask(o.Path, "Table.GetColumnHeader", func(body reply) {
				g.Headers[x] = r.visit(pathOf(as[[]any](body, 0)), o, depth+1)
			}, int32(view.Min.X+x))
		}
	}
	if view.Empty() || len(r.seen) >= MaxObjects {
		return
	}
	g.Rows = make([][]*Object, view.Dy())
	for y := range g.Rows {
		g.Rows[y] = make([]*Object, view.Dx())
		for x := range g.Rows[y] {
			r.ask(o.Path, "Table.GetAccessibleAt", func(body reply) {
				path := pathOf(as[[]any](body, 0))
				if g.IsSheet() {
					g.Rows[y][x] = r.sheetCell(path, o, view.Min.Add(image.Pt(x, y)))
					return
				}
				g.Rows[y][x] = r.visit(path, o, depth+1)
				if cell := g.Rows[y][x]; cell != nil && o.Role != Table && x == 0 {
					r.askLevel(cell)
				}
			}, int32(view.Min.Y+y), int32(view.Min.X+x))
		}
	}
}

// askLevel counts on a row's parent having been read before it.
func (r *reading) askLevel(cell *Object) {
	r.ask(cell.Path, "Accessible.GetRelationSet", func(body reply) {
		cell.Level = 1
		for _, path := range related(body, nodeChildOf) {
			if above := r.seen[path]; above != nil {
				cell.Level = above.Level + 1
			}
		}
	})
}

// sheetCell reads a spreadsheet's cell in as few calls as it can: there are
// hundreds in view, all alike and most of them empty.
func (r *reading) sheetCell(path Path, sheet *Object, at image.Point) *Object {
	if path == "" {
		return nil
	}
	o := &Object{
		ID: ID{r.name, path}, Owner: r.app, Parent: sheet, Role: TableCell, Name: Address(at),
		States: Sensitive | Enabled | Showing | Visible | Editable, Can: CanLocate | CanText,
	}
	r.seen[path] = o
	r.ask(path, "Text.GetText", func(body reply) { o.Text = as[string](body, 0) }, int32(0), int32(-1))
	return o
}

// Address is the inverse of [ParseAddress].
func Address(cell image.Point) string {
	var column []byte
	for x := cell.X + 1; x > 0; x = (x - 1) / 26 {
		column = append([]byte{byte('A' + (x-1)%26)}, column...)
	}
	return string(column) + strconv.Itoa(cell.Y+1)
}
