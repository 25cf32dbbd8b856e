//go:build linux

package faults

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestChromiumKilledMidStep(t *testing.T) {
	h, dead := testenv.NewHost(t), make(chan struct{})
	site := testenv.NewSite(t, testenv.Pages{
		"/": `<form method=post action=/notes><button name=text value=1>Continue</button></form>`,
		"/notes": func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-dead:
			case <-r.Context().Done():
			}
		},
	})
	a := h.Visit(site, "--allow", "POST {host}/notes")
	button := a.Do("snapshot").Ref("Continue")
	clicked := a.Begin("click", "target", button)
	testenv.Until(t, "the write arrives", func() bool { return len(site.Writes()) == 1 })
	for pid, line := range sandboxtest.Descendants(h.PID()) {
		if strings.Contains(line, "--remote-debugging-pipe") && !strings.Contains(line, "--type=") { // not a renderer
			_ = unix.Kill(pid, unix.SIGKILL) // a wrapper may have gone with its child
		}
	}
	clicked().Among(tool.Error).Has("browser_ended", "may have happened", "Call open")
	close(dead)

	a.Do("open", "target", site.URL).Worked().Has("Continue")
	a.Do("click", "target", button).Among(tool.Error) // a ref of the old browser means nothing in the new
	site.Wrote("/notes text=1")
	h.Belay("ledger", "verify")
}
