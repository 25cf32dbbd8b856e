package office

import (
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// dialect is what the XML of Office and that of OpenDocument do differently.
type dialect struct {
	paragraphs, rows, cells, unseen []string // tags
	// heading returns what starts a paragraph's line, such as "## " or "- ".
	heading func(p *etree.Element) string
	// words lays out a paragraph, and returns what is anchored in it: text boxes, notes.
	words func(l *layout, p *etree.Element) []*etree.Element
}

// blocks lays out what is under e: a line for each paragraph, and for each row of a table.
func (l *layout) blocks(d *dialect, e *etree.Element) {
	l.walk(d, e, func(line func()) {
		line()
		l.mark("\n")
	})
}

// walk finds the paragraphs and rows under e, and has emit lay out each.
func (l *layout) walk(d *dialect, e *etree.Element, emit func(line func())) {
	for _, child := range e.ChildElements() {
		switch {
		case slices.Contains(d.unseen, child.Tag):
		case child.Tag == "Fallback":
			twin := &layout{}
			twin.blocks(d, child)
			l.copies = append(l.copies, twin)
		case slices.Contains(d.paragraphs, child.Tag):
			var anchored []*etree.Element
			emit(func() {
				l.mark(d.heading(child))
				anchored = d.words(l, child)
			})
			for _, inner := range anchored {
				l.walk(d, inner, emit)
			}
		case slices.Contains(d.rows, child.Tag):
			emit(func() {
				l.mark("|")
				l.cells(d, child)
			})
		default:
			l.walk(d, child, emit)
		}
	}
}

// cells lays out a row on one line, with ¶ between the paragraphs of a cell.
func (l *layout) cells(d *dialect, row *etree.Element) {
	for _, cell := range row.ChildElements() {
		if !slices.Contains(d.cells, cell.Tag) {
			l.cells(d, cell) // a form's control may be around a cell
			continue
		}
		separator := " "
		l.walk(d, cell, func(line func()) {
			l.mark(separator)
			separator = " ¶ "
			line()
		})
		l.mark(" |")
	}
}

func hashes(level string) string {
	n, err := strconv.Atoi(strings.TrimSpace(level))
	if err != nil {
		return ""
	}
	return strings.Repeat("#", min(max(n, 1), 6)) + " "
}
