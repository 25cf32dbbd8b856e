package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

const article = "<p>High water is at six, and low water follows at noon, as it does on most days.</p>"

// pdf returns a one-page document. Readers rebuild its missing index.
func pdf(text string) string {
	content := "BT /F1 18 Tf 20 100 Td (" + text + ") Tj ET"
	return fmt.Sprintf(`%%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length %d>>stream
%s
endstream endobj
trailer<</Root 1 0 R>>
`, len(content), content)
}

// read reads a path of the second site, which sets no cookies.
func (p *page) read(page any, args ...any) testenv.Reply {
	p.t.Helper()
	p.other.Set("/doc", page)
	return p.Do("read", append([]any{"target", p.other.URL + "/doc"}, args...)...)
}

var reading = map[string]func(*page){
	"a static page by fetch": func(p *page) {
		p.read(`<h1>Tides</h1><a href=/more>More</a><p hidden>unseen</p><table><tr><th>A<th>B<tr><td>1<td></table>`+article).Among(tool.OK).
			Has("rung=code", `"Test"`, p.other.URL+"/doc", time.Now().UTC().Format("2006-"), "# Tides", "[More]("+p.other.URL+"/more)", "| A | B |").Lacks("unseen")
	},
	"scripts climb to the browser, and leave its page alone": func(p *page) {
		p.open(`<input aria-label=Draft>`)
		p.On("Draft", "type", "text", "keep me")
		p.read(`<div id=app></div><script>app.textContent = 'High water at ' + 2 * 3</script>`).Has("rung=dom", "High water at 6")
		p.read(strings.Repeat(article, 9)+`<p id=price></p><script>price.textContent = 'Price ' + 6 * 7</script>`).Has("rung=dom", "Price 42")
		p.Do("snapshot").Has("keep me")
	},
	"the run's login climbs to the browser": func(p *page) {
		p.open(`<p>Signed in</p><script>document.cookie = 'who=ana'</script>`)
		p.site.Set("/mine", func(w http.ResponseWriter, r *http.Request) {
			answer(200, "<html>"+article+"<p>For "+r.Header.Get("Cookie"))(w, r)
		})
		p.site.Set("/mine.pdf", func(w http.ResponseWriter, r *http.Request) {
			answer(200, pdf("Paid by "+r.Header.Get("Cookie")))(w, r)
		})
		p.Do("read", "target", p.site.URL+"/mine").Has("rung=dom", "who=ana")
		p.Do("read", "target", p.site.URL+"/mine.pdf").Has("rung=dom", "Paid by", "who=ana")
	},
	"documents and encodings": func(p *page) {
		p.read(answer(200, pdf("Tide table 1987"), "Content-Type", "application/octet-stream")).Has("rung=code", "Tide table 1987")
		p.read(answer(200, "<p>Z\xfcrich \x80 5", "Content-Type", "text/html")).Has("Zürich € 5")
		p.read(answer(200, "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "Content-Type", "text/html")).Has("日本")
		p.read(answer(200, "\xcf\xf0\xe8\xeb\xe8\xe2", "Content-Type", "text/plain; charset=windows-1251")).Has("Прилив")
		p.read(answer(200, "<p>\xc8\xe2\xe0\xed \xcf\xe5\xf2\xf0\xee\xe2", "Content-Type", "text/html")).Has("rung=code", "Иван Петров")
		p.read(answer(200, "\xb1\xb1\xbe\xa9 is short", "Content-Type", "text/plain")).Among(tool.Error).Has("unknown_encoding")
		p.read(answer(200, `{"a_b": 1}`, "Content-Type", "application/json")).Has(`{"a_b": 1}`)
		p.read(answer(200, "PK\x03\x04\x00\x00")).Among(tool.Error).Has("not_text")
		p.read(answer(404, "gone")).Among(tool.Error).Has("404")
	},
	"a site that never answers": func(p *page) {
		p.read(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).Among(tool.Error).Has("no_answer")
	},
	"a long text comes in pages": func(p *page) {
		long := strings.Repeat(article, 300) + "<p>The end"
		p.read(long).Has("page 1 of 2").Lacks("The end")
		p.read(long, "page", 2).Has("The end")
		p.read(long, "page", 3).Among(tool.Error)
	},
	"the window, with its frames and shadow roots": func(p *page) {
		p.other.Set("/f", "<p>Framed words</p>")
		p.open(`<h2>Title</h2><main><div id=s></div></main><iframe src={other}/f></iframe><script>s.attachShadow({mode: 'closed'}).innerHTML = '<b>Shadow words</b>'</script>`)
		p.Do("read").Has("rung=dom", "## Title", "Framed words", "**Shadow words**")
		p.Do("read", "target", "main").Has("Shadow words").Lacks("Framed words")
	},
	"a canvas by OCR": func(p *page) {
		p.read(`<canvas id=c width=600 height=100></canvas><script>const g = c.getContext('2d'); g.font = '32px sans-serif'; g.fillText('Summit at noon', 20, 50)</script>`).
			Has("rung=pixel", "Summit at noon")
	},
}
