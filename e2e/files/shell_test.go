//go:build linux

package files_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestShell(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "CLOUD_TOKEN=marmot")
	each(t, h, map[string]func(*testing.T, *testenv.Host){
		"commands": commands, "jobs": jobs, "cancellation during a mutation": cancellation, "network": network,
	})
}

// running reports whether the host's sandboxes have a process with this command line.
func running(h *testenv.Host, line string) bool {
	for _, found := range sandboxtest.Descendants(h.PID()) {
		if found == line {
			return true
		}
	}
	return false
}

func commands(_ *testing.T, h *testenv.Host) {
	work := h.Folder("work", nil)
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "argv", []string{"echo", "$HOME", "a;b"}).Among(tool.OK).Has("$HOME a;b")
	a.Do("shell", "command", "cd /; echo 1; echo 2 >&2; echo 3; cat; exit 4").Among(tool.Error).Has("exit 4", "1\n2\n3")
	a.Do("shell", "command", "pwd; env").Has(work).Lacks("marmot")
	a.Do("shell", "argv", []string{"no-such-program"}).Has("exit 127", "not found")
	a.Do("shell", "command", "echo 'open").Has("bad_command")
	a.Do("shell").Has("bad_arguments")
	a.Do("shell", "command", "seq 100000").Worked().Has("\n1\n2\n", "bytes left out", "artifact", "\n100000").Lacks("\n50000\n")
	a.Do("shell", "command", "yes").Has("output_limit")
	a.Do("shell", "command", "sleep 998", "timeout", 1).Has("timeout")
}

func jobs(t *testing.T, h *testenv.Host) {
	a := h.Agent("--shell")
	a.Do("shell", "command", "setsid sleep 997 &").Worked().Has("j1")
	a.Do("shell", "command", "sleep 996", "background", true).Has("j2")
	a.Do("shell", "command", "echo done; exit 3", "background", true).Has("j3")
	a.Do("shell", "job", "j3", "timeout", 60).Has("exit 3", "\ndone")
	a.Do("shell", "job", "all").Has("j1 running", "j2 running", "j3 exit 3")
	a.Do("shell", "job", "j1", "stop", true).Has("stopped")
	testenv.Until(t, "only the second job runs", func() bool { return !running(h, "sleep 997") && running(h, "sleep 996") })
	h.Belay("stop", a.Run)
	testenv.Until(t, "the job has ended with its run", func() bool { return !running(h, "sleep 996") })
}

func cancellation(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", nil)
	a := h.Agent("--write", work, "--shell")
	ctx, cancel := context.WithCancel(t.Context())
	go a.Session.Call(ctx, tool.Call{Tool: "shell", Args: map[string]any{"command": "echo 1 > half; setsid sleep 995 & wait; echo 2 > rest"}}) //nolint:errcheck // it is cancelled
	testenv.Until(t, "the command is under way", func() bool { return running(h, "sleep 995") })
	cancel()
	a.Do("shell", "command", "ls").Has("\nhalf\n", "was cancelled", "[it had staged] created: half").Lacks("\nrest")
	if running(h, "sleep 995") {
		t.Error("a process outlived its call")
	}
	has(t, h.Belay("ledger", "show", a.Run, "--json"), "the command killed", "[staged] created: half")
	holds(t, work+"/half", "")
}

func network(t *testing.T, h *testenv.Host) {
	site := testenv.NewSite(t, testenv.Pages{"/": "weather fine", "/notes": "stored", "/-/ping": "{}"})
	other := testenv.NewSite(t, testenv.Pages{"/": "other"})
	a := h.Agent("--shell", "--site", site.Host)
	a.Do("shell", "argv", []string{"curl", "-s", site.URL}).Has("weather fine")
	a.Do("shell", "argv", []string{"python3", "-c", "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())", site.URL}).Has("weather fine")
	a.Do("shell", "argv", []string{"npm", "ping", "--registry", site.URL})
	if requests := fmt.Sprint(site.Requests()); !strings.Contains(requests, "/-/ping") {
		t.Errorf("npm did not reach the site: %s", a.Transcript())
	}
	a.Do("shell", "argv", []string{"curl", "-s", "--noproxy", "*", other.URL}).Has("exit 7")

	approval := a.Do("shell", "argv", []string{"curl", "-s", other.URL}).Pending()
	h.Belay("deny", approval)
	a.Do("wait", "approval", approval).Among(tool.Denied)
	approval = a.Do("shell", "argv", []string{"curl", "-sd", "x=1", site.URL + "/notes"}).Pending()
	if len(site.Writes())+len(other.Requests()) > 0 {
		t.Fatal("a request left before it was approved")
	}
	h.Belay("approve", approval)
	a.Do("wait", "approval", approval).Worked().Has("stored")
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Pat", "-c", "user.email=pat@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "http_proxy=", "GIT_CONFIG_GLOBAL=/dev/null")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestARealJob(t *testing.T) {
	forge, h := testapp.Gitea(t), testenv.NewHost(t)
	repo := h.Dir + "/site"
	git(t, h.Dir, "clone", fmt.Sprintf("http://%s:%s@%s/%s.git", testapp.User, forge.Token, forge.Host, forge.Repo))
	h.Folder("site", tree{
		"rope.py": "def length(a, b):\n    return a - b\n", ".gitignore": "*.log\n",
		"test_rope.py": "import unittest, rope\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(rope.length(2, 3), 5)\n",
	})
	git(t, repo, "add", ".")
	git(t, repo, "commit", "-m", "Add rope")
	git(t, repo, "push")
	head := git(t, repo, "rev-parse", "HEAD")

	a := h.Agent("--write", repo, "--shell", "--site", forge.Host)
	a.Do("shell", "command", "python3 -m unittest").Among(tool.Error).Has("-1 != 5")
	a.Do("file_edit", "path", "rope.py", "old", "a - b", "new", "a + b").Worked()
	a.Do("shell", "command", "python3 -m unittest 2>&1 | tee test.log; git status --short; git diff").Worked().Has("OK", " M rope.py").Lacks("git's own")
	a.Do("shell", "command", "git fetch").Worked()
	has(t, h.Belay("approvals", "--json"), "[]")

	approval := a.Do("shell", "command", "git commit -qam 'Add the lengths' && git push").Has("R3").Pending()
	has(t, git(t, repo, "ls-remote", "origin", "main"), head)
	h.Belay("approve", approval)
	a.Do("wait", "approval", approval).Worked()
	pushed := git(t, repo, "ls-remote", "origin", "main")
	if strings.Contains(pushed, head) {
		t.Fatal("the push did not arrive")
	}
	a.Do("shell", "command", "git commit -q --amend -m Rewritten && git push --force").Among(tool.Denied, tool.Error).Has("R5")
	has(t, git(t, repo, "ls-remote", "origin", "main"), pushed)

	a.Do("shell", "command", "echo 'touch "+h.Dir+"/ran' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout").Worked()
	has(t, h.Belay("changes", a.Run), "+    return a + b", "is a git hook")
	has(t, h.Belay("apply", a.Run, "--yes", "--branch", "fix", "-m", "Fix the sum"), "test.log")
	has(t, git(t, repo, "show", "fix", "--stat", "--patch"), "Rewritten", "1 file changed", "+    return a + b")
	if state := git(t, repo, "status", "--short", "--ignored") + git(t, repo, "rev-parse", "HEAD"); state != head {
		t.Errorf("the checkout was touched: %s", state)
	}
	holds(t, repo+"/.git/hooks/post-checkout", "")
	if trees := git(t, repo, "worktree", "list"); strings.Contains(trees, "\n") {
		t.Errorf("a worktree is left: %s", trees)
	}
}
