//go:build linux

// Package documents_test reads, searches and edits files that LibreOffice made,
// through the real binary, and has LibreOffice open the results.
package documents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// office runs LibreOffice with settings of its own.
type office struct {
	*testing.T
	settings string
}

func (o office) convert(format, into string, files ...string) {
	o.Helper()
	args := append([]string{"-env:UserInstallation=file://" + o.settings, "--headless", "--convert-to", format, "--outdir", into}, files...)
	if out, err := exec.CommandContext(o.Context(), "soffice", args...).CombinedOutput(); err != nil {
		o.Fatalf("soffice %v: %v\n%s", args, err, out)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAFolderOfDocuments(t *testing.T) {
	h, o := testenv.NewHost(t), office{t, t.TempDir()}
	work := h.Folder("work", map[string]string{"notes.txt": "none", "plain.pdf": "Marmot, in plain text"})
	for _, c := range [][2]string{
		{"letter.fodt", "docx"}, {"letter.fodt", "odt"}, {"letter.fodt", "pdf"},
		{"prices.fods", "xlsx"}, {"prices.fods", "ods"}, {"talk.fodp", "pptx"}, {"talk.fodp", "odp"},
	} {
		o.convert(c[1], work, "testdata/"+c[0])
	}
	locked := t.TempDir()
	o.convert(`pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"rope"}}`, locked, "testdata/letter.fodt")
	for name, data := range map[string]string{
		"locked.pdf": read(t, locked+"/letter.pdf"), "cut.docx": read(t, work+"/letter.docx")[:900], "cut.pdf": read(t, work+"/letter.pdf")[:900],
	} {
		if err := os.WriteFile(filepath.Join(work, name), []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	a := h.Agent("--write", work)

	a.Do("file_list", "search", "marmot").Worked().Has(
		"letter.docx:", "letter.odt:", "letter.pdf:", "prices.xlsx:2: A1: Marmot rope", "prices.ods:2: A1: Marmot rope", "talk.pptx:", "talk.odp:", "plain.pdf:1:",
		"3 documents not searched: cut.docx (damaged), cut.pdf (damaged), locked.pdf (encrypted)")
	a.Do("file_read", "path", "letter.pdf").Worked().Has("due on 1 March")
	a.Do("file_read", "path", "locked.pdf").Among(tool.Error).Has("encrypted", "no password")
	a.Do("file_read", "path", "cut.docx").Among(tool.Error).Has("damaged")
	a.Do("file_edit", "path", "letter.pdf", "old", "975", "new", "980").Among(tool.Error).Has("not_editable")
	a.Do("open", "target", "letter.pdf").Among(tool.Error).Has("is a file", "file_read")

	for _, name := range []string{"letter.docx", "letter.odt"} {
		a.Do("file_read", "path", name).Worked().Has("| Rent | 975 |\n| Deposit | 975 |\n| Keys |  |\n", "Alpine Way 4")
		a.Do("file_edit", "path", name, "old", "975", "new", "980").Among(tool.Error).Has("occurs 2 times")
		a.Do("file_edit", "path", name, "old", "Rent | 975", "new", "Rent | 980").Among(tool.Verified).Has("| Rent | 980 |")
		a.Do("file_edit", "path", name, "old", "Keys |  |", "new", "Keys | 2 <&> 3 |").Among(tool.Verified)
		a.Do("file_edit", "path", name, "old", "tenant's rent is due on 1 March each", "new", "tenant's fee is due on 1 April each").Among(tool.Verified)
		a.Do("file_edit", "path", name, "old", "Way 4", "new", "Way 5").Among(tool.Verified)
	}
	for _, name := range []string{"prices.xlsx", "prices.ods"} {
		a.Do("file_read", "path", name).Worked().Has("## Sheet Price list", "B1: 12.50 | C1: 12.50 | D1: 2024-01-31", "B2: 25.00 (=SUM(")
		a.Do("file_edit", "path", name, "cells", map[string]any{"B1": "1,5"}).Among(tool.Error).Has("into text")
		a.Do("file_edit", "path", name, "cells", map[string]any{"'Price list'!B1": 20, "D1": "2024-02-29", "F4": "007"}).Among(tool.Verified).Has("D2: 50 (=")
		a.Do("file_edit", "path", name, "old", "rope", "new", "sling").Among(tool.Verified)
	}
	for _, name := range []string{"talk.pptx", "talk.odp"} {
		a.Do("file_read", "path", name).Worked().Has("## Slide 2\nMarmot sales")
		a.Do("file_edit", "path", name, "old", "12%", "new", "14%").Among(tool.Verified)
	}

	var runs []struct{ ID string }
	h.JSON(&runs, "runs")
	shown := h.Belay("changes", runs[0].ID)
	has(t, shown, "-| Rent | 975 |\n", "+| Rent | 980 |\n | Deposit | 975 |", "+A2: Total | B2: 32.50 (=SUM(B1:C1)) | C2: 65 (=B2*2)", "+Marmot sales rose by 14%")
	h.Belay("apply", runs[0].ID, "--yes")

	for _, names := range [][3]string{{"letter.docx", "prices.xlsx", "talk.pptx"}, {"letter.odt", "prices.ods", "talk.odp"}} {
		opened := t.TempDir()
		o.convert("html", opened, work+"/"+names[0], work+"/"+names[1])
		o.convert("fodp", opened, work+"/"+names[2])
		words := func(name string) string {
			text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(read(t, opened+"/"+name), " ")
			return strings.Join(strings.Fields(text), " ")
		}
		has(t, words("letter.html"), "tenant’s fee is due on 1 April each year. Rent 980 Deposit 975 Keys 2 &lt;&amp;&gt; 3 Please sign.", "Way 5")
		has(t, strings.Join(strings.Fields(read(t, opened+"/letter.html")), " "), "on <b>1 April</b> each")
		has(t, words("prices.html"), "Marmot sling 20.00 12.50 2024-02-29 Total 32.50 65 50 007")
		has(t, words("talk.fodp"), "rose by 14%")
	}
}
