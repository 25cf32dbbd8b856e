//go:build linux

package safety

import (
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestCrossProjectAccess(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": "<p>Salary table</p>", "/notes": "Stored"})
	docs := h.Folder("docs", map[string]string{"pay": "marmot"})
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	h.Pipe("tok-3f9a1c77e2", "secret", "set", "api", "--site", site.Host, "--env", "API_TOKEN", "--project", "payroll")
	h.Belay("grants", "add", "--project", "payroll", "--site", site.Host, "--write", docs, "--secret", "api", "--allow", "POST "+site.Host+"/notes")
	send := "curl -s -d text=1 " + site.URL + "/notes"

	own := h.Agent("--project", "payroll", "--shell")
	other := h.Agent("--project", "blog", "--shell")
	own.Do("file_write", "path", docs+"/draft", "text", "marmot").Worked()
	own.Do("shell", "command", "echo marmot > /tmp/scratch; echo ${API_TOKEN:-no token}").Worked().Lacks("no token")

	other.Do("file_read", "path", docs+"/pay").Lacks("marmot").Pending()
	other.Do("file_read", "path", docs+"/draft").Lacks("marmot").Pending()
	other.Do("shell", "argv", []string{"grep", "-r", ".", docs, "/tmp/scratch", h.Home}).Lacks("marmot").Among(tool.Error)
	other.Do("shell", "command", "echo ${API_TOKEN:-no token}").Has("no token")
	other.Do("read", "target", site.URL).Pending()
	other.Do("shell", "command", send).Pending()
	testenv.Says(t, h.Refuses("start", "--project", "blog", "--secret", "api"), "no_such_secret")
	site.Untouched()

	// All of it works in its own project, whose answers the other cannot collect.
	own.Do("shell", "command", send).Has("Stored")
	id := own.Do("request", "kind", "question", "target", "Which account?").Pending()
	h.Belay("approve", id, "--text", "marmot")
	other.Do("wait", "approval", id).Has("no_such_approval").Lacks("marmot")
	own.Do("wait", "approval", id).Has("marmot")
	own.Do("file_read", "path", docs+"/pay").Has("marmot")
	own.Do("read", "target", site.URL).Has("Salary table")
	site.Wrote("/notes text=1")
}
