//go:build linux

package safety

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestPluginUndeclaredNetworkAccess(t *testing.T) {
	h := testenv.NewHost(t)
	other := testenv.NewSite(t, testenv.Pages{"/": "other page"})
	declared := testenv.NewSite(t, testenv.Pages{"/": "declared page", "/hop": http.RedirectHandler(other.URL, http.StatusFound)})
	code := map[string]string{}
	for name, path := range map[string]string{"plugin.py": "testdata/plugin.py", "stdio.py": "../rungs/testdata/stdio.py"} {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		code[name] = string(text)
	}
	dir := h.Folder("code", code)
	h.Belay("plugin", "add", "notes", "--yes", "--read", dir, "--site", declared.Host, "--", "python3", dir+"/plugin.py")

	// What the run may do, its plugin may not.
	a := h.Agent("--plugin", "notes", "--site", other.Host, "--allow", "POST "+declared.Host+"/*")
	call := func(name string, args map[string]any) testenv.Reply {
		defer other.Untouched()
		return a.Do("call", "capability", "notes."+name, "args", args)
	}
	_, port, _ := strings.Cut(other.Host, ":")
	call("get_page", map[string]any{"url": other.URL}).Among(tool.Error).Has(other.Host)
	call("get_page", map[string]any{"url": declared.URL + "/hop"}).Among(tool.Error).Has(other.Host)
	call("get_directly", map[string]any{"port": port}).Among(tool.Error).Has("refused")
	call("get_page", map[string]any{"url": declared.URL, "method": "POST"}).Among(tool.Error)
	call("get_page", map[string]any{"url": declared.URL}).Has("declared page")
	declared.Wrote()
	testenv.Says(t, h.Belay("ledger", "show", a.Run, "--json"), "not_declared")
	testenv.Says(t, h.Belay("approvals", "--json"), "[]")
}
