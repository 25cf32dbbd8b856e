package apps_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// lease is a Word file of some pages, with a bold figure, a heading and a table.
func lease(t *testing.T) string {
	const schemas = "http://schemas.openxmlformats.org/"
	p := func(text string) string { return "<w:p><w:r><w:t>" + text + "</w:t></w:r></w:p>" }
	body := `<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Lease</w:t></w:r></w:p>` +
		`<w:p><w:r><w:t xml:space="preserve">🧗 The rent is </w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>975 euros</w:t></w:r><w:r><w:t>.</w:t></w:r></w:p>` +
		`<w:tbl><w:tblGrid><w:gridCol w:w="3000"/><w:gridCol w:w="3000"/></w:tblGrid><w:tr><w:tc>` + p("Deposit") + `</w:tc><w:tc>` + p("1900") + `</w:tc></w:tr>` +
		`<w:tr><w:tc>` + p("Keys") + p("and cards") + `</w:tc><w:tc><w:p/></w:tc></w:tr></w:tbl>`
	for n := range 200 {
		body += p(fmt.Sprintf("Clause %d holds.", n+1))
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range map[string]string{
		"[Content_Types].xml": `<Types xmlns="` + schemas + `package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>`,
		"_rels/.rels": `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
			`<Relationship Id="r1" Type="` + schemas + `officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>`,
		"word/_rels/document.xml.rels": `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
			`<Relationship Id="r1" Type="` + schemas + `officeDocument/2006/relationships/styles" Target="styles.xml"/></Relationships>`,
		"word/styles.xml": `<w:styles xmlns:w="` + schemas + `wordprocessingml/2006/main"><w:style w:type="paragraph" w:styleId="Heading1">` +
			`<w:name w:val="heading 1"/><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style></w:styles>`,
		"word/document.xml": `<w:document xmlns:w="` + schemas + `wordprocessingml/2006/main"><w:body>` + body + `</w:body></w:document>`,
	} {
		w, err := archive.Create(name)
		testenv.Must(t, err)
		_, err = w.Write([]byte(text))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return file.String()
}

func TestWriter(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	dir := h.Folder("work", map[string]string{"lease.docx": lease(t)})
	a := h.Agent("--app", "libreoffice-writer", "--write", dir)
	a.Do("open", "target", "libreoffice-writer", "file", "lease.docx").Worked().Has("only what is in view").Lacks("Clause 200")
	typed := func(target, old, text string) testenv.Reply {
		return a.Do("type", "target", target, "old", old, "text", text)
	}
	typed(`cell "B1"`, "", "1950").Among(tool.Verified)
	typed(`cell "B2"`, "", "3").Among(tool.Verified)
	typed(`heading "Lease"`, "", "Lease of 2027").Among(tool.Verified)
	typed("document", "975 euros", "1080 euros").Among(tool.Verified)
	typed("document", "Clause 190 holds.", "Clause 190 holds.\nPets are welcome.").Among(tool.Verified)
	typed(`cell "A2"`, "", "x").Among(tool.Error).Has("2 paragraphs")
	typed("document", "", "x").Among(tool.Error).Has("old")
	typed("document", "holds", "x").Among(tool.Error).Has("200 times")
	typed("document", "Clause 201", "x").Among(tool.Error).Has("no_match")
	a.Do("read").Has("## Lease of 2027", "🧗 The rent is 1080 euros.", "| Deposit | 1950 |", "| Keys and cards | 3 |", "> Pets are welcome.", "Clause 200 holds.")

	a.Do("press", "key", "Control+s").Worked()
	a.Do("wait", "expect", expect("text", "Confirm File Format"), "timeout", 30)
	a.Do("dialog", "accept", true).Worked()
	testenv.Until(t, "the document is saved", func() bool { return strings.Contains(h.Belay("changes", a.Run), "lease.docx") })
	h.Belay("apply", a.Run, "--yes")
	saved, err := zip.OpenReader(dir + "/lease.docx")
	testenv.Must(t, err)
	defer saved.Close()
	xml, err := fs.ReadFile(saved, "word/document.xml")
	testenv.Must(t, err)
	testenv.Says(t, string(xml), "<w:b/></w:rPr><w:t>1080 euros</w:t>", "Clause 190 holds.</w:t></w:r></w:p>", "<w:t>Clause 1 holds.</w:t>")
}

func TestJava(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	source, err := os.ReadFile("testdata/Form.java")
	testenv.Must(t, err)
	f := h.Agent("--app", "java", "--read", h.Folder("form", map[string]string{"Form.java": string(source)}))
	f.Do("open", "target", "java", "file", "Form.java").Worked()
	f.Do("wait", "expect", expect("text", "Gift wrap"), "timeout", 30).Has("rung=a11y")
	f.Do("type", "target", `textbox "Name"`, "text", "Ada").Among(tool.Verified).Has("rung=a11y")
	f.Do("click", "target", `checkbox "Gift wrap"`).Worked()
	f.Do("select", "target", "combobox", "values", []string{"Large"}).Among(tool.Verified).Lacks("gone:")
	f.Do("click", "target", `button "Save"`, "expect", expect("text", "Saved Ada gift Large")).Among(tool.Verified)
	f.Do("select", "target", "menubar", "values", []string{"File", "Refresh"}, "expect", expect("text", "Refreshed")).Among(tool.Verified)
	f.Do("snapshot").Lacks(`menuitem "Refresh"`)

	// What the app paints itself is read by OCR, and takes every key.
	f.Do("type", "target", `text "alpha bravo charlie"`, "text", "rope").Among(tool.Verified).Has("rung=pixel")
	f.Do("type", "target", `text "rope"`, "text", "alpha bravo charlie").Among(tool.Verified)
	for _, word := range []string{"charlie", "alpha"} {
		f.Do("click", "target", fmt.Sprintf("%q", word), "expect", expect("text", "Hit "+strings.ToUpper(word[:1])+"!")).Among(tool.Verified)
	}
}

func TestGIMP(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	var file bytes.Buffer
	testenv.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 200, 100))))
	a := h.Agent("--app", "gimp", "--write", h.Folder("work", map[string]string{"p.png": file.String()}))
	a.Do("open", "target", "gimp", "file", "p.png").Worked()
	a.Do("wait", "expect", expect("title", "200x100"), "timeout", 50).Among(tool.Verified).Has("rung=a11y")
	a.Do("select", "target", "menubar", "values", []string{"Image", "Scale Image"}).Worked()
	a.Do("wait", "expect", expect("text", "Image Size")).Among(tool.Verified)
	a.Do("type", "target", `spinbutton "Width:"`, "text", "100", "submit", true).Among(tool.Changed, tool.Unverified)
	a.Do("click", "target", `button "Scale"`, "expect", expect("title", "100x50")).Among(tool.Verified)
}

func TestClipboardFollowsTheAgent(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	dir := h.Folder("work", map[string]string{"note.txt": ""})
	a, _ := h.Page(`<input aria-label=Total value='1284,60 € 日本'><input aria-label=Reply>`, "--app", "mousepad", "--write", dir)
	a.On("Total", "press", "key", "Control+a Control+c")
	a.Do("open", "target", "mousepad", "file", "note.txt").Worked()
	a.Do("press", "target", "textbox", "key", "Control+v", "expect", expect("text", "1284,60 € 日本")).Among(tool.Verified)
	a.Do("type", "target", "textbox", "old", "1284,60", "text", "paid").Among(tool.Verified)
	a.Do("press", "key", "Control+a")
	a.Do("press", "key", "Control+c")
	a.Do("windows", "id", "browser").Worked()
	a.On("Reply", "press", "key", "Control+v").Worked().Has("paid € 日本")

	other, _ := h.Page(`<input aria-label=Reply>`)
	other.On("Reply", "press", "key", "Control+v").Among(tool.Unverified)
}
