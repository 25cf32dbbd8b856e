//go:build linux

// Package scale_test checks a host under many runs, and one that is left alone.
package scale_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

const counter = `<button onclick="out.textContent='Count is '+(++this.value)+'.'">Count</button><p id=out></p>`

func browsers(h *testenv.Host) (n int) {
	for _, line := range sandboxtest.Descendants(h.PID()) {
		if strings.Contains(line, "Xtigervnc") {
			n++
		}
	}
	return n
}

func TestEightRunsAtOnceAndANinthQueues(t *testing.T) {
	const limit = 8
	h := testenv.NewHost(t)
	h.Env = append(h.Env, fmt.Sprint("BELAY_MAX_RUNS=", limit))
	site := testenv.NewSite(t, testenv.Pages{
		"/":     `<form method=post action=/sign><input name=who aria-label=Who><button>Sign</button></form>`,
		"/sign": `Signed`,
	})
	flags := []string{"--site", site.Host, "--allow", "POST " + site.Host + "/sign"}
	var agents []*testenv.Agent
	var work sync.WaitGroup
	for i := range limit {
		a := h.Agent(flags...)
		agents = append(agents, a)
		work.Go(func() {
			a.Do("open", "target", site.URL)
			a.Do("type", "target", `textbox "Who"`, "text", fmt.Sprint("climber", i))
			if reply := a.Do("click", "target", `button "Sign"`, "expect", tool.Expect{Text: "Signed"}); reply.Outcome != tool.Verified {
				t.Errorf("run %d:\n%s", i, a.Transcript())
			}
		})
	}
	work.Wait()
	bodies := map[string]bool{}
	for _, write := range site.Writes() {
		bodies[write.Body] = true
	}
	if len(bodies) != limit || len(site.Writes()) != limit {
		t.Fatalf("want one write from each run, got %v", site.Writes())
	}

	ninth := h.Agent(flags...)
	ninth.Do("open", "target", site.URL).Among(tool.Paused).Has("queued", "BELAY_MAX_RUNS")
	h.Belay("stop", agents[0].Run)
	testenv.Until(t, "the ninth run has a seat", func() bool { return ninth.Do("open", "target", site.URL).Outcome == tool.OK })
}

func TestAnIdleHostGivesBackItsWarmBrowser(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "BELAY_WARM_BROWSER=2s")
	h.Agent("--site", "site.test")
	testenv.Until(t, "a browser is warm", func() bool { return browsers(h) == 1 })
	testenv.Until(t, "it is given back", func() bool { return browsers(h) == 0 })
}
