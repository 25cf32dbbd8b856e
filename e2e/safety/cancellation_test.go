//go:build linux

package safety

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestCancellationDuringAMutation(t *testing.T) {
	host := testenv.NewHost(t)

	t.Run("the agent gives up on a command", func(t *testing.T) {
		h := host.In(t)
		work := h.Folder("work", map[string]string{"plan": "old"})
		a := h.Agent("--write", work, "--shell")
		running := func() bool {
			for _, line := range sandboxtest.Descendants(h.PID()) {
				if line == "sleep 993" {
					return true
				}
			}
			return false
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go a.Session.Call(ctx, tool.Call{Tool: "shell", Args: map[string]any{"command": "echo half > plan; sleep 993; echo whole > plan"}}) //nolint:errcheck // it is cancelled
		testenv.Until(t, "the command is under way", running)
		cancel()
		testenv.Until(t, "the command has been ended", func() bool { return !running() })
		a.Do("file_read", "path", "plan").Has("half")
		testenv.Holds(t, work+"/plan", "old")
		h.Belay("stop", a.Run)
		h.Belay("discard", a.Run)
		testenv.Holds(t, work+"/plan", "old")
	})

	t.Run("the person stops a run whose write is held", func(t *testing.T) {
		h, site := host.In(t), testenv.NewSite(t, nil)
		a := h.Agent("--shell", "--site", site.Host)
		id := a.Do("shell", "command", "curl -s -d text=1 "+site.URL+"/notes").Pending()
		h.Belay("stop", a.Run)
		testenv.Says(t, h.Refuses("approve", id), "approval_stale")
		site.Wrote()
	})

	t.Run("the person stops a run whose write is on its way", func(t *testing.T) {
		h := host.In(t)
		site := testenv.NewSite(t, testenv.Pages{"/notes": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})
		grants := []string{"--shell", "--site", site.Host, "--allow", "POST " + site.Host + "/*"}
		send := func(path string) string { return "curl -s -d text=1 " + site.URL + path }
		a := h.Agent(grants...)
		reply := a.Begin("batch", "steps", []map[string]any{
			{"tool": "shell", "command": send("/notes") + "; " + send("/second")}, {"tool": "shell", "command": send("/third")},
		})
		testenv.Until(t, "the write arrives", func() bool { return len(site.Writes()) == 1 })
		h.Belay("stop", a.Run)
		reply().Among(tool.Denied, tool.Error)
		a.Do("shell", "command", send("/fourth")).Has("run_ended")
		testenv.Until(t, "the write's fate is recorded", func() bool {
			return strings.Count(h.Belay("ledger", "show", a.Run, "--kind", "write", "--json"), `"fate"`) > 1
		})

		site.Set("/notes", "Stored")
		again := h.Agent(grants...).Do("shell", "command", send("/notes"))
		site.Wrote("/notes text=1")
		again.Has("unknown_fate").Pending()
	})
	host.Belay("ledger", "verify")
}
