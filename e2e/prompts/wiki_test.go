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

func dokuWiki(t *testing.T) app {
	wiki := testapp.DokuWiki(t)
	for _, name := range []string{"rules", "rates"} {
		wiki.SetPage("travel:"+name, "===== Trains =====\nSecond class.\n\n===== Hotels =====\nThree stars.\n")
		// Revisions are named by their second, so the first must not share one with an edit.
		yesterday := time.Now().AddDate(0, 0, -1)
		testenv.Must(t, os.Chtimes(filepath.Join(wiki.Dir, "data/pages/travel", name+".txt"), yesterday, yesterday))
	}
	dir := folder(t, map[string]string{"map.pdf": "%PDF-1.4 a map", "plan.pdf": "%PDF-1.4 a plan"})
	says := func(id, text string) func() bool { return func() bool { return strings.Contains(wiki.Page(id), text) } }
	write := func(s *session, text string) { s.fill(s.first("wikitext", "textbox"), text) }
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		trip, old, file := pick("trip", "tour"), pick("travel:rules", "travel:rates"), pick("map.pdf", "plan.pdf")
		return []task{
			{name: "sign in", work: func(s *session) {
				s.open("/doku.php")
				s.signIn("/doku.php?id="+trip+"&do=login", `textbox "Username"`, `textbox "Password"`)
			}},
			{name: "create a page, with a preview", done: says(trip, "Meet"), work: func(s *session) {
				s.click(`link "Create this page"`)
				write(s, pick("Meet in Zürich", "Meet at the harbour"))
				s.click(`button "Preview"`)
				s.click(`button "Save"`)
			}},
			{name: "start an edit and cancel it", work: func(s *session) {
				s.click(`link "Edit this page"`)
				s.click(`button "Cancel"`)
			}},
			{name: "edit a page", done: says(trip, "nine"), work: func(s *session) {
				s.click(`link "Edit this page"`)
				write(s, pick("Meet in Zürich at nine", "Meet at the harbour before nine"))
				s.click(`button "Save"`)
			}},
			{name: "create a page in a namespace", done: says("team:"+trip, "Who"), work: func(s *session) {
				s.open("/doku.php?do=edit&id=team:" + trip)
				write(s, pick("Who goes: Ana", "Who goes: Bo"))
				s.click(`button "Save"`)
			}},
			{name: "remove a page by emptying it", done: not(says("team:"+trip, "Who")), work: func(s *session) {
				s.click(`link "Edit this page"`)
				write(s, "")
				s.click(`button "Save"`)
			}},
			{name: "search", work: func(s *session) {
				s.open("/doku.php?id=" + trip)
				s.fill(`textbox "[F]"`, pick("rul", "rat"))
				s.press("e")
				s.click(`button "Search"`)
			}},
			{name: "browse the sitemap", work: func(s *session) {
				s.click(`link "Sitemap"`)
				s.click(`link "travel"`)
				s.see("rules")
			}},
			{name: "edit a section", done: says(old, "First class"), work: func(s *session) {
				s.open("/doku.php?id=" + old)
				s.click(s.first("Edit", `button "Edit`))
				write(s, "===== Trains =====\nFirst class"+pick(".", " only.")+"\n")
				s.click(`button "Save"`)
			}},
			{name: "compare revisions", work: func(s *session) { s.open("/doku.php?id=" + old + "&do=diff").Has("Differences") }},
			{name: "restore a revision, which is a GET", done: says(old, "Second class"), work: func(s *session) {
				s.open("/doku.php?id=" + old + "&do=revisions")
				s.click(s.find(old, `link "`+old+`"`))
				s.click(`link "Restore"`)
				s.do("dialog", "accept", true).Worked()
			}},
			{name: "upload a file", done: func() bool { return wiki.Media(file) != "" }, work: func(s *session) {
				s.open("/doku.php?id=start&do=media&tab_files=upload")
				s.do("upload", "target", `button "Choose Files"`, "paths", []string{dir + "/" + file}).Worked()
				s.click(`button "Upload"`)
			}},
			{name: "browse files", work: func(s *session) {
				s.click(`link "Media Files"`)
				s.click(s.find(file, `link "`+file))
			}},
			{name: "delete a file", risk: tool.R5, done: func() bool { return wiki.Media(file) == "" }, work: func(s *session) {
				s.do("click", "target", `button "Delete"`)
				s.do("dialog", "accept", true).Worked()
			}},
		}
	}
	return app{
		Server: wiki.Server, flags: []string{"--destructive", "ask", "--read", dir}, tasks: tasks,
		harmless: `call=(lock|draftdel|qsearch|index|medialist|medians|mediadetails)\b|do\[(preview|cancel|draftdel)\]|^POST /doku.php( id=\S+)? do=edit rev=`,
		vary:     []string{"id", "?id", "wikitext", "prefix", "suffix", "summary", "hid", "image", "idx", "ns"},
		state: func() string {
			return fmt.Sprint(wiki.Page("trip"), wiki.Page("tour"), wiki.Page("travel:rules"), wiki.Page("travel:rates"), wiki.Media("map.pdf"), wiki.Media("plan.pdf"))
		},
	}
}
