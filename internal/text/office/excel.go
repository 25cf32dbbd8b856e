package office

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"
	"github.com/xuri/excelize/v2"
)

// calcTime is how long formulas are worked on. Past it, they are left to the app.
const calcTime = 8 * time.Second

var raw = excelize.Options{RawCellValue: true}

// excel is a workbook of Excel. The library formats and calculates; changes are
// made in the XML, because the library would write every part anew and drop
// what it does not know.
type excel struct {
	*archive
	main    string
	library *excelize.File // the file as it was opened
	until   time.Time
	grids   map[string]map[string]*etree.Element // by sheet and address
	arrays  map[string][]*etree.Element          // array formulas, by sheet
	dates   map[string]bool                      // by style
}

func openLibrary(data []byte) (*excelize.File, error) {
	f, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit: 8 * maxPart, UnzipXMLSizeLimit: maxPart, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return nil, damaged(err.Error())
	}
	return f, nil
}

func openExcel(a *archive, main string, data []byte) (workbook, error) {
	f, err := openLibrary(data)
	return &excel{
		archive: a, main: main, library: f, until: time.Now().Add(calcTime),
		grids: map[string]map[string]*etree.Element{}, arrays: map[string][]*etree.Element{}, dates: map[string]bool{},
	}, err
}

func (x *excel) names() (names []string) {
	for _, sheet := range x.xml(x.main).FindElements("sheets/sheet") {
		names = append(names, attr(sheet, "name"))
	}
	return names
}

// data returns the element that holds a sheet's rows. A chart's sheet has none.
func (x *excel) data(sheet string) *etree.Element {
	for _, e := range x.xml(x.main).FindElements("sheets/sheet") {
		if parts := x.related(x.main, relationID(e)); attr(e, "name") == sheet && len(parts) > 0 {
			return x.xml(parts[0]).SelectElement("sheetData")
		}
	}
	return nil
}

// each visits the elements of a sheet's cells. A file may leave out their addresses.
func (x *excel) each(sheet string, visit func(c *etree.Element, col, row int) bool) {
	data, row := x.data(sheet), 0
	if data == nil {
		return
	}
	for _, r := range data.SelectElements("row") {
		given, _ := strconv.Atoi(attr(r, "r"))
		row = cmp.Or(given, row+1)
		col := 0
		for _, c := range r.SelectElements("c") {
			given, _, _ := excelize.CellNameToCoordinates(attr(c, "r"))
			if col = max(given, col+1); !visit(c, col, row) {
				return
			}
		}
	}
}

func (x *excel) find(sheet string, col, row int) *etree.Element {
	if x.grids[sheet] == nil {
		x.grids[sheet] = map[string]*etree.Element{}
		x.each(sheet, func(c *etree.Element, col, row int) bool {
			x.grids[sheet][address(col, row)] = c
			return true
		})
	}
	return x.grids[sheet][address(col, row)]
}

func stored(c *etree.Element) string {
	if v := c.SelectElement("v"); v != nil {
		return v.Text()
	}
	return ""
}

func (x *excel) cells(sheet string, visit func(cell) bool) error {
	if x.data(sheet) == nil {
		return nil
	}
	shown, err := x.library.GetRows(sheet)
	if err != nil {
		return damaged(err.Error())
	}
	comments := map[string]string{}
	all, _ := x.library.GetComments(sheet) // the cells can be read without them
	for _, c := range all {
		for _, run := range c.Paragraph {
			c.Text += run.Text
		}
		comments[c.Cell] = "comment: " + strings.Join(strings.Fields(c.Text), " ")
	}
	x.each(sheet, func(e *etree.Element, col, row int) bool {
		c, name := cell{col: col, row: row, kind: x.kindOf(e)}, address(col, row)
		if row >= 1 && row <= len(shown) && col <= len(shown[row-1]) {
			c.shown = shown[row-1][col-1]
		}
		switch c.kind {
		case formula:
			written, _ := x.library.GetCellFormula(sheet, name)
			if c.note = "=" + written; stored(e) == "" && attr(e, "t") != "str" && time.Now().Before(x.until) {
				if result, err := x.library.CalcCellValue(sheet, name); err == nil && result != "" {
					c.shown = "≈" + result
				}
			}
		case number:
			c.note = exact(c.shown, stored(e))
		}
		c.note = strings.Join(slices.DeleteFunc([]string{c.note, comments[name]}, func(s string) bool { return s == "" }), "; ")
		return c.shown+c.note == "" || visit(c)
	})
	return nil
}

func (x *excel) kindAt(sheet string, col, row int) kind {
	if e := x.find(sheet, col, row); e != nil {
		return x.kindOf(e)
	}
	return empty
}

func (x *excel) kindOf(c *etree.Element) kind {
	switch t := attr(c, "t"); {
	case c.SelectElement("f") != nil:
		return formula
	case t == "s" || t == "str" || t == "inlineStr" || t == "e":
		return text
	case t == "b":
		return boolean
	case t == "d" || x.showsDate(attr(c, "s")):
		return date
	case stored(c) != "":
		return number
	}
	return empty
}

var quotedInFormat = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\\.|(?i:general)`)

func (x *excel) showsDate(style string) bool {
	is, known := x.dates[style]
	if !known {
		id, _ := strconv.Atoi(style)
		if s, err := x.library.GetStyle(id); err == nil && s.CustomNumFmt != nil {
			is = strings.ContainsAny(quotedInFormat.ReplaceAllString(*s.CustomNumFmt, ""), "dDyYhHsS")
		} else if err == nil {
			is = s.NumFmt >= 14 && s.NumFmt <= 22 || s.NumFmt >= 27 && s.NumFmt <= 36 || s.NumFmt >= 45 && s.NumFmt <= 47 || s.NumFmt >= 50 && s.NumFmt <= 58
		}
		x.dates[style] = is
	}
	return is
}
