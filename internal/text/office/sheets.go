package office

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

const maxRows = excelize.TotalRows

// workbook is a spreadsheet of Excel or of OpenDocument.
type workbook interface {
	names() []string
	// cells calls visit for each cell that is not empty, in order, until it returns false.
	cells(sheet string, visit func(cell) bool) error
	kindAt(sheet string, col, row int) kind
	put(sheet string, col, row int, v value) error
	// recalculate leaves no formula with a result from before the changes.
	recalculate() error
}

type kind int

const (
	empty kind = iota
	text
	number
	date
	boolean
	formula
)

// cell is a cell as a person sees it.
type cell struct {
	col, row int // from 1
	kind     kind
	shown    string
	note     string // its formula, its exact value, its comment
}

// value is what to put in a cell.
type value struct {
	kind kind
	text string // of a number, in digits; of a date, as 2006-01-02; of a formula, without its =
}

func address(col, row int) string {
	name, _ := excelize.CoordinatesToCellName(col, row) // "" beyond the sheet's edge
	return name
}

// sheets lays out a line for each row, with each cell under its address.
func (l *layout) sheets(book workbook) error {
	for _, sheet := range book.names() {
		if l.size > 0 {
			l.mark("\n")
		}
		l.mark("## Sheet " + sheet)
		row := 0
		err := book.cells(sheet, func(c cell) bool {
			l.mark(map[bool]string{true: " | ", false: "\n"}[c.row == row] + address(c.col, c.row) + ": ")
			if row = c.row; c.kind == formula {
				l.mark(c.shown)
			} else {
				l.add(c.shown, func(typed string) error { return setCell(book, sheet, c.col, c.row, typed) })
			}
			if c.note != "" {
				l.mark(strings.Repeat(" ", min(len(c.shown), 1)) + "(" + c.note + ")")
			}
			return l.size <= job.MaxText
		})
		if l.mark("\n"); err != nil {
			return err
		}
	}
	return nil
}

var (
	roundedLook = regexp.MustCompile(`^[^\d]*\d[\d.,' \x{a0}]*[^\d]*$`)
	notDigits   = regexp.MustCompile(`\D`)
)

// exact returns a note of a number's value, if its format hides some of it.
func exact(shown, raw string) string {
	digits := func(s string) string { return strings.Trim(notDigits.ReplaceAllString(s, ""), "0") }
	n, err := strconv.ParseFloat(raw, 64)
	if raw = strconv.FormatFloat(n, 'g', 15, 64); err != nil || shown != "" && !roundedLook.MatchString(shown) || digits(shown) == digits(strings.Split(raw, "e")[0]) {
		return ""
	}
	return "exactly " + raw
}

func setCells(book workbook, cells map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		sheets, at := book.names(), strings.LastIndex(name, "!")
		i := slices.IndexFunc(sheets, func(sheet string) bool {
			given := name[:max(at, 0)]
			return at < 0 && len(sheets) == 1 || strings.EqualFold(sheet, given) || strings.EqualFold("'"+strings.ReplaceAll(sheet, "'", "''")+"'", given)
		})
		if i < 0 {
			return tool.Fail("no_such_cell", "%.60q does not name one of the sheets, as in SHEET!B2. They are: %.500s.", name, strings.Join(sheets, ", "))
		}
		col, row, err := excelize.CellNameToCoordinates(strings.ReplaceAll(name[at+1:], "$", ""))
		if err != nil {
			return tool.Fail("no_such_cell", "%.60q is not the address of one cell, such as B2.", name)
		}
		if err := setCell(book, sheets[i], col, row, cells[name]); err != nil {
			return err
		}
	}
	return nil
}

func setCell(book workbook, sheet string, col, row int, given any) error {
	v, problem := valueOf(given, book.kindAt(sheet, col, row))
	if problem == "" && strings.ContainsFunc(v.text, func(r rune) bool { return r != '\n' && unwritable(r) }) {
		problem = "has a character that no cell can hold"
	}
	if problem != "" {
		return tool.Fail("bad_value", "The value for %s %s.", address(col, row), problem)
	}
	return book.put(sheet, col, row, v)
}

// plainNumber is a number that a spreadsheet keeps whole: 007 and a card number are not.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?$`)

// valueOf reads what an agent gave for a cell that now holds was. Text stays
// text where that was there, and never becomes a formula by itself.
func valueOf(given any, was kind) (_ value, problem string) {
	switch given := given.(type) {
	case nil:
		return value{}, ""
	case float64:
		return value{number, strconv.FormatFloat(given, 'f', -1, 64)}, ""
	case bool:
		return value{boolean, fmt.Sprint(given)}, ""
	case map[string]any:
		if s, ok := given["text"].(string); ok && len(given) == 1 {
			return value{text, s}, ""
		} else if s, ok := given["formula"].(string); ok && len(given) == 1 && strings.Trim(s, "= ") != "" {
			return value{formula, strings.TrimPrefix(s, "=")}, ""
		}
	case string:
		_, notDate := time.Parse(time.DateOnly, given)
		switch {
		case given == "":
			return value{}, ""
		case given[0] == '=':
			return value{}, `could be a formula or text. Write {"formula": "…"} or {"text": "…"}`
		case was != text && plainNumber.MatchString(given):
			return value{number, given}, ""
		case was == date && notDate == nil:
			return value{date, given}, ""
		case was == number || was == date:
			return value{}, `would turn a number or a date into text. Set it with cells, as 1250.5 or 2024-01-31, or else as {"text": "…"}`
		}
		return value{text, given}, ""
	}
	return value{}, `must be a number, text, true, false, null, {"formula": "…"} or {"text": "…"}`
}

func refuseCell(col, row int, why string) error {
	return tool.Fail("bad_cell", "%s %s.", address(col, row), why)
}

// retype changes the words of a cell into fresh, and keeps the formatting of
// those that stay. It reports whether it could.
func (l *layout) retype(fresh string) bool {
	return l.size > 0 && l.apply(differences(l.text(), fresh, exactly)) == nil
}
