package rows_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay-host/belay/internal/agent/rows"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/tool"
)

const sheet = "title,zip_code\n\"Zürich, \"\"Ost\"\"\",007\n\"two\nlines\",\n"

var vars = []string{"title", "zip_code"}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("title\tzip_code\r\n\"Zürich, \"\"Ost\"\"\"\t007\r\n\"two\nlines\"\t\r\n")
	ansi, _ := charmap.Windows1252.NewEncoder().String(sheet)
	for name, text := range map[string]string{
		"plain":             sheet,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(sheet, "\n", "\r\n"),
		"UTF-16 with tabs":  utf16,
		"Windows-1252":      ansi,
		"semicolons":        "Title;Zip Code\n\"Zürich, \"\"Ost\"\"\";007\n\"two\nlines\";\n",
		"a sep line":        "sep=|\ntitle|zip_code\nZürich, \"Ost\"|007\n\"two\nlines\"|\n",
		"a code fence":      "```csv\n" + sheet + "```\n",
		"titles and blanks": "Offices, 2024\n,\n\n" + sheet + ",,\n\n",
		"other columns":     "id, ZIP-CODE ,title,,\n1,\"=\"\"007\"\"\", \"Zürich, \"\"Ost\"\"\",,\nid,zip_code,title\n2,,\"two\nlines\"",
	} {
		s, err := rows.Parse("f.csv", []byte(text), "", vars)
		if err != nil || len(s.Rows) != 2 || fmt.Sprint(s.Rows[0].Values, s.Rows[1].Values) != "map[title:Zürich, \"Ost\" zip_code:007] map[title:two\nlines zip_code:]" {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}

func bind(t *testing.T, text, csv string) (*rows.Batch, error) {
	t.Helper()
	parsed, err := task.Parse("t.yaml", []byte(text), task.Tools())
	if err != nil {
		t.Fatal(err)
	}
	s, err := rows.Parse("f.csv", []byte(csv), "", parsed.VarNames())
	if err != nil {
		return nil, err
	}
	return rows.Bind(parsed, "f.csv", s, nil)
}

const plain = "vars: {title: , body: ''}\nsetup: [{open: in}]\nsteps: [{open: form}, {click: '${title}'}, {wait: saved}]\n"

func TestADoubtfulFileRunsNothing(t *testing.T) {
	for csv, want := range map[string]string{
		"a,b\n1,2":                                      "has no header",
		"title,body\n":                                  "has 0 rows",
		"title\n4.11111E+15":                            `f.csv:2: has "4.11111E+15" for title, which a spreadsheet writes`,
		"title\n#REF!":                                  "has lost the value",
		"title,Title\n1,2":                              `f.csv:1: two columns`,
		"title,bodi\n1,2":                               `f.csv:1: no variable is named "bodi". Did you mean "body"?`,
		"title,body\n1,2\n3,4,5":                        "f.csv:3: has 3 values",
		"title,body\n1,\"2\n3,4\n":                      "f.csv:2: a quoted value is not closed",
		"title,body\n1,2\n,b":                           "f.csv:3: has no title",
		"title,body\n1,2\n,Total":                       "f.csv:3: looks like a row of totals",
		"title,body\ntext,kg\na,2\nb,3.5":               "f.csv:2: looks like a row of units",
		"title,body\n(short),[optional]\na,b":           "f.csv:2: looks like a row of units",
		"title,body,cost\nName,,EUR\na,b,\"1,50\"":      "f.csv:2: looks like a row of units",
		"|title|body|\n|---|---|\n|a|b|":                "f.csv:2: looks like a row of units",
		"title,body\na,b\nc,d\nAll rights reserved":     "f.csv:4: looks like a note or a footer",
		"title,body\na,b\nc,d\nExported on 2024-01-02,": "f.csv:4: looks like a footer",
		"title,body\na,b\nc,d\n,\nAcme Ltd,\nLondon,":   "f.csv:5: looks like a footer",
		"title\na\nb\n(2 rows)":                         "f.csv:4: looks like a footer",
		"title\na\nb\n\nAcme Ltd":                       "f.csv:5: looks like a footer",
		"title\n\xb1\xb1\xbe\xa9":                       "f.csv:2: is not UTF-8, and its encoding cannot be told. Save it as UTF-8, or state its encoding, as in --encoding",
		"title,body\n1,2\nTotal,2":                      "f.csv:3: looks like a row of totals",
		"body\n1":                                       "needs a value for title",
	} {
		if _, err := bind(t, plain, csv); tool.Reason(err) != "bad_file" || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", csv, err, want)
		}
	}
}

func TestOrdinaryRowsAreNotTakenForNotes(t *testing.T) {
	for csv, want := range map[string]int{
		"title,body\na,b\nc,\n": 2, "title,body\na\nb\nc,d\n": 3, "title\na\n\nb\n\nc\n": 3, "title\na\n\nb\nc\n": 3,
		"title,body\na,n/a\nb,2\n": 2, "title,body\nSource: a,b\nTotal recall,\"x\ny\"\nc,\n": 3,
	} {
		if s, err := rows.Parse("f.csv", []byte(csv), "", []string{"title", "body"}); err != nil || len(s.Rows) != want {
			t.Errorf("%q: got %+v, %v", csv, s, err)
		}
	}
}

func TestRowsInAnOlderEncoding(t *testing.T) {
	for _, c := range [][3]string{{"\xc8\xe2\xe0\xed \xcf\xe5\xf2\xf0\xee\xe2", "", "Иван Петров"}, {"\xb1\xb1\xbe\xa9", "gbk", "北京"}} {
		if s, err := rows.Parse("f.csv", []byte("title\n"+c[0]), c[1], vars); err != nil || s.Rows[0].Values["title"] != c[2] {
			t.Errorf("%s: got %+v, %v", c[2], s, err)
		}
	}
}

func TestResultsNeverReplaceAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("r.csv", nil, 0o600), os.WriteFile("t.yaml", nil, 0o600), os.Symlink("r.csv", "soft"), os.Link("r.csv", "hard")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"./r.csv": "bad_flag", "soft": "bad_flag", "hard": "bad_flag", "t.yaml": "bad_flag", "no/out.csv": "bad_flag", ".": "bad_flag", "out.csv": ""} {
		if err := rows.CheckResults(path, "r.csv", "t.yaml"); tool.Reason(err) != want {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestResultsStayTextAndCanBeRowsAgain(t *testing.T) {
	path, values := filepath.Join(t.TempDir(), "out.csv"), []string{"=1+1", "@é", "-5", "+49 30", "'=a"}
	var results []rows.Result
	for _, value := range values {
		results = append(results, rows.Result{Status: rows.Done, Row: rows.Row{Values: map[string]string{"title": value}}})
	}
	if err := rows.WriteResults(path, &rows.Sheet{Used: vars[:1]}, results); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if got := strings.ReplaceAll(string(data), "0,done,,,", ""); got != "\ufeffline,status,run,detail,title\n'=1+1\n'@é\n-5\n'+49 30\n''=a\n" {
		t.Errorf("the file is %q", got)
	}
	s, err := rows.Parse("out.csv", data, "", vars)
	if err != nil || !slices.EqualFunc(s.Rows, values, func(r rows.Row, value string) bool { return r.Values["title"] == value }) {
		t.Errorf("read back: %+v, %v", s, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sheet, "", "sep=\"\ntitle\n1", "\"", "title\n\"a\"b\n", "\xff\xfet\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := rows.Parse("f.csv", data, "", vars)
		if err != nil && tool.Reason(err) != "bad_file" || err == nil && len(s.Rows[0].Values) != len(s.Used) {
			t.Fatalf("got %+v, %v", s, err)
		}
	})
}
