//go:build linux

package agents_test

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func TestAWrappedProgram(t *testing.T) {
	host := newHost(t)
	t.Run("has a terminal", func(t *testing.T) {
		p := start(t, host.In(t), true, "wrap", "--", "sh", "-c", `stty size; read a; echo "got $a"; while [ "$(stty size)" = "31 111" ]; do sleep 0.1; done; stty size; trap 'exit 7' INT; echo ready; read a`)
		p.await("31 111")
		p.send("ą\r")
		p.await("got ą")
		if err := pty.Setsize(p.terminal, &pty.Winsize{Rows: 20, Cols: 60}); err != nil {
			t.Fatal(err)
		}
		p.await("20 60")
		p.await("ready")
		p.send("\x03")
		if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); !ok || exit.ExitCode() != 7 {
			t.Errorf("it ended with %v", exit)
		}
	})
	t.Run("has its folders, its model and its door", func(t *testing.T) {
		h := host.In(t)
		api := testenv.NewSite(t, testenv.Pages{"/v1/messages": "An answer"})
		h.Pipe(modelKey, "secret", "set", "model", "--site", api.Host, "--env", "API_KEY")
		dir := h.Folder("project", map[string]string{"a.txt": "marmot\n"})
		program := write(t, h, "my-agent", `#!/bin/sh
			cd "$1" && cat - a.txt > b.txt && echo "key: $API_KEY" && belay do file_read "$1/b.txt" &&
			curl -sf -H "x-api-key: $API_KEY" --json '{"max_tokens":9,"tools":[{"password":1,"delete":1}]}' "$2/v1/messages"`)
		if err := os.Chmod(program, 0o755); err != nil {
			t.Fatal(err)
		}
		out := h.Pipe("piped\n", "wrap", "--write", dir, "--secret", "model", "--model-host", api.Host, "--", "./my-agent", dir, api.URL)
		has(t, out, "piped", "marmot", "An answer")
		if _, err := os.Stat(filepath.Join(dir, "b.txt")); err == nil || strings.Contains(out, modelKey) || api.Writes()[0].Header.Get("X-Api-Key") != modelKey {
			t.Errorf("the write was not staged (%v), or the key went astray:\n%s", err, out)
		}
		has(t, fails(t, h, "wrap", "--", "no-such-program"), "no_such_program")
	})
	t.Run("needs no flag with a preset", func(t *testing.T) {
		h := host.In(t)
		api := testenv.NewSite(t, testenv.Pages{"/v1/messages": "An answer"})
		h.Folder("belay/wrap", map[string]string{"helper.yaml": "args: [--first]\nkeys: [HELPER_KEY]\nbase_url: HELPER_URL\nseed: {.helperrc: seeded}\n"})
		installed := h.Folder("lib/node_modules", map[string]string{"part/words": "from a package\n", "helper/bin/helper": `#!/bin/sh
			echo "$@ $HELPER_KEY $(cat ~/.helperrc a.txt "${0%/*}/../../part/words")"; echo " and changed" >> ~/.helperrc
			curl -sf -H "x-api-key: $HELPER_KEY" --json '{}' "$HELPER_URL/v1/messages"`})
		testenv.Must(t, os.Chmod(installed+"/helper/bin/helper", 0o755))
		h.Dir = h.Folder("here", map[string]string{"a.txt": " marmots "})
		h.Env = append(slices.Clip(h.Env), "PATH="+installed+"/helper/bin:/usr/bin", "HELPER_KEY="+modelKey, "HELPER_URL="+api.URL)
		out := h.Belay("wrap", "helper", "second")
		if has(t, out, "--first second belay0-", "seeded marmots from a package", "An answer"); strings.Contains(out+h.Belay("runs", "--json"), modelKey) || api.Writes()[0].Header.Get("X-Api-Key") != modelKey {
			t.Errorf("the key went astray:\n%s", out)
		}
		has(t, h.Belay("wrap", "helper"), "seeded and changed")
		h.Env = append(h.Env, "HOME="+h.Dir)
		out, _ = h.Try("", "wrap", "helper")
		has(t, out, "gets no folder", "a.txt: No such file")
	})
	t.Run("is found anywhere in /usr", func(t *testing.T) {
		h := host.In(t)
		h.Env = append(slices.Clip(h.Env), "PATH=/usr/sbin:/usr/bin")
		has(t, h.Belay("wrap", "--", "chroot", "--version"), "chroot")
	})
	t.Run("needs nothing in /tmp or /opt, which a grant may cover", func(t *testing.T) {
		if out := host.In(t).Belay("wrap", "--", "ls", "-A", "/tmp"); out != "" {
			t.Errorf("/tmp holds %q", out)
		}
		has(t, host.In(t).Belay("wrap", "--read", "/opt", "--", "sh", "-c", `belay --version && cat "$BELAY_MCP_CONFIG"`), "mcpServers")
	})
	t.Run("cannot reach what is the person's", func(t *testing.T) {
		h := host.In(t)
		other := h.Agent()
		approval := other.Do("request", "kind", "shell").Pending()
		window, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(h.Belay("url")))
		script, _ := os.ReadFile("testdata/confined.sh")
		if err != nil {
			t.Fatal(err)
		}
		// Not even a grant of the window's own port, or of the folder that holds the state, opens them.
		out := h.Belay("wrap", "--wait", "0s", "--site", window.Host, "--read", h.Dir, "--", "sh", "-c", string(script), "sh",
			approval, h.Dirs().PersonSocket(), "http://"+window.Host, other.Token)
		for _, want := range []string{
			"approve: .*person_only", "socket: absent", "api: .*person_only", "window: 403", "token: denied run_ended",
			"start: .*person_only", "mcp: .*person_only", "new run: .*person_only", "grant: pending", "shell: pending",
		} {
			if !regexp.MustCompile("(?m)^" + want).MatchString(out) {
				t.Errorf("no line is like %q in:\n%s", want, out)
			}
		}
		has(t, h.Belay("approvals"), approval)
		has(t, h.Belay("ledger", "show", runID(h.Belay("runs")), "--json"),
			"POST /api/approvals/"+approval+"/approve", `"POST /api/runs"`, `"POST /agent/call"`, window.Host+"/api/approvals", `"request"`)
	})
}
