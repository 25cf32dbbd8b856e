package office

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"
	"github.com/xuri/excelize/v2"
)

func (x *excel) put(sheet string, col, row int, v value) error {
	if err := x.settable(sheet, col, row); err != nil {
		return err
	}
	c := x.find(sheet, col, row)
	if c == nil {
		c = x.insert(sheet, col, row)
	}
	if f := c.SelectElement("f"); f != nil {
		x.unshare(sheet, f)
		x.dropCalcChain()
	}
	words := x.wordsOf(c)
	for _, tag := range []string{"f", "v", "is"} {
		if old := c.SelectElement(tag); old != nil {
			c.RemoveChild(old)
		}
	}
	c.RemoveAttr("t")
	content := kin(c, "v")
	switch v.kind {
	case empty:
		return nil
	case text:
		var l layout
		if l.runs(words); !l.retype(v.text) {
			words = kin(c, "is")
			words.AddChild(kin(c, "t"))
			_ = setText(words.SelectElement("t"), v.text) // it cannot fail
		}
		content = words
		c.CreateAttr("t", "inlineStr")
	case boolean:
		content.SetText(map[string]string{"true": "1", "false": "0"}[v.text])
		c.CreateAttr("t", "b")
	case date:
		day, _ := time.Parse(time.DateOnly, v.text) // valueOf has checked it
		zero := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if system := attr(x.xml(x.main).SelectElement("workbookPr"), "date1904"); system == "1" || system == "true" {
			zero = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		content.SetText(strconv.FormatInt((day.Unix()-zero.Unix())/(24*60*60), 10))
	case formula:
		content.Tag = "f"
		fallthrough
	default:
		content.SetText(v.text)
	}
	c.InsertChildAt(0, content)
	return nil
}

// wordsOf returns a cell's text with its formatting, as its own copy.
func (x *excel) wordsOf(c *etree.Element) *etree.Element {
	if own := c.SelectElement("is"); own != nil {
		return own
	}
	i, err := strconv.Atoi(stored(c))
	if shared := x.related(x.main, "sharedStrings"); attr(c, "t") == "s" && err == nil && len(shared) > 0 {
		if all := x.xml(shared[0]).SelectElements("si"); i >= 0 && i < len(all) && all[i].Space == c.Space && all[i].SelectElement("rPh") == nil {
			own := all[i].Copy()
			own.Tag = "is"
			return own
		}
	}
	return kin(c, "is")
}

// settable refuses a cell whose change would be hidden, or would make Excel call the file damaged.
func (x *excel) settable(sheet string, col, row int) error {
	data := x.data(sheet)
	if data == nil {
		return refuseCell(col, row, "is on a sheet that has only a chart")
	}
	within := func(area string) (is bool, left, top int) {
		from, to, _ := strings.Cut(area, ":")
		left, top, _ = excelize.CellNameToCoordinates(from)
		right, bottom, _ := excelize.CellNameToCoordinates(to)
		return col >= left && col <= right && row >= top && row <= bottom, left, top
	}
	for _, merged := range data.Parent().FindElements("mergeCells/mergeCell") {
		if is, left, top := within(attr(merged, "ref")); is && (col != left || row != top) {
			return refuseCell(col, row, "is merged into "+address(left, top)+". Set that")
		}
	}
	if x.arrays[sheet] == nil {
		x.arrays[sheet] = append([]*etree.Element{}, data.FindElements("row/c/f[@t='array']")...)
	}
	for _, f := range x.arrays[sheet] {
		if is, _, _ := within(attr(f, "ref")); is {
			return refuseCell(col, row, "is part of an array formula. Change it in an app")
		}
	}
	tables, _ := x.library.GetTables(sheet) // a sheet whose tables cannot be read is damaged already
	for _, table := range tables {
		if is, _, top := within(table.Range); is && row == top && (table.ShowHeaderRow == nil || *table.ShowHeaderRow) {
			return refuseCell(col, row, "names a column of the table "+table.Name+", which formulas refer to. Change it in an app")
		}
	}
	return nil
}

// insert makes a cell, with the formatting of its row or column.
func (x *excel) insert(sheet string, col, row int) *etree.Element {
	data := x.data(sheet)
	x.each(sheet, func(c *etree.Element, col, row int) bool { // so that none moves
		c.CreateAttr("r", address(col, row))
		c.Parent().CreateAttr("r", strconv.Itoa(row))
		return true
	})
	place := func(parent *etree.Element, tag, name string, compare func(e *etree.Element) int) *etree.Element {
		all, at := parent.SelectElements(tag), 0
		i := slices.IndexFunc(all, func(e *etree.Element) bool { return compare(e) >= 0 })
		switch {
		case i >= 0 && compare(all[i]) == 0:
			return all[i]
		case i >= 0:
			at = all[i].Index()
		case len(all) > 0:
			at = all[len(all)-1].Index() + 1
		}
		fresh := kin(parent, tag)
		fresh.CreateAttr("r", name)
		parent.InsertChildAt(at, fresh)
		return fresh
	}
	r := place(data, "row", strconv.Itoa(row), func(e *etree.Element) int { return times(e, "r") - row })
	r.RemoveAttr("spans")
	c := place(r, "c", address(col, row), func(e *etree.Element) int {
		other, _, _ := excelize.CellNameToCoordinates(attr(e, "r"))
		return other - col
	})
	if style, err := x.library.GetCellStyle(sheet, address(col, row)); err == nil && style != 0 {
		c.CreateAttr("s", strconv.Itoa(style))
	}
	if size := data.Parent().SelectElement("dimension"); size != nil { // some readers stop at it
		data.Parent().RemoveChild(size)
	}
	x.grids[sheet][address(col, row)] = c
	return c
}
