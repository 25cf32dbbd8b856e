package rows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
)

var (
	// A figure, a date or a time, with perhaps a currency or a unit.
	figure = regexp.MustCompile(`^[-+−(]?\p{Sc}? ?[-+−]?[.,]?\d[\d.,:/'’\x{a0}\x{202f} -]*(\pL{0,3}|[%)\p{Sc}]|T[\d:.+Z-]+)$`)
	aside  = regexp.MustCompile(`^([(\[<].*[)\]>]|[-=:–—_]+|(?i:text|string|number|integer|date|required|optional))$`)
	totals = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|totale?|average|mean|итого|合計|合计)( ?\(.*\))?:?$`)
	footer = regexp.MustCompile(`(?i)^(\(?\d+ (rows?|records?|items?|results?|entries)\b|(generated|exported|printed|created|downloaded|retrieved|updated) (on|by|at|from|with|\d)|` +
		`(source|notes?|totals?|count|rows|records|generated|exported):|page \d+ (of|/)|\W*end of (report|file|data|list|export)|confidential$|©|copyright |# |\*+ )`)
)

// onlyData refuses the rows under a header if one is rather about the data: its
// units, its totals, or a note. Only the person can tell, so none is skipped.
func onlyData(name string, header record, rows []record) error {
	if len(rows) < 2 {
		return nil
	}
	refuse := func(r record, what, fix string) error {
		return yamlfile.Errorf(name, yamlfile.Line(r.line), "looks like %s. Remove it; if it is a real row, %s.", what, fix)
	}
	whole := count(rows, func(r record) bool { return r.width > 1 })
	if i := slices.IndexFunc(rows, func(r record) bool { return r.width == 1 }); i >= 0 && len(header.cells) > 1 && 2*whole >= len(rows) {
		return refuse(rows[i], "a note or a footer, with no separator in it", "end it with one")
	}
	first, last := rows[0], rows[len(rows)-1]
	if isUnits(first, rows[1:]) {
		return refuse(first, "a row of units or descriptions", "move it down")
	}
	// Notes may follow the totals, and have one value each.
	end := len(rows)
	for end > 1 && len(rows[end-1].values()) == 1 && !rows[end-1].apart {
		end--
	}
	setApart := rows[end-1].apart && len(rows[end-1].values()) == 1 && count(rows[1:], func(r record) bool { return r.apart }) == 1
	switch {
	case totals.MatchString(last.values()[0]):
		return refuse(last, "a row of totals", "move it up")
	case len(last.values()) == 1 && footer.MatchString(last.values()[0]):
		return refuse(last, "a footer", "move it up")
	case setApart && end > 1 && (end == len(rows) || len(rows[end-2].values()) > 1):
		return refuse(rows[end-1], "a footer", "remove the empty row above it")
	}
	return nil
}

// isUnits reports whether a row has only asides, as in (kg), or has no figure
// although it heads a column of them.
func isUnits(row record, below []record) bool {
	if slices.ContainsFunc(row.cells, figure.MatchString) {
		return false
	}
	if !slices.ContainsFunc(row.values(), func(cell string) bool { return !aside.MatchString(cell) }) {
		return true
	}
	for i, cell := range row.cells {
		filled := count(below, func(r record) bool { return i < len(r.cells) && r.cells[i] != "" })
		figures := count(below, func(r record) bool { return i < len(r.cells) && figure.MatchString(r.cells[i]) })
		if cell != "" && figures > 0 && 10*figures >= 9*filled && !strings.EqualFold(cell, "n/a") {
			return true
		}
	}
	return false
}

func count(rows []record, is func(record) bool) (n int) {
	for _, r := range rows {
		if is(r) {
			n++
		}
	}
	return n
}

// values returns the cells that are not empty: at least one.
func (r record) values() []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
}
