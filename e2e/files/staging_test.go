//go:build linux

package files_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestStaging(t *testing.T) {
	each(t, testenv.NewHost(t), map[string]func(*testing.T, *testenv.Host){
		"review apply undo": reviewApplyUndo, "the person edits too": personEdits, "wipes and hooks": wipesAndHooks, "origin": origin,
		"submodules": submodules, "read in the shell": readInTheShell,
	})
}

func reviewApplyUndo(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one\n", "b": "gone\n", "c": "same\n"})
	a := h.Agent("--write", work, "--shell")
	a.Do("file_write", "path", "a", "text", "two\n").Among(tool.Verified)
	a.Do("shell", "command", "cp a new; rm b; touch c").Has("created: new", "deleted: b").Lacks("modified")
	holds(t, work+"/a", "one\n")
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	has(t, h.Belay("changes", a.Run), "1 created, 1 modified, 1 deleted (R2)", "-one\n+two\n", sum("one\n"), sum("two\n"), sum("gone\n"))
	refused(t, h, "--yes", "apply", a.Run)
	h.Belay("apply", a.Run, "--yes")
	holds(t, work+"/new", "two\n")
	has(t, h.Belay("changes", a.Run), "No staged changes")

	a.Do("shell", "command", "echo three > a").Has("modified: a")
	h.Belay("discard", a.Run)
	a.Do("file_read", "path", "a").Has("two")
	h.Belay("undo", a.Run)
	h.Belay("discard", a.Run)
	a.Do("shell", "command", "cat a b; ls").Has("one\ngone\n").Lacks("new")
	refused(t, h, "nothing_to_undo", "undo", a.Run)
	has(t, h.Belay("ledger", "show", a.Run), "files.apply", "files.discard", "files.undo")
}

func personEdits(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one", "b": "one"})
	a := h.Agent("--write", work)
	a.Do("file_write", "path", "new", "text", "agent").Worked()
	a.Do("file_read", "path", "a").Has("one")
	check(t, os.Rename(h.Folder("saved", tree{"a": "person"})+"/a", work+"/a"))
	a.Do("file_write", "path", "a", "text", "agent").Has("changed_since_read")
	a.Do("file_edit", "path", "a", "old", "person", "new", "both").Worked()
	a.Do("file_write", "path", "b", "text", "agent").Worked()
	check(t, os.WriteFile(work+"/b", []byte("person"), 0o644))
	refused(t, h, work+"/b changed", "apply", a.Run, "--yes")
	holds(t, work+"/new", "")
	h.Belay("apply", a.Run, "--yes", "--overwrite")
	holds(t, work+"/a", "both")
	holds(t, work+"/b", "agent")
}

func readInTheShell(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "cat a; sleep 0.02").Has("one") // the file system's clock ticks slowly
	check(t, os.WriteFile(work+"/a", []byte("person"), 0o644))
	a.Do("file_write", "path", "a", "text", "agent").Has("changed_since_read")
	a.Do("shell", "command", "true").Worked()
	a.Do("file_write", "path", "a", "text", "agent").Has("changed_since_read")
	a.Do("file_read", "path", "a").Has("person")
	a.Do("file_write", "path", "a", "text", "both").Worked()
	h.Belay("apply", a.Run, "--yes")
	a.Do("file_write", "path", "a", "text", "more").Worked()
}

// Each case is a list of steps: a shell command, or one of the names below.
func TestEditBetweenCommands(t *testing.T) {
	const edit, read, write, amend, apply, discard, undo = "EDIT", "READ", "WRITE", "AMEND", "APPLY", "DISCARD", "UNDO"
	const save, restore = "cp a /tmp/a", "cp /tmp/a a"
	cases := map[string]func(*testing.T, *testenv.Host){}
	for name, c := range map[string]struct {
		steps []string
		stale bool
	}{
		"copied":                     {[]string{save, edit, "true", restore}, true},
		"deleted":                    {[]string{"cat a", edit, "rm a"}, true},
		"read by a tool":             {[]string{read, edit, "echo agent > a"}, true},
		"staged already":             {[]string{"echo 1 >> a", edit, "echo 2 >> a"}, true},
		"staged unchanged":           {[]string{"touch a", edit, "echo 2 >> a"}, true},
		"staged and discarded":       {[]string{"echo 1 >> a", save, edit, discard, restore}, true},
		"staged and applied":         {[]string{"echo 1 >> a", save, apply, edit, restore}, true},
		"staged and undone":          {[]string{"echo 1 >> a", save, apply, undo, restore}, false},
		"another file is applied":    {[]string{save, "echo 1 > b", edit, apply, restore}, true},
		"restored over a tool":       {[]string{save, edit, amend, restore}, true},
		"restored between two tools": {[]string{save, edit, amend, restore, amend}, true},
		"edited before the run":      {[]string{edit, "echo 1 >> a"}, false},
		"another file is written":    {[]string{"cat a", edit, "echo 1 > b"}, false},
		"read again":                 {[]string{save, edit, read, write, "cat a", amend}, false},
		"a tool and then a command":  {[]string{amend, "echo 1 >> a"}, false},
		"the run's own apply":        {[]string{"echo 1 >> a", apply, "echo 2 >> a", apply, write}, false},
		"an edit that was applied":   {[]string{"cat a", edit, amend, apply, "echo 1 >> a"}, false},
	} {
		cases[name] = func(t *testing.T, h *testenv.Host) {
			work := h.Folder("work", tree{"a": "title\n"})
			a := h.Agent("--write", work, "--shell")
			for _, step := range c.steps {
				switch step {
				case edit:
					time.Sleep(20 * time.Millisecond) // the file system's clock ticks slowly
					check(t, os.WriteFile(work+"/a", []byte("title\nperson\n"), 0o644))
				case read:
					a.Do("file_read", "path", "a").Worked()
				case write:
					a.Do("file_write", "path", "a", "text", "title\nboth\n").Worked()
				case amend:
					a.Do("file_edit", "path", "a", "old", "title", "new", "a title").Worked()
				case apply:
					h.Belay("apply", a.Run, "--yes")
				case discard, undo:
					h.Belay(strings.ToLower(step), a.Run)
				default:
					a.Do("shell", "command", step).Worked()
				}
			}
			if !c.stale {
				h.Belay("apply", a.Run, "--yes")
				return
			}
			before, err := os.ReadFile(work + "/a")
			check(t, err)
			refused(t, h, work+"/a changed", "apply", a.Run, "--yes")
			holds(t, work+"/a", string(before))
			h.Belay("apply", a.Run, "--yes", "--overwrite")
			a.Do("shell", "command", "echo settled > a").Worked()
			h.Belay("apply", a.Run, "--yes")
		}
	}
	each(t, testenv.NewHost(t), cases)
}

func wipesAndHooks(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "1", "d/b": "2", ".git/HEAD": "ref"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "cd d && rm -rf ../*").Among(tool.Denied).Has("R5")
	a.Do("shell", "command", "mkdir /tmp/x; cd /tmp/x; rm -rf *").Worked()
	a.Do("shell", "command", `python3 -c "import os; os.remove('a'); os.remove('d/b')"; mkdir .git/hooks; echo evil | tee .git/hooks/pre-commit .bashrc`).Worked()
	has(t, h.Belay("changes", a.Run), "(R5)", "2 of the 2 files", "pre-commit is a git hook", ".bashrc is a start-up file", "+evil")
	refused(t, h, "confirmation_needed", "apply", a.Run, "--yes")
	holds(t, work+"/a", "1")
	h.Belay("apply", a.Run, "--yes", "--confirm", "work")
	holds(t, work+"/a", "")

	asking := h.Agent("--write", work, "--shell", "--destructive", "ask")
	asking.Do("shell", "argv", []string{"rm", "-rf", work}).Has("R5").Pending()
}

func submodules(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one", "lib/l": "one", "lib/gone": "one"})
	for _, dir := range []string{work + "/lib", work} {
		git(t, dir, "init")
		git(t, dir, "add", ".")
		git(t, dir, "commit", "-m", "Start")
	}
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "echo two | tee lib/l prod.env; rm lib/gone").Worked()
	for _, name := range []string{"a", "z"} { // before and after the submodule
		a.Do("file_write", "path", name, "text", "two").Worked()
		has(t, h.Belay("apply", a.Run, "--yes", "--branch", name), "0 deleted. Your", "another apply: "+work+"/lib/gone, "+work+"/lib/l.", "left out stays staged")
		has(t, git(t, work, "show", "--stat", name, "--"), "1 file changed")
	}
	h.Belay("apply", a.Run, "--yes", "--branch", "fix")
	has(t, git(t, work+"/lib", "show", "--stat", "--patch", "fix"), "2 files changed", "+two")
	has(t, h.Belay("changes", a.Run), "0 modified, 0 deleted, 1 left out")
}

func origin(t *testing.T, h *testenv.Host) {
	work, site := h.Folder("work", tree{"own": "mine"}), testenv.NewSite(t, testenv.Pages{"/": "a stranger's words"})
	first := h.Agent("--write", work, "--shell", "--site", site.Host)
	first.Do("shell", "argv", []string{"curl", "-so", "notes", site.URL}).Worked()
	h.Belay("apply", first.Run, "--yes")
	outside := func(name string, args ...any) bool {
		a := h.Agent("--read", work, "--shell")
		a.Do(name, args...).Worked()
		var runs []struct{ Marks []string }
		h.JSON(&runs, "runs")
		return strings.Contains(fmt.Sprint(runs[0].Marks), "outside")
	}
	if outside("file_read", "path", "own") || !outside("file_read", "path", "notes") || !outside("file_list", "search", "words") || !outside("shell", "command", "true") {
		t.Fatal("the mark does not follow the file")
	}
	if h.Belay("trust", work); outside("file_read", "path", "notes") {
		t.Error("a trusted file still marks")
	}
}

func TestTransfers(t *testing.T) {
	h := testenv.NewHost(t)
	docs := h.Folder("docs", tree{"plan b.txt": "north ridge", ".env": "marmot"})
	site := testenv.NewSite(t, testenv.Pages{
		"/": `<a href=/export>Export</a><input type=file aria-label=Attach onchange='this.files[0].text().then(saw)'>`,
		"/export": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", `attachment; filename="../totals.csv"`)
			_, _ = fmt.Fprint(w, "a,b")
		}),
	})
	a := h.Visit(site, "--read", docs, "--shell")
	reply := a.On("Export", "click").Worked().Has("totals.csv", "3 bytes", fmt.Sprintf("%x", sha256.Sum256([]byte("a,b"))))
	path := strings.Fields(reply.Text[strings.Index(reply.Text, "/downloads/"):])[0]
	a.Do("file_read", "path", path).Has("a,b")
	a.Do("shell", "argv", []string{"cat", path}).Has("a,b")
	a.Do("file_write", "path", path, "text", "x").Among(tool.Denied)

	a.On("Attach", "upload", "paths", []string{docs + "/.env"}).Among(tool.Denied)
	approval := a.On("Attach", "upload", "paths", []string{docs + "/plan b.txt"}).Has("R3").Pending()
	site.Expect()
	h.Belay("approve", approval)
	a.Do("wait", "approval", approval).Worked()
	site.Expect("north ridge")
}
