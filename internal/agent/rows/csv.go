package rows

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
)

// The limits on a sheet.
const (
	MaxSize   = 16 << 20 // bytes
	MaxRows   = 20_000
	maxTitles = 30 // rows above the header
)

// Sheet is the rows of a CSV file.
type Sheet struct {
	Used, Ignored []string // columns
	Rows          []Row
	Guess         string // the encoding, if that is in doubt
}

// Row is one row's value for each variable that has a column.
type Row struct {
	Line   int
	Values map[string]string
}

type record struct {
	line  int
	cells []string // without the empty ones at its end
	width int      // with them
	apart bool     // an empty row is above it
}

var (
	separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t]*\n`)
	fence         = regexp.MustCompile("(?s)^\\s*```\\w*\\n(.*)```\\s*$") // around text from a chat
	lost          = regexp.MustCompile(`^(\d([.,]\d{1,5})?E\+[1-9]\d|#{4,}|#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|N/A)|Err:5\d\d)$`)
	keptAsText    = regexp.MustCompile(`^="([^"]*)"$`) // how a spreadsheet is told to keep 007
)

// Parse reads CSV as spreadsheets save it: in any common encoding, separated by
// commas, semicolons, tabs or bars, with titles above the header and empty rows
// anywhere. The header is the row that names the most of vars. Values stay text.
// Encoding is the one that the person stated, or "".
func Parse(name string, data []byte, encoding string, vars []string) (*Sheet, error) {
	text, in, err := yamlfile.TextIn(name, data, encoding, "state its encoding, as in --encoding windows-1251")
	if err != nil {
		return nil, err
	}
	text = fence.ReplaceAllString(text, "\n$1")
	separators := ",;\t|"
	if m := separatorLine.FindStringSubmatch(text); m != nil {
		separators, text = m[1], text[len(m[0])-1:]
	}
	var best *layout
	for _, separator := range separators {
		if l := findHeader(text, separator, vars); best == nil || l.named > best.named {
			best = l
		}
	}
	if best.named == 0 && best.err == nil {
		return nil, yamlfile.Errorf(name, 0, "has no header that names a variable of the task. Start it with a row such as: %s", strings.Join(vars, ","))
	}
	if at, ok := errors.AsType[*csv.ParseError](best.err); ok {
		return nil, yamlfile.Errorf(name, yamlfile.Line(at.StartLine), `a quoted value is not closed, or has a quote inside that is not doubled ("").`)
	}
	if best.err != nil {
		return nil, yamlfile.Errorf(name, 0, "%v.", best.err)
	}
	sheet, err := best.sheet(name, vars)
	if err == nil && in.Doubtful {
		sheet.Guess = in.Name
	}
	return sheet, err
}

// layout is the file as one separator splits it.
type layout struct {
	records []record
	header  int // index in records
	named   int // variables in the header
	err     error
}

func findHeader(text string, separator rune, vars []string) *layout {
	l := &layout{}
	if l.records, l.err = split(text, separator, false); errors.Is(l.err, csv.ErrBareQuote) {
		l.records, l.err = split(text, separator, true) // a quote in the middle, as in 5" disk
	}
	for i, r := range l.records[:min(len(l.records), maxTitles)] {
		named := 0
		for _, v := range vars {
			if slices.ContainsFunc(r.cells, func(cell string) bool { return same(cell, v) }) {
				named++
			}
		}
		if named > l.named {
			l.header, l.named = i, named
		}
	}
	return l
}

func same(a, b string) bool { return yamlfile.Fold(a) == yamlfile.Fold(b) }

func split(text string, separator rune, lazy bool) ([]record, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, lazy, separator != '\t'
	var records []record
	for end := 0; ; { // the line on which the last record ended
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return records, err
		}
		line, _ := reader.FieldPos(0)
		width, breaks := len(cells), 0
		for i, cell := range cells {
			breaks += strings.Count(cell, "\n")
			cells[i] = keptAsText.ReplaceAllString(strings.TrimSpace(cell), "$1")
		}
		for len(cells) > 0 && (cells[len(cells)-1] == "" || cells[len(cells)-1] == "\x1a") {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			records, end = append(records, record{line, cells, width, line > end+1}), line+breaks
		}
	}
}

// columns returns the column of each variable that has one.
func (s *Sheet) columns(name string, header record, vars []string) (map[string]int, error) {
	columns := map[string]int{}
	for i, title := range header.cells {
		v := slices.IndexFunc(vars, func(v string) bool { return same(v, title) })
		if v < 0 {
			if title != "" {
				s.Ignored = append(s.Ignored, title)
			}
			continue
		}
		if _, repeated := columns[vars[v]]; repeated {
			return nil, yamlfile.Errorf(name, yamlfile.Line(header.line), "two columns are named %q. Rename one.", title)
		}
		columns[vars[v]], s.Used = i, append(s.Used, vars[v])
	}
	unused := slices.DeleteFunc(slices.Clone(vars), func(v string) bool { return slices.Contains(s.Used, v) })
	for _, title := range s.Ignored {
		if near := yamlfile.Suggest(title, unused); near != "" {
			return nil, yamlfile.Errorf(name, yamlfile.Line(header.line), "no variable is named %.60q. Did you mean %q? If not, rename the column.", title, near)
		}
	}
	return columns, nil
}

func (l *layout) sheet(name string, vars []string) (*Sheet, error) {
	s, header := &Sheet{}, l.records[l.header]
	columns, err := s.columns(name, header, vars)
	if err != nil {
		return nil, err
	}
	joined := func(r record) bool { return slices.EqualFunc(r.cells, header.cells, same) } // a second file's header
	records := slices.DeleteFunc(l.records[l.header+1:], joined)
	if err := onlyData(name, header, records); err != nil {
		return nil, err
	}
	unguard(header, records)
	for _, r := range records {
		if len(r.cells) > len(header.cells) {
			return nil, yamlfile.Errorf(name, yamlfile.Line(r.line), "has %d values, and the header has %d. Put quotes around a value that holds the separator.", len(r.cells), len(header.cells))
		}
		row := Row{Line: r.line, Values: map[string]string{}}
		for v, i := range columns {
			if row.Values[v] = ""; i < len(r.cells) {
				row.Values[v] = r.cells[i]
			}
			if lost.MatchString(row.Values[v]) {
				return nil, yamlfile.Errorf(name, yamlfile.Line(r.line), "has %q for %s, which a spreadsheet writes when it has lost the value. Correct the cell, or format its column as text, and save it again.", row.Values[v], v)
			}
		}
		s.Rows = append(s.Rows, row)
	}
	if len(s.Rows) == 0 || len(s.Rows) > MaxRows {
		return nil, yamlfile.Errorf(name, 0, "has %d rows under its header, and needs 1 to %d.", len(s.Rows), MaxRows)
	}
	return s, nil
}
