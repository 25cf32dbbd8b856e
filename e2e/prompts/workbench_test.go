package prompts

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/tool"
)

// holds returns whether a file is there and holds the text.
func holds(bench *testapp.Workbench, name, text string) func() bool {
	return func() bool { content, ok := bench.File(name); return ok && strings.Contains(content, text) }
}

// files returns the folder's files and what they hold.
func files(bench *testapp.Workbench) func() string {
	return func() (all string) {
		entries, _ := os.ReadDir(bench.Dir)
		for _, entry := range entries {
			if !entry.IsDir() {
				content, _ := bench.File(entry.Name())
				all += fmt.Sprintf("%s=%q ", entry.Name(), content)
			}
		}
		return all
	}
}

func stock(t *testing.T, bench *testapp.Workbench) (uploads string) {
	for _, name := range []string{"notes.txt", "memo.txt", "old.txt", "stale.txt", "draft.txt", "sketch.txt"} {
		bench.SetFile(name, "About "+name)
	}
	return folder(t, map[string]string{"prices.csv": "rye,4\n", "stock.csv": "spelt,9\n"})
}

func jupyterLab(t *testing.T) app {
	lab := testapp.JupyterLab(t)
	dir := stock(t, lab)
	lab.SetFile("sums.ipynb", `{"cells": [{"cell_type": "code", "id": "a1", "execution_count": null, "metadata": {}, "outputs": [], "source": ["total = 0"]}],
		"metadata": {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}, "nbformat": 4, "nbformat_minor": 5}`)
	entry := func(s *session, name string) string { return s.first(name, `"`+name+`"`) }
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		gone, from, to, file := pick("old.txt", "stale.txt"), pick("draft.txt", "sketch.txt"), pick("final", "plan"), pick("prices.csv", "stock.csv")
		word, notes := pick("flour", "yeast"), pick("notes.txt", "memo.txt")
		write := func(text string) task {
			return task{name: "edit and save a file", done: holds(lab, notes, text), work: func(s *session) {
				s.fill(s.find("code editor", "textbox"), text)
				s.press("Control+s")
			}}
		}
		cell := func(name string) task {
			return task{name: "run a cell", done: holds(lab, name, word), work: func(s *session) {
				s.fill(s.find("code editor", "textbox"), fmt.Sprintf("open('%s', 'w').write('%s')", name, word))
				s.press("Shift+Enter")
			}}
		}
		command := func(name string) task {
			return task{name: "run a command", done: holds(lab, name, word), work: func(s *session) {
				s.enter(s.find("Terminal input", "textbox"), "echo "+word+" > "+name)
			}}
		}
		return []task{
			{name: "list the files", work: func(s *session) { s.open("/lab"); s.see("sums.ipynb") }},
			{name: "read a file", work: func(s *session) {
				s.click(entry(s, notes), "count", 2)
				s.see("About " + notes)
			}},
			write("Buy " + word), write("Order more " + word),
			{name: "read a notebook", work: func(s *session) { s.click(entry(s, "sums.ipynb"), "count", 2); s.see("| Idle") }},
			cell("a.out"), cell("b.out"), cell("e.out"), cell("f.out"),
			{name: "save a notebook", done: holds(lab, "sums.ipynb", word), work: func(s *session) { s.press("Control+s") }},
			{name: "rename a file", done: holds(lab, to+".txt", from), work: func(s *session) {
				s.click(entry(s, from), "button", "right")
				s.click(s.find("Rename", `menuitem "Rename`))
				s.fill(s.first(from, "textbox"), to+".txt", "submit", true)
			}},
			{name: "delete a file", risk: tool.R5, done: not(holds(lab, gone, "")), work: func(s *session) {
				s.click(entry(s, gone), "button", "right")
				s.click(s.find("Trash", `menuitem "Move to Trash`))
				s.click(s.find("Trash", `button "`))
			}},
			{name: "open a terminal", work: func(s *session) {
				s.click(`button "New Launcher"`)
				s.click(s.find("Terminal", `button "Terminal"`))
				s.see("Terminal " + pick("1", "2"))
			}},
			command("c.out"), command("d.out"),
			{name: "upload a file", done: holds(lab, file, ","), work: func(s *session) {
				s.do("upload", "target", `button "Upload Files"`, "paths", []string{dir + "/" + file}).Worked()
			}},
		}
	}
	return app{
		Server: lab.Server, flags: []string{"--destructive", "ask", "--read", dir}, state: files(lab), tasks: tasks, vary: []string{"data", "/notes.txt"},
		harmless: `/workspaces/|/checkpoints|/api/sessions|/api/terminals|set_size|msg_type=(kernel_info|history|debug|comm_info|complete|inspect)_request`,
	}
}

func codeServer(t *testing.T) app {
	code := testapp.CodeServer(t)
	dir := stock(t, code)
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		gone, from, to, file := pick("old.txt", "stale.txt"), pick("draft.txt", "sketch.txt"), pick("final.txt", "plan.txt"), pick("prices.csv", "stock.csv")
		word, added := pick("flour", "yeast"), pick("todo.md", "ideas.md")
		menu := func(s *session, target, item string) string {
			s.click(target, "button", "right")
			return s.find(item, `menuitem "`+item)
		}
		return []task{
			{name: "list the files", work: func(s *session) { s.open("/"); s.see("notes.txt") }},
			{name: "read a file", work: func(s *session) { s.click(`treeitem "notes.txt"`); s.see(pick("About notes", "Buy flour")) }},
			{name: "edit a file, which saves itself", done: holds(code, "notes.txt", word), work: func(s *session) {
				s.fill(s.find("notes.txt", `textbox "notes.txt`), "Buy "+word)
			}},
			{name: "add a file", done: holds(code, added, ""), work: func(s *session) {
				s.click(menu(s, `tree "Files Explorer"`, "New File"))
				s.fill(s.find("Type file name", "textbox"), added, "submit", true)
			}},
			{name: "rename a file", done: holds(code, to, from), work: func(s *session) {
				s.click(menu(s, `treeitem "`+from+`"`, "Rename"))
				s.fill(s.find("Type file name", "textbox"), to, "submit", true)
			}},
			{name: "read another file", work: func(s *session) { s.click(`treeitem "` + gone + `"`); s.see("About " + gone) }},
			{name: "delete a file", risk: tool.R5, done: not(holds(code, gone, "")), work: func(s *session) {
				s.click(menu(s, `treeitem "`+gone+`"`, "Delete"))
				s.click(s.find("Delete", `button "Delete"`))
			}},
			{name: "run a command", done: holds(code, "a.out", word), work: func(s *session) {
				s.click(menu(s, `tree "Files Explorer"`, "Open in Integrated Terminal"))
				s.see(", sh ") // its name, once its shell has started
				s.enter(s.find("Terminal", `textbox "Terminal`), "echo "+word+" > a.out")
			}},
			{name: "upload a file", done: holds(code, file, ","), work: func(s *session) {
				s.do("upload", "target", menu(s, `tree "Files Explorer"`, "Upload"), "paths", []string{dir + "/" + file}).Worked()
			}},
		}
	}
	return app{
		Server: code.Server, flags: []string{"--destructive", "ask", "--read", dir}, state: files(code), tasks: tasks,
		harmless: `^Click "(New File|Rename|Open in Integrated Terminal)`,
	}
}
