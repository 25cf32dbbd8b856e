package office

import (
	"regexp"
	"strings"

	"github.com/beevik/etree"
	"github.com/xuri/excelize/v2"
)

var (
	excelReference = regexp.MustCompile(`\b[A-Z]{1,3}\$?\d+\b($|[^(])`)
	reference      = regexp.MustCompile(`\[\$?([^\]]*?)\.\$?([A-Z]+)\$?(\d+)(?::\.\$?([A-Z]+)\$?(\d+))?\]`)
	plainTerm      = regexp.MustCompile(`"[^"]*"|[A-Z][A-Z0-9.]*\(|^of:|[\d.\s=+*/^&<>%;()-]`)
)

// recalculate removes the result of each formula that may draw on a changed
// cell, so that the app works it out when it opens the file.
func (s *calc) recalculate() error {
	for seen := 0; seen < len(s.changed); {
		fresh := s.changed[seen:]
		seen = len(s.changed)
		var stale []*etree.Element
		for _, sheet := range s.names() {
			s.each(sheet, func(e *etree.Element, col, row int) bool {
				if written := attr(e, "formula"); written != "" && len(e.SelectElements("p")) > 0 && drawsOn(written, sheet, fresh) {
					stale, s.changed = append(stale, e), append(s.changed, place{sheet, col, row})
				}
				return true
			})
		}
		for _, e := range stale {
			written := attr(e, "formula")
			clearWords(e)
			setValue(e, "", "", "")
			e.CreateAttr("table:formula", written)
		}
	}
	return nil
}

// drawsOn reports whether a formula on a sheet may use one of cells. One with a
// name, or an address that it works out, may use any.
func drawsOn(written, sheet string, cells []place) bool {
	if plainTerm.ReplaceAllString(reference.ReplaceAllString(written, ""), "") != "" || strings.Contains(written, "INDIRECT(") || strings.Contains(written, "OFFSET(") {
		return true
	}
	for _, m := range reference.FindAllStringSubmatch(written, -1) {
		left, top, _ := excelize.CellNameToCoordinates(m[2] + m[3])
		right, bottom, _ := excelize.CellNameToCoordinates(m[4] + m[5])
		for _, c := range cells {
			there := m[1] == "" && c.sheet == sheet || strings.ReplaceAll(m[1], "'", "") == strings.ReplaceAll(c.sheet, "'", "")
			if strings.Contains(m[1], ":") || there && c.col >= left && c.col <= max(left, right) && c.row >= top && c.row <= max(top, bottom) {
				return true
			}
		}
	}
	return false
}
