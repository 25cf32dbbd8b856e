package outline

import (
	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

// document outlines the part of a word processor's document that is in view.
func (p *Pass) document(o *atspi.Object) []*screen.Node {
	n := p.element(o, key{ID: o.ID}, "document", p.name(o)).Node
	note := &screen.Node{Role: "text", Name: "(only what is in view; read gives it all, and type with old changes a phrase anywhere in it)"}
	n.Children = append(one(note), p.children(o)...)
	return one(n)
}

// documentCell outlines a cell of a document's table, which is named by its
// address and holds paragraphs. With just one, the cell is its field.
func (p *Pass) documentCell(table, cell *atspi.Object, row int) *screen.Node {
	e := p.element(cell, key{ID: table.ID, row: cell.Name}, "cell", cell.Name)
	e.Table, e.Row = table, row
	if len(cell.Children) == 1 && cell.Children[0].Role.Is(atspi.Paragraph, atspi.Heading) {
		p.fill(e, cell.Children[0])
		e.Node.States |= states(e.Field, "textbox") & screen.Focused
	} else {
		e.Node.Children = p.children(cell)
	}
	return e.Node
}
