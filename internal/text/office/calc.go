package office

import (
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// calc is a spreadsheet of OpenDocument, where a run of equal rows or cells is
// stored once, with a count.
type calc struct {
	*archive
	changed []place
}

type place struct {
	sheet    string
	col, row int
}

const rowCount, cellCount = "number-rows-repeated", "number-columns-repeated"

func (s *calc) tables() []*etree.Element {
	return s.xml("content.xml").FindElements("body/spreadsheet/table")
}

func (s *calc) names() (names []string) {
	for _, table := range s.tables() {
		names = append(names, attr(table, "name"))
	}
	return names
}

func (s *calc) table(sheet string) *etree.Element { return s.tables()[slices.Index(s.names(), sheet)] }

// rowsOf returns the rows under e, which may be in groups.
func rowsOf(e *etree.Element) (rows []*etree.Element) {
	for _, child := range e.ChildElements() {
		if child.Tag == "table-row" {
			rows = append(rows, child)
		} else if strings.Contains(child.Tag, "row") {
			rows = append(rows, rowsOf(child)...)
		}
	}
	return rows
}

// each visits the cells that hold something, once for each place that they fill.
func (s *calc) each(sheet string, visit func(e *etree.Element, col, row int) bool) {
	filled := func(e *etree.Element) bool { return len(e.Child) > 0 || attr(e, "formula")+attr(e, "value-type") != "" }
	row := 1
	for _, r := range rowsOf(s.table(sheet)) {
		cells := r.ChildElements()
		for i := 0; i < times(r, rowCount) && slices.ContainsFunc(cells, filled); i++ {
			col := 1
			for _, e := range cells {
				for j := 0; j < times(e, cellCount) && filled(e); j++ {
					if !visit(e, col+j, row+i) {
						return
					}
				}
				col += times(e, cellCount)
			}
		}
		row += times(r, rowCount)
	}
}

// wordsOf lays out a cell's own paragraphs.
func wordsOf(e *etree.Element) *layout {
	l := &layout{}
	for i, p := range e.SelectElements("p") {
		if i > 0 {
			l.mark("\n")
		}
		l.spans(p, p)
	}
	return l
}

func kindOf(e *etree.Element) kind {
	if attr(e, "formula") != "" {
		return formula
	}
	return map[string]kind{
		"string": text, "float": number, "currency": number, "percentage": number, "date": date, "time": date, "boolean": boolean,
	}[attr(e, "office:value-type")]
}

func (s *calc) cells(sheet string, visit func(cell) bool) error {
	s.each(sheet, func(e *etree.Element, col, row int) bool {
		c := cell{col: col, row: row, kind: kindOf(e), shown: wordsOf(e).text()}
		switch c.kind {
		case formula:
			c.note = strings.TrimPrefix(attr(e, "formula"), "of:")
		case number:
			c.note = exact(c.shown, attr(e, "office:value"))
		}
		if comment := e.SelectElement("annotation"); comment != nil {
			c.note = strings.TrimPrefix(c.note+"; comment: "+strings.Join(strings.Fields(wordsOf(comment).text()), " "), "; ")
		}
		return c.shown+c.note == "" || visit(c)
	})
	return nil
}

func (s *calc) kindAt(sheet string, col, row int) kind { return kindOf(s.own(sheet, col, row)) }

// own returns an element that stands for this one cell alone.
func (s *calc) own(sheet string, col, row int) *etree.Element {
	table := s.table(sheet)
	r := single(table, rowsOf(table), "table-row", rowCount, row)
	for _, added := range rowsOf(table) {
		if len(added.Child) == 0 {
			added.AddChild(kin(table, "table-cell")) // a row must have one
		}
	}
	return single(r, r.ChildElements(), "table-cell", cellCount, col)
}

// single splits the run that holds the nth of all, which it first makes long enough.
func single(parent *etree.Element, all []*etree.Element, tag, count string, n int) *etree.Element {
	repeat := func(e *etree.Element, times int) *etree.Element {
		if e.RemoveAttr(e.Space + ":" + count); times > 1 {
			e.CreateAttr(e.Space+":"+count, strconv.Itoa(times))
		}
		return e
	}
	at := len(parent.Child)
	for _, e := range all {
		length := times(e, count)
		if n > length {
			if n -= length; e.Parent() == parent {
				at = e.Index() + 1
			} else {
				at = len(parent.Child)
			}
			continue
		}
		if n > 1 {
			e.Parent().InsertChildAt(e.Index(), repeat(e.Copy(), n-1))
		}
		if n < length {
			e.Parent().InsertChildAt(e.Index()+1, repeat(e.Copy(), length-n))
		}
		return repeat(e, 1)
	}
	more := repeat(kin(parent, tag), n)
	parent.InsertChildAt(at, more)
	return single(parent, []*etree.Element{more}, tag, count, n)
}

func (s *calc) put(sheet string, col, row int, v value) error {
	e := s.own(sheet, col, row)
	switch {
	case e.Tag == "covered-table-cell":
		return refuseCell(col, row, "is merged into a cell above it or to its left. Set that")
	case attr(e, "number-matrix-rows-spanned") != "":
		return refuseCell(col, row, "is part of an array formula. Change it in an app")
	case v.kind == formula && !strings.Contains(v.text, "[") && excelReference.MatchString(v.text):
		return refuseCell(col, row, "is in an OpenDocument file, whose formulas are written as in SUM([.B2:.B9];[Prices.C1])")
	}
	s.changed = append(s.changed, place{sheet, col, row})
	if v.kind == text && kindOf(e) == text && wordsOf(e).retype(v.text) {
		return nil
	}
	was, wasKind := attr(e, "office:value-type"), kindOf(e)
	clearWords(e)
	switch v.kind {
	case number:
		if wasKind != number {
			was = "float"
		}
		setValue(e, was, "value", v.text)
	case text:
		setValue(e, "string", "", "")
	case date:
		setValue(e, "date", "date-value", v.text)
	case boolean:
		setValue(e, "boolean", "boolean-value", v.text)
	case formula:
		setValue(e, "", "", "")
		e.CreateAttr("table:formula", "of:="+v.text)
		return nil
	case empty:
		setValue(e, "", "", "")
		return nil
	}
	for line := range strings.SplitSeq(v.text, "\n") {
		p := etree.NewElement("text:p")
		_ = rewrite(p, p.CreateText(""), line) // it cannot fail
		e.AddChild(p)
	}
	return nil
}

func clearWords(e *etree.Element) {
	for _, p := range e.SelectElements("p") {
		e.RemoveChild(p)
	}
}
