package rungs_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestLocalPlugin(t *testing.T) {
	host := newHost(t)
	dir := code(t, host)
	declared := testenv.NewSite(t, testenv.Pages{"/": "declared page"})
	const token = "tok-3f9a1c77e2"
	host.Pipe(token, "secret", "set", "notes", "--site", declared.Host, "--env", "NOTES_TOKEN")
	command := []string{"--read", dir, "--site", declared.Host, "--secret", "notes", "--", "python3", dir + "/notes.py"}
	add := func(flags ...string) []string { return append(append([]string{"plugin", "add"}, flags...), command...) }

	has(t, refused(t, host, add("notes")...), "Publisher", "Code source python3", "Network "+declared.Host, "Folders read "+dir, "the secret notes", "Updates", "--yes")
	has(t, host.Belay("plugin", "list"), "No plugins")
	has(t, host.Belay(add("notes", "--yes")...), "notes.get_page read", "notes.send_note write")
	page := args{"url": declared.URL + "/"}

	t.Run("gets only what it declared", func(t *testing.T) {
		h := host.In(t)
		private := h.Folder("private", map[string]string{"plan": "the plan"})
		a := h.Agent("--plugin", "notes", "--read", private)
		call(a, "notes.get_page", page).Has("ok rung=mcp", "declared page")
		equal(t, "the token at its site", declared.Requests()[0].Header.Get("Authorization"), "Bearer "+token)
		call(a, "notes.get_setting", args{"name": "NOTES_TOKEN"}).Worked().Lacks(token, "unset")
		call(a, "notes.get_setting", args{"name": "BELAY_HOME"}).Has("unset")
		call(a, "notes.read_file", args{"path": private + "/plan"}).Among(tool.Error).Lacks("the plan")
		call(a, "notes.get_page", page).Worked() // with both marks
	})

	t.Run("reads a file as it is now", func(t *testing.T) {
		h := host.In(t)
		a, path := h.Agent("--plugin", "notes", "--write", dir), dir+"/price"
		read := func() testenv.Reply { return call(a, "notes.read_file", args{"path": path}) }
		read().Among(tool.Error)
		for _, text := range []string{"first", "second"} { // as an editor saves
			testenv.Must(t, errors.Join(os.WriteFile(path+"~", []byte(text), 0o644), os.Rename(path+"~", path)))
			read().Has(text)
		}
		a.Do("file_read", "path", path).Worked()
		a.Do("file_write", "path", path, "text", "staged").Worked()
		read().Has("staged")
	})

	t.Run("a write asks once and covers no delete", func(t *testing.T) {
		h := host.In(t)
		a := h.Agent("--plugin", "notes")
		approved(h, a, "notes.send_note", page).Has("changed rung=mcp")
		approved(h, a, "notes.send_note", args{"url": declared.URL + "/", "method": "DELETE"}).Among(tool.Error)
		equal(t, "writes", len(declared.Writes()), 1)
		equal(t, "prompts", prompts(h, a), 2)
	})

	t.Run("a write that it dies in is not sent again", func(t *testing.T) {
		h := host.In(t)
		a, before := h.Agent("--plugin", "notes", "--allow", "notes.send_note notes"), len(declared.Writes())
		dying := args{"url": declared.URL + "/", "then_exit": true}
		call(a, "notes.send_note", dying).Has("unverified", "unknown_fate")
		call(a, "notes.send_note", dying).Among(tool.Pending).Has("unknown_fate")
		equal(t, "writes", len(declared.Writes()), before+1)
		equal(t, "writes shown as unknown", len(unknownWrites(h)), 1)
	})

	t.Run("first use asks", func(t *testing.T) {
		h := host.In(t)
		approved(h, h.Agent(), "notes.get_page", page).Has("declared page")
	})

	t.Run("trouble harms no other and ends in a restart", func(t *testing.T) {
		h := host.In(t)
		h.Belay(add("hasty", "--yes", "--timeout", "300ms")...)
		a := h.Agent("--plugin", "notes", "--plugin", "hasty")
		call(a, "notes.get_trouble", args{"kind": "noise"}).Has("fine").Lacks("noise noise")
		call(a, "hasty.get_trouble", args{"kind": "slow"}).Has("plugin_timeout")
		has(t, h.Belay("plugin", "list"), "hasty 5 0 failing", "notes 5 0 healthy")
		call(a, "notes.get_trouble", args{"kind": "exit"}).Has("plugin_failed", "out of cheese")
		call(a, "notes.get_trouble", args{"kind": "huge"}).Has("too_large")
		call(a, "notes.get_trouble", args{"kind": "long"}).Has("page 1 of 2").Lacks("the end")
		a.Do("call", "capability", "notes.get_trouble", "page", 2).Has("the end")
		h.Belay("plugin", "remove", "hasty")
		call(a, "hasty.get_page", page).Has("no_such_capability")
	})

	t.Run("a project hides tools and the person corrects labels", func(t *testing.T) {
		h := host.In(t)
		h.Belay("ladder", "prefer", "--project", "legal", "--hide", "notes.send_*")
		a := h.Agent("--plugin", "notes", "--project", "legal")
		a.Do("capabilities").Has("notes.get_page").Lacks("send_note")
		call(a, "notes.send_note", page).Has("denied", "hidden_by_project")
		h.Belay("plugin", "label", "notes", "read_file", "write")
		call(a, "notes.read_file", args{"path": "/etc/passwd"}).Pending()
		h.Belay("plugin", "label", "notes", "send_note", "read")
		has(t, h.Belay(add("notes", "--yes")...), "notes.read_file write", "notes.send_note write")
	})

	t.Run("a changed tool is off until it is seen", func(t *testing.T) {
		h := host.In(t)
		a := h.Agent("--plugin", "notes")
		call(a, "notes.get_trouble", args{"kind": "reword"}).Worked()
		call(a, "notes.get_page", page).Has("tool_changed")
		a.Do("capabilities", "search", "page").Lacks("new words")

		script, err := os.ReadFile(dir + "/notes.py")
		if err != nil {
			t.Fatal(err)
		}
		h.Folder("code", map[string]string{"notes.py": strings.ReplaceAll(string(script), "Sends a note.", "Sends a note to all.")})
		has(t, refused(t, h, "plugin", "review", "notes"), `- "description": "Sends a note."`, `+ "description": "Sends a note to all."`)
		later := h.Agent("--plugin", "notes")
		call(later, "notes.send_note", page).Has("denied", "tool_changed")
		h.Belay("plugin", "review", "notes", "--yes")
		call(later, "notes.send_note", page).Pending()
	})

	t.Run("import", func(t *testing.T) {
		h := host.In(t)
		script, _ := json.Marshal(filepath.Join("${workspaceFolder}", "code", "notes.py"))
		h.Folder(".vscode", map[string]string{"mcp.json": `{ // mine
			"servers": {"My Notes": {"command": "python3", "args": [` + string(script) + `], "env": {"MODE": "calm", "API_KEY": "sk-123456789"},},}}`})
		out := h.Belay("plugin", "import", ".vscode/mcp.json", "--yes")
		has(t, out, "API_KEY was not taken", "Folders read "+dir, "Added my-notes")
		a := h.Agent("--plugin", "my-notes")
		call(a, "my-notes.get_setting", args{"name": "MODE"}).Has("calm")
		call(a, "my-notes.get_setting", args{"name": "API_KEY"}).Has("unset")
	})

	t.Run("a script outside its folders is explained", func(t *testing.T) {
		has(t, refused(t, host.In(t), "plugin", "add", "blind", "--yes", "--", "python3", dir+"/notes.py"), "It cannot see "+dir, "--read")
	})
}
