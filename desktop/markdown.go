package desktop

import (
	"context"
	"fmt"
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
)

// Markdown returns what the current window, or one element, has to read: its
// prose, the whole text of its fields, and its tables.
func (a *App) Markdown(ctx context.Context, n *screen.Node) (string, error) {
	var b strings.Builder
	err := a.inTurn(ctx, func() error {
		v, err := a.capture(ctx)
		if err != nil {
			return err
		}
		if n == nil {
			n = v.screen.Root
		}
		return v.write(ctx, &b, n)
	})
	return strings.TrimSpace(b.String()), err
}

func (v *view) write(ctx context.Context, b *strings.Builder, n *screen.Node) error {
	switch e := v.element(n); {
	case n.Role == "menubar" || n.Role == "toolbar" || n.Role == "status" && v.document() != nil: // its figures would pass for the text's
		return nil
	case e != nil && e.IsDocument():
		flow, err := e.Flow(ctx)
		writeFlow(b, flow)
		return err
	case e != nil && e.Grid != nil && e.Document() != nil:
		writeFlow(b, e.Paragraphs())
		return nil
	case e != nil && e.Grid != nil:
		writeTable(b, n)
		return nil
	case e != nil && e.Field != nil && e.Field.Length > atspi.MaxText && !n.States.Has(screen.Secret):
		whole, err := e.Field.Fresh(ctx)
		b.WriteString(whole.Text + "\n\n")
		return err
	case n.Value != "" && n.Name != "":
		b.WriteString(strings.TrimSuffix(n.Name, ":") + ": " + n.Value + "\n\n")
	case n.Value != "":
		b.WriteString(n.Value + "\n\n")
	case n.Role == "heading" || n.Role == "dialog" && n.Name != "":
		b.WriteString("## " + n.Name + "\n\n")
	case n.Role == "text" && n.Ref == "":
		b.WriteString(n.Name + "\n\n")
	case n.Role == "option" || n.Role == "treeitem":
		b.WriteString("- " + n.Name + "\n")
	}
	if n.Role == "combobox" {
		return nil
	}
	var read []ocr.Piece
	for _, child := range n.Children {
		if child.Role == "text" && child.Ref != "" {
			read = append(read, ocr.Piece{Text: child.Name, Box: child.Box})
		} else if err := v.write(ctx, b, child); err != nil {
			return err
		}
	}
	if len(read) > 0 {
		b.WriteString(ocr.Text(read) + "\n\n")
	}
	return nil
}

func writeTable(b *strings.Builder, table *screen.Node) {
	var rows [][]string
	for _, row := range table.Children {
		if row.Role == "text" {
			b.WriteString(row.Name + "\n\n")
		}
		if row.Role != "row" || row.States.Has(screen.Unlisted) {
			continue
		}
		var cells []string
		for _, cell := range row.Children {
			text := cell.Name
			if _, inSheet := atspi.ParseAddress(text); inSheet && (cell.Value != "" || cell.States.Has(screen.Unlisted)) {
				text = cell.Value
			}
			cells = append(cells, text)
		}
		rows = append(rows, cells)
	}
	writeRows(b, rows)
}

// writeFlow writes a document's paragraphs, and its tables by their cells' addresses.
func writeFlow(b *strings.Builder, flow []*atspi.Object) {
	var table *atspi.Object
	var rows [][]string
	top := 0 // the first of the table's rows; one that goes on from the last page starts lower
	for _, p := range flow {
		at, inCell := atspi.ParseAddress(p.Parent.Name)
		inCell = inCell && p.Parent.Role == atspi.TableCell && at.X < maxColumns
		if table != nil && (!inCell || p.Parent.Parent != table || at.Y < top || at.Y > top+len(rows)) {
			writeRows(b, rows)
			table, rows = nil, nil
		}
		switch text := strings.ReplaceAll(p.Text, "\ufffc", ""); {
		case inCell:
			if table == nil {
				table, top = p.Parent.Parent, at.Y
			}
			if at.Y -= top; at.Y == len(rows) {
				rows = append(rows, make([]string, maxColumns))
			}
			rows[at.Y][at.X] = strings.TrimSpace(rows[at.Y][at.X] + " " + text)
		case p.Role == atspi.Heading:
			b.WriteString("## " + text + "\n\n")
		case text != "":
			b.WriteString(text + "\n\n")
		}
	}
	if table != nil {
		writeRows(b, rows)
	}
	if len(flow) >= atspi.MaxObjects {
		fmt.Fprintf(b, "(cut here: only %d paragraphs round the view are read; file_read gives the whole file)\n\n", len(flow))
	}
}

// maxColumns is the most that a table in a document can have.
const maxColumns = 64

func writeRows(b *strings.Builder, rows [][]string) {
	width := 0
	for _, cells := range rows {
		for i, text := range cells {
			if cells[i] = strings.NewReplacer("|", `\|`, "\n", " ").Replace(text); text != "" {
				width = max(width, i+1)
			}
		}
	}
	for i, cells := range rows {
		b.WriteString("| " + strings.Join(append(cells, make([]string, width)...)[:width], " | ") + " |\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", width) + "|\n")
		}
	}
	b.WriteString("\n")
}
