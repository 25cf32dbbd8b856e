package rows

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/belay-host/belay/tool"
)

var (
	resultColumns = []string{"line", "status", "run", "detail"}
	// What a spreadsheet would run. An apostrophe before it makes it text.
	formula     = regexp.MustCompile(`^'*[=+@\t\r-]`)
	plainNumber = regexp.MustCompile(`^-\d+([.,]\d+)?$`)
)

// CheckResults refuses, before any row runs, a path that cannot take the
// results or that leads to one of the inputs.
func CheckResults(path string, inputs ...string) error {
	existing, err := os.Stat(path)
	for _, input := range inputs {
		if info, _ := os.Stat(input); err == nil && os.SameFile(existing, info) {
			return tool.Fail("bad_flag", "--results %s would overwrite %s. Name another file.", path, input)
		}
	}
	if err == nil && !existing.Mode().IsRegular() && !existing.IsDir() {
		return nil // a pipe, which opening would close
	}
	f, problem := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if problem != nil {
		return tool.Fail("bad_flag", "--results %s cannot be written: %v.", path, errors.Unwrap(problem))
	}
	if problem = f.Close(); errors.Is(err, fs.ErrNotExist) && problem == nil {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			return os.Remove(path)
		}
	}
	return problem
}

// WriteResults saves results as CSV that a spreadsheet opens rightly: with a
// byte order mark, or Excel garbles accents, and with no live formula.
func WriteResults(path string, sheet *Sheet, results []Result) error {
	table := [][]string{slices.Concat(resultColumns, sheet.Used)}
	for _, result := range results {
		cells := []string{strconv.Itoa(result.Row.Line), string(result.Status), result.Run, result.Detail}
		for _, name := range sheet.Used {
			cells = append(cells, result.Row.Values[name])
		}
		for i, cell := range cells {
			if formula.MatchString(cell) && !plainNumber.MatchString(cell) {
				cells[i] = "'" + cell
			}
		}
		table = append(table, cells)
	}
	out := bytes.NewBufferString("\ufeff")
	if err := csv.NewWriter(out).WriteAll(table); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o600)
}

// unguard gives back the values of a results file that is used as rows.
func unguard(header record, rows []record) {
	if len(header.cells) < len(resultColumns) || !slices.Equal(header.cells[:len(resultColumns)], resultColumns) {
		return
	}
	for _, r := range rows {
		for i, cell := range r.cells {
			if formula.MatchString(cell) && cell[0] == '\'' {
				r.cells[i] = cell[1:]
			}
		}
	}
}
