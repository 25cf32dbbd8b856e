package office_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/belay-host/belay/internal/text/office"
	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func pack(t testing.TB, parts map[string]string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, content := range parts {
		to, err := w.Create(name)
		check(t, err)
		_, err = io.WriteString(to, content)
		check(t, err)
	}
	check(t, w.Close())
	return out.Bytes()
}

func unpack(t *testing.T, data []byte) map[string]string {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	parts := map[string]string{}
	for _, f := range r.File {
		from, err := f.Open()
		check(t, err)
		content, err := io.ReadAll(from)
		check(t, err)
		parts[f.Name] = string(content)
	}
	return parts
}

const start, end = `<w:document xmlns:w="w"><w:body>`, `</w:body></w:document>`

func word(t testing.TB, body string) []byte {
	return pack(t, map[string]string{
		"_rels/.rels":       `<Relationships><Relationship Id="1" Type="a/officeDocument" Target="word/document.xml"/></Relationships>`,
		"word/document.xml": start + body + end, "word/vbaProject.bin": "macro",
	})
}

// p returns a paragraph of runs, of which every second is bold.
func p(runs ...string) string {
	var b strings.Builder
	for i, run := range runs {
		fmt.Fprintf(&b, `<w:r>%s<w:t xml:space="preserve">%s</w:t></w:r>`, strings.Repeat("<w:rPr><w:b/></w:rPr>", i%2), run)
	}
	return "<w:p>" + b.String() + "</w:p>"
}

func TestAPhraseChangesOnlyItsWords(t *testing.T) {
	box := func(text string) string {
		return "<w:p><w:r><AlternateContent><Choice>" + p(text) + "</Choice><Fallback>" + p(text) + "</Fallback></AlternateContent></w:r></w:p>"
	}
	row := func(cells ...string) string {
		return "<w:tbl><w:tr><w:tc>" + strings.Join(cells, "</w:tc><w:tc>") + "</w:tc></w:tr></w:tbl>"
	}
	deleted := `<w:p><w:del><w:r><w:delText>rope</w:delText></w:r></w:del></w:p>`
	bound := `<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>` + p("rope") + `</w:sdtContent></w:sdt>`
	for _, c := range []struct{ name, body, old, new, want string }{
		{"split over runs", p("Pay Mar", "mot L", "td now"), "Marmot Ltd", "Ibex Ltd", p("Pay Ibex", " L", "td now")},
		{"each word keeps its run", p("Pay ", "975", " by May"), "Pay 975 by May", "Send 980 by June", p("Send ", "980", " by June")},
		{"an insertion", p("Pay ", "975", "."), "975.", "975 euros.", p("Pay ", "975 euros", ".")},
		{"typography", p("it’s\u00a0“ours” now"), `it's "ours" now`, `it's "ours" today`, p("it’s\u00a0“ours” today")},
		{"a text box and its copy", box("rope"), "rope", "sling", box("sling")},
		{"a tracked deletion", deleted + p("rope"), "rope", "sling", deleted + p("sling")},
		{"across paragraphs", p("a") + p("b"), "a\nb", "x\ny", p("x") + p("y")},
		{"cells", row(p("a"), p("b c"), p("d")), "| a | b c | d |", "| a x | c |  |", row(p("a x"), p("c"), p(""))},
		{"joining paragraphs", p("a") + p("b"), "a\nb", "ab", "not_words"},
		{"adding a line", p("a"), "a", "a\nb", "not_words"},
		{"what Word would fill in again", bound, "rope", "sling", "not_words"},
		{"twice", p("a a"), "a", "b", "ambiguous_match"},
		{"absent", p("a"), "b", "c", "no_match"},
	} {
		file := word(t, c.body)
		got, err := office.Edit(file, job.Edit{Old: c.old, New: c.new})
		if err != nil {
			if tool.Reason(err) != c.want {
				t.Errorf("%s: %v", c.name, err)
			}
			continue
		}
		want := unpack(t, file)
		if want["word/document.xml"] = start + strings.ReplaceAll(c.want, `"></w:t>`, `"/>`) + end; !maps.Equal(unpack(t, got.Edited), want) {
			t.Errorf("%s: got %s", c.name, unpack(t, got.Edited))
		}
	}
}

func TestAnEditReadsBackAsItWasGiven(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	words := func(n int) (text string) {
		for range n {
			text += []string{"rope", " ", "  ", "é", "9.5", ",", "日"}[r.IntN(7)]
		}
		return text
	}
	for range 300 {
		runs := []string{words(r.IntN(4)), "[" + words(r.IntN(4)), words(r.IntN(3)), words(r.IntN(4)) + "]", words(r.IntN(4))}
		odt := pack(t, map[string]string{"mimetype": "opendocument.text", "content.xml": "<d><body><text:p><text:span>" +
			strings.ReplaceAll(strings.Join(runs, "</text:span><text:span>"), " ", "<text:s/>") + "</text:span></text:p></body></d>"})
		old, fresh := strings.Join(runs[1:4], ""), words(r.IntN(9))
		for _, file := range [][]byte{word(t, p(runs...)), odt} {
			got, err := office.Edit(file, job.Edit{Old: old, New: fresh})
			if want := runs[0] + fresh + runs[4] + "\n"; err != nil || got.Text != want {
				t.Fatalf("%q with %q reads %q: %v", runs, fresh, got.Text, err)
			}
		}
	}
}

func workbook(t *testing.T) []byte {
	f, shared, area := excelize.NewFile(), excelize.STCellFormulaTypeShared, "C1:C2"
	whole, err := f.NewStyle(&excelize.Style{NumFmt: 1})
	check(t, err, f.SetSheetRow("Sheet1", "A1", &[]any{"12345", 2.4}), f.SetSheetRow("Sheet1", "A2", &[]any{true, 3}),
		f.SetCellStyle("Sheet1", "B1", "B1", whole), f.SetCellFormula("Sheet1", "C1", "B1*2", excelize.FormulaOpts{Type: &shared, Ref: &area}),
		f.MergeCell("Sheet1", "A4", "B4"), f.SetSheetRow("Sheet1", "A6", &[]any{"Item", "Cost"}), f.AddTable("Sheet1", &excelize.Table{Range: "A6:B7"}),
		f.AddComment("Sheet1", excelize.Comment{Cell: "A1", Text: "a postcode"}))
	out, err := f.WriteToBuffer()
	check(t, err)
	parts := unpack(t, out.Bytes())
	parts["xl/unknown.bin"] = "kept"
	parts["xl/worksheets/sheet1.xml"] = strings.Replace(parts["xl/worksheets/sheet1.xml"], `</c></row><row r="2">`,
		`</c><c r="D1"><f>B1+1</f><v>3.4</v></c><c r="E1"><f>NOSUCH(B1)</f><v>7</v></c></row><row r="2">`, 1)
	return pack(t, parts)
}

func TestCells(t *testing.T) {
	file := workbook(t)
	read, err := office.Read(file)
	if want := "A1: 12345 (comment: a postcode) | B1: 2 (exactly 2.4) | C1: "; err != nil || !strings.Contains(read.Text, want) {
		t.Errorf("it reads %q: %v", read.Text, err)
	}
	for _, c := range []struct {
		cell  string
		value any
		want  string
	}{
		{"B1", 5.0, "D1: 6 (=B1+1) | E1: (=NOSUCH(B1))"}, {"sheet1!$b$1", "5", `<c r="B1" s="1"><v>5</v></c>`},
		{"A1", "54321", `<c r="A1" t="inlineStr"><is><t>54321</t></is></c>`}, {"A3", "007", "\nA3: 007\n"},
		{"C1", 1.0, "(=B2*2)"}, {"A2", nil, "\nB2: 3"}, {"A3", map[string]any{"formula": "=B2*3"}, "A3: ≈9 (=B2*3)"},
		{"A3", map[string]any{"text": "=1+1"}, "<t>=1+1</t>"}, {"A3", "=1+1", "formula or text"}, {"B1", "1,250", "into text"},
		{"B4", 1.0, "merged into A4"}, {"B6", "Price", "names a column"}, {"Other!A1", 1.0, "They are: Sheet1"}, {"A1:B2", 1.0, "one cell"},
	} {
		got, err := office.Edit(file, job.Edit{Cells: map[string]any{c.cell: c.value}})
		seen := fmt.Sprint(err)
		if err == nil {
			before, after := unpack(t, file), unpack(t, got.Edited)
			seen = got.Text + after["xl/worksheets/sheet1.xml"]
			for name := range before {
				if before[name] != after[name] && name != "xl/worksheets/sheet1.xml" && name != "xl/workbook.xml" {
					t.Errorf("setting %s changed %s", c.cell, name)
				}
			}
		}
		if !strings.Contains(seen, c.want) {
			t.Errorf("%s = %v: want %q in %s", c.cell, c.value, c.want, seen)
		}
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	f := excelize.NewFile()
	var locked bytes.Buffer
	check(t, f.Write(&locked, excelize.Options{Password: "rope"}))
	for reason, files := range map[string][][]byte{
		"encrypted":  {locked.Bytes(), pack(t, map[string]string{"mimetype": "opendocument.text", "META-INF/manifest.xml": "<manifest:encryption-data/>"})},
		"old_format": {[]byte("\xd0\xcf\x11\xe0\x00")},
		"damaged":    {word(t, "")[:99], word(t, "<w:p>"), pack(t, map[string]string{"a": "b"})},
		"too_large":  {word(t, p(strings.Repeat("a", job.MaxText+1)))},
	} {
		for i, file := range files {
			if _, err := office.Read(file); tool.Reason(err) != reason {
				t.Errorf("%s %d: got %v", reason, i, err)
			}
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	if got, err := office.Read(word(t, p("a"))); err != nil || len(got.Others) != 1 || !strings.HasPrefix(got.Others[0], "word/vbaProject.bin, 5 bytes") {
		t.Errorf("got %q, %v", got.Others, err)
	}
}

func FuzzWord(f *testing.F) {
	f.Add("<w:tbl><w:tr><w:tc>"+p("a", "b")+"</w:tc><w:tc><w:p/></w:tc></w:tr></w:tbl>", "ab |  |", "b | c |")
	f.Fuzz(func(t *testing.T, body, old, fresh string) {
		if _, err := office.Edit(word(t, body), job.Edit{Old: old, New: fresh, All: true}); err != nil && tool.Reason(err) == "" {
			t.Errorf("not a refusal: %v", err)
		}
	})
}
