package office

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"
	"github.com/xuri/excelize/v2"
)

// unshare writes out the formulas that are stored only as copies of f.
func (x *excel) unshare(sheet string, f *etree.Element) {
	if attr(f, "t") != "shared" || attr(f, "ref") == "" {
		return
	}
	group := attr(f, "si")
	x.each(sheet, func(c *etree.Element, col, row int) bool {
		if other := c.SelectElement("f"); attr(other, "t") == "shared" && attr(other, "si") == group {
			written, _ := x.library.GetCellFormula(sheet, address(col, row)) // the sheet has been read
			other.Attr = nil
			other.SetText(written)
		}
		return true
	})
}

// dropCalcChain removes Excel's list of the formulas, which it makes anew. One
// that names a cell with none counts as damage.
func (x *excel) dropCalcChain() {
	for _, name := range x.related(x.main, "calcChain") {
		x.removed[name] = true
		for _, list := range []*etree.Element{x.xml(relationsOf(x.main)), x.xml("[Content_Types].xml")} {
			for _, e := range list.ChildElements() {
				if strings.HasSuffix(attr(e, "Type"), "/calcChain") || attr(e, "PartName") == "/"+name {
					list.RemoveChild(e)
				}
			}
		}
	}
}

// recalculate trusts the library with a formula only if, for the old values, it
// gets the result that the app got. Any other result is removed, so that the
// app works it out when it opens the file.
func (x *excel) recalculate() error {
	data, err := x.zip()
	if err != nil {
		return err
	}
	edited, err := openLibrary(data)
	if err != nil {
		return err
	}
	until := time.Now().Add(calcTime)
	for _, sheet := range x.names() {
		x.each(sheet, func(c *etree.Element, col, row int) bool {
			if v := c.SelectElement("v"); v != nil && c.SelectElement("f") != nil {
				var was, is string
				trusted := false
				if time.Now().Before(until) {
					was, is, trusted = x.results(edited, sheet, address(col, row), c)
				}
				_, notNumber := strconv.ParseFloat(is, 64)
				switch t := attr(c, "t"); {
				case trusted && was == is:
				case trusted && attr(c.SelectElement("f"), "t") != "array" && (t == "str" && notNumber != nil || (t == "" || t == "n") && notNumber == nil):
					v.SetText(is)
				default:
					c.RemoveChild(v)
					c.RemoveAttr("t")
				}
			}
			return true
		})
	}
	if settings := x.xml(x.main).SelectElement("calcPr"); settings != nil {
		settings.CreateAttr("fullCalcOnLoad", "1") // for what else draws on the cells, such as charts
	}
	return nil
}

// results returns a formula's result before and after the edit, and whether the first is the app's.
func (x *excel) results(edited *excelize.File, sheet, name string, c *etree.Element) (was, is string, trusted bool) {
	was, errBefore := x.library.CalcCellValue(sheet, name, raw)
	is, errAfter := edited.CalcCellValue(sheet, name, raw)
	ours, notOurs := strconv.ParseFloat(was, 64)
	theirs, notTheirs := strconv.ParseFloat(stored(c), 64)
	agrees := was == stored(c) || notOurs == nil && notTheirs == nil && math.Abs(ours-theirs) <= 1e-12*math.Abs(theirs) ||
		attr(c, "t") == "b" && (was == "TRUE") == (stored(c) == "1")
	return was, is, errBefore == nil && errAfter == nil && agrees
}
