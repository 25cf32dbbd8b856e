//go:build linux

package files_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestACodeProject(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "GIT_CONFIG_GLOBAL="+h.Folder("me", tree{"config": "[user]\nname = Pat \\\"P\\\" Lee\nemail = pat@example.com\n"})+"/config")
	each(t, h, map[string]func(*testing.T, *testenv.Host){
		"renamed folders": renamedFolders, "worktrees and submodules": worktreesAndSubmodules, "toolchains": toolchains,
		"saved home": savedHome,
	})
}

func renamedFolders(t *testing.T, h *testenv.Host) {
	work := repository(t, h, "work", tree{"src/a": "a", "src/deep/b": "b", "src/deep/c": "c", "py/d": "d", "js/e": "e", "full/f": "f", "ro/g": "g"})
	a := h.Agent("--write", work, "--read", work+"/ro", "--shell")
	a.Do("shell", "command", `git mv src lib && git commit -qm Move && mkdir empty && cd full && python3 -c "import os; os.rename('../py/', '../empty')"`).Worked()
	a.Do("shell", "argv", []string{"node", "-e", "fs.renameSync('" + work + "/js', 'lib/deep/js')"}).Worked()
	for script, problem := range map[string]string{"'full', 'lib'": "not empty", "'full', '/tmp/full'": "cross-device", "'full', 'full/in'": "Invalid", "'ro', 'x'": "busy"} {
		a.Do("shell", "argv", []string{"python3", "-c", "import os; os.rename(" + script + ")"}).Among(tool.Error).Has(problem)
	}
	h.Belay("apply", a.Run, "--yes") // most files move, and that is no wipe
	for name, want := range (tree{"lib/a": "a", "lib/deep/b": "b", "empty/d": "d", "lib/deep/js/e": "e", "full/f": "f", "src/a": "", "py/d": ""}) {
		holds(t, work+"/"+name, want)
	}
	has(t, git(t, work, "show", "--stat"), `Pat "P" Lee <pat@example.com>`, "{src => lib}/a")
}

func worktreesAndSubmodules(t *testing.T, h *testenv.Host) {
	main, lib := repository(t, h, "main", tree{"a": "one", "d/b": "one", ".env": "marmot"}), repository(t, h, "lib", tree{"l": "one"})
	git(t, main, "worktree", "add", h.Dir+"/side")
	git(t, main, "-c", "protocol.file.allow=always", "submodule", "add", lib, "lib")
	for _, dir := range []string{h.Dir + "/side", main + "/lib"} {
		a := h.Agent("--write", dir, "--shell")
		a.Do("shell", "command", "echo two > new; git add -A && git commit -qm Added && ! cat "+main+"/a").Worked()
		h.Belay("apply", a.Run, "--yes")
		has(t, git(t, dir, "show", "--stat"), "Added", "1 file changed")
		if status := git(t, dir, "status", "--short"); status != "" {
			t.Errorf("%s: %s", dir, status)
		}
	}
	forged := h.Folder("forged", tree{".git": "gitdir: " + main + "/.git/worktrees/side\n"})
	h.Agent("--write", forged, "--shell").Do("shell", "command", "git log").Among(tool.Error).Has("request")
	h.Agent("--write", main+"/d", "--shell").Do("shell", "command", "git log").Has("git needs " + main + ",")
}

func toolchains(t *testing.T, h *testenv.Host) {
	own := h.Folder(".pyenv", tree{"shims/python3": "#!/bin/sh\ncat $PYENV_ROOT/version\n", "shims/only-mine": "#!/bin/sh\necho mine\n", "version": "3.99", ".env": "marmot"})
	for _, name := range []string{"python3", "only-mine"} {
		check(t, os.Chmod(own+"/shims/"+name, 0o755))
	}
	h.Belay("runs") // the host's own PATH is another
	h.Env = append(slices.Clip(h.Env), "PATH="+own+"/shims:/usr/bin", "PASSED=on")
	a := h.Agent("--shell", "--env", "STAGE=a b=c", "--env", "PASSED")
	a.Do("shell", "command", "python3 -V; echo $STAGE $PASSED").Worked().Has("Python 3.", "a b=c on", "kind=toolchains")
	approval := a.Do("shell", "command", "only-mine; python3").Pending()
	has(t, h.Belay("approvals", "--json"), `"`+own+`"`)
	h.Belay("approve", approval)
	a.Do("wait", "approval", approval).Worked().Has("mine\n3.99")
	a.Do("shell", "command", "pwd; cat "+own+"/.env; touch "+own+"/x").Has("/home/agent", "Read-only").Lacks("marmot")
	h.Folder(".pyenv", tree{"shims/.netrc": "marmot"}) // since the last run looked
	h.Agent("--shell", "--toolchains").Do("shell", "command", "only-mine; cat "+own+"/shims/.netrc").Has("mine").Lacks("marmot")
	h.Agent("--shell", "--read", own).Do("shell", "command", "python3").Has("3.99")
	refused(t, h, "NAME=VALUE", "start", "--env", "NOT_SET_ANYWHERE")
}

func savedHome(t *testing.T, h *testenv.Host) {
	site, docs := testenv.NewSite(t, testenv.Pages{"/": "a package"}), h.Folder("docs", tree{"pay": "91"})
	marks := func(a *testenv.Agent) string {
		var runs []struct {
			ID    string
			Marks []string
		}
		h.JSON(&runs, "runs")
		for _, r := range runs {
			if r.ID == a.Run {
				return strings.Join(r.Marks, " ")
			}
		}
		return "no such run"
	}
	first := h.Agent("--shell", "--home", "site", "--site", site.Host)
	first.Do("shell", "command", "mkdir ~/cache; curl -so ~/cache/p "+site.URL+"; head -c 2000000 /dev/zero > ~/big; chmod 555 ~/cache; ln -s "+docs+" ~/out").Worked()
	refused(t, h, first.Run, "home", "delete", "site")
	h.Belay("quit")

	second, third := h.Agent("--shell", "--home", "site"), h.Agent("--shell", "--home", "site", "--read", docs)
	second.Do("shell", "command", "cat ~/cache/p").Has("a package")
	if got := marks(second); got != "outside" {
		t.Errorf("the next run has the marks %q", got)
	}
	third.Do("shell", "command", "cp pay ~").Worked()
	testenv.Until(t, "a run that shares the home is marked too", func() bool { return marks(second) == "outside private" })
	h.Agent("--shell").Do("shell", "command", "test -z \"$(ls ~)\"").Worked()
	has(t, h.Belay("home", "list"), "site", "2.0 MB", "outside private")

	h.Belay("stop", second.Run)
	h.Belay("stop", third.Run)
	h.Belay("home", "delete", "site")
	holds(t, docs+"/pay", "91")
	fresh := h.Agent("--shell", "--home", "site")
	if fresh.Do("shell", "command", "test -z \"$(ls ~)\"").Worked(); marks(fresh) != "" {
		t.Errorf("a new home has the marks %q", marks(fresh))
	}
	refused(t, h, "no name for a saved home", "start", "--home", "../x")
}

func TestALongCommandBecomesAJob(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "BELAY_JOB_AFTER=100ms")
	a := h.Agent("--shell")
	a.Do("shell", "command", "until test -e /tmp/go; do sleep 0.1; done; echo over").Among(tool.OK).Has("now the job j1")
	a.Do("shell", "command", "sleep 0.3; touch /tmp/go", "timeout", 60).Has("exit 0")
	a.Do("shell", "job", "j1", "timeout", 60).Has("exit 0", "\nover")
}
