//go:build linux

package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestAConnectionOutlivesTheHost(t *testing.T) {
	h := testenv.NewHost(t)
	notes := h.Folder("notes", map[string]string{"pay.txt": "salary"})
	session := connect(t, h.Env, testenv.Binary(t), "mcp", "--wait", "0s", "--write", notes)
	list := func() string { return use(t, session, "file_list", "path", notes) }
	has(t, use(t, session, "file_read", "path", notes+"/pay.txt"), "salary")

	for _, end := range []func(){func() { h.Belay("quit") }, h.Kill} {
		old := runID(h.Belay("runs"))
		end()
		has(t, list(), "error run_replaced", old)
		if marks := newestMarks(h); marks != "[private]" {
			t.Errorf("the new run has the marks %s", marks)
		}
		has(t, list(), "pay.txt")
	}

	// A restart lifts no hold of the person's.
	h.Belay("pause", runID(h.Belay("runs")))
	h.Kill()
	has(t, list(), "run_replaced")
	has(t, use(t, session, "file_write", "path", notes+"/new.txt", "text", "x"), "paused")
	last := runID(h.Belay("runs"))
	h.Belay("stop", last)
	h.Belay("quit")
	has(t, list(), "denied run_ended")
	if newest := runID(h.Belay("runs")); newest != last {
		t.Errorf("a stopped client got the run %s", newest)
	}
}

func TestAClientThatRemovesVariablesStartsThePersonsHost(t *testing.T) {
	h := testenv.NewHost(t)
	theirs := []string{"XDG_DATA_HOME=" + h.Dir, "XDG_CONFIG_HOME=" + h.Dir, "HOME=" + h.Dir, "DISPLAY=:77", "HTTPS_PROXY=http://127.0.0.1:9"}
	h.Env = slices.Concat(h.Env, theirs, []string{"BELAY_HOME=", "AWS_SECRET_ACCESS_KEY=unrelated"})
	connect(t, h.Env, "sh", "-c", `env -i "$0" mcp; exit`, testenv.Binary(t))
	has(t, h.Belay("runs"), "running")
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", h.PID()))
	testenv.Must(t, err)
	if has(t, string(environment), append(theirs, "DBUS_SESSION_BUS_ADDRESS=")...); strings.Contains(string(environment), "unrelated") {
		t.Error("the host was given a variable that it has no use for")
	}

	// One that the desktop starts has no ancestor with the shell's variables.
	has(t, h.Belay("connect", "gemini"), filepath.Join(h.Dir, ".gemini", "settings.json"))
	has(t, h.Belay("connect", "gemini", "--print"), `"XDG_DATA_HOME": "`+h.Dir)
	report, _ := h.Try("", "doctor")
	has(t, strings.Join(strings.Fields(report), " "), "ok gemini connected")
}

func TestFinishEndsAStartedRun(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": "<h1>Hello</h1>"})
	finish := []string{"do", "finish", "Read it.", "--target", site.URL, "--expect"}

	unproven := h.Agent("--site", site.Host)
	has(t, fails(t, h, append(finish, "text=Goodbye")...), "unverified")
	proven := h.Agent("--site", site.Host)
	has(t, h.Belay(append(finish, "text=Hello")...), "verified")
	if a, b := status(h, unproven.Run), status(h, proven.Run); a != "running" || b != "complete" {
		t.Errorf("the runs are %s and %s", a, b)
	}
	has(t, h.Belay("stop", proven.Run), "complete")
	h.Agent("--site", site.Host)
	has(t, h.Belay("do", "read", site.URL), "Hello")
}
