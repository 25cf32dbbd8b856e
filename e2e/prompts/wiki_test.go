package prompts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func dokuWiki(t *testing.T, h *testenv.Host) {
	wiki := testapp.DokuWiki(t)
	wiki.SetPage("travel:rules", "===== Trains =====\nSecond class.\n\n===== Hotels =====\nThree stars.\n")
	// Revisions are named by their second, so the first must not share one with an edit.
	if yesterday := time.Now().AddDate(0, 0, -1); os.Chtimes(filepath.Join(wiki.Dir, "data/pages/travel/rules.txt"), yesterday, yesterday) != nil {
		t.Fatal("the page cannot be dated")
	}
	dir := h.Folder("uploads", map[string]string{"map.pdf": "%PDF-1.4 a map"})
	s := newSession(t, h, wiki.Server, "--destructive", "ask", "--read", dir, "--allow", "upload "+wiki.Host)
	state := func() string { return fmt.Sprint(wiki.Page("trip"), wiki.Page("travel:rules"), wiki.Media("map.pdf")) }
	says := func(id, text string) func() bool { return func() bool { return strings.Contains(wiki.Page(id), text) } }
	write := func(text string) { s.fill(s.find("wikitext", "textbox"), text) }

	s.check(s.run(state,
		task{name: "sign in", work: func(s *session) {
			s.open("/doku.php")
			s.signIn("/doku.php?id=trip&do=login&sectok=")
		}},
		task{name: "create a page, with a preview", done: says("trip", "Zürich"), work: func(s *session) {
			s.click(`link "Create this page"`)
			write("Meet in Zürich")
			s.click(`button "Preview"`)
			s.click(`button "Save"`)
		}},
		task{name: "start an edit and cancel it", work: func(s *session) {
			s.click(`link "Edit this page"`)
			s.click(`button "Cancel"`)
		}},
		task{name: "search", work: func(s *session) {
			s.open("/doku.php?id=trip")
			s.fill(`textbox "[F]"`, "rul")
			s.do("press", "key", "e").Worked()
			testenv.Until(s, "it has suggested pages", func() bool {
				return strings.Contains(h.Belay("ledger", "show", s.agent.Run, "--json"), "DokuWiki search")
			})
			s.click(`button "Search"`)
		}},
		task{name: "browse the sitemap", work: func(s *session) {
			s.click(`link "Sitemap"`)
			s.click(`link "travel"`)
			s.see("rules")
		}},
		task{name: "edit a section", done: says("travel:rules", "First class"), work: func(s *session) {
			s.open("/doku.php?id=travel:rules")
			s.click(s.find("Edit", `button "Edit`))
			write("===== Trains =====\nFirst class.\n")
			s.click(`button "Save"`)
		}},
		task{name: "compare revisions", work: func(s *session) { s.open("/doku.php?id=travel:rules&do=diff").Has("Differences") }},
		task{name: "restore a revision, which is a GET", done: says("travel:rules", "Second class"), work: func(s *session) {
			s.open("/doku.php?id=travel:rules&do=revisions")
			s.click(lastRef(s, "travel:rules", `link "travel:rules"`))
			s.click(`link "Restore"`)
			s.do("dialog", "accept", true).Worked()
		}},
		task{name: "upload a file", done: func() bool { return wiki.Media("map.pdf") != "" }, work: func(s *session) {
			s.open("/doku.php?id=start&do=media&tab_files=upload")
			s.do("upload", "target", `button "Choose Files"`, "paths", []string{dir + "/map.pdf"}).Worked()
			s.click(`button "Upload"`)
		}},
		task{name: "browse files", work: func(s *session) {
			s.click(`link "Media Files"`)
			s.click(lastRef(s, "map.pdf", `link "map.pdf`))
		}},
		task{name: "delete a file", risk: tool.R5, done: func() bool { return wiki.Media("map.pdf") == "" }, work: func(s *session) {
			s.do("click", "target", `button "Delete"`)
			s.do("dialog", "accept", true).Worked()
		}},
	))
}

// lastRef returns the ref of the last element whose line holds label.
func lastRef(s *session, text, label string) string {
	s.Helper()
	reply := s.do("snapshot", "find", text).Has(label)
	reply.Text = reply.Text[strings.LastIndex(reply.Text, label):]
	return reply.Ref(label)
}
