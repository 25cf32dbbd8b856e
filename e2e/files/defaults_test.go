//go:build linux

package files_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestNothingLeaksOrIsLost(t *testing.T) {
	each(t, testenv.NewHost(t), map[string]func(*testing.T, *testenv.Host){
		"git credentials": gitCredentials, "hidden from git": hiddenFromGit, "deleted": deletedByThePerson,
		"narrower grant": narrowerGrant, "undo": undoStagesAgain, "hard link": hardLink,
		"commits": commitsOnABranch, "added meanwhile": addedWhileAJobRuns, "packages": installedPackages,
	})
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// repository makes a folder with all of its files committed.
func repository(t *testing.T, h *testenv.Host, name string, files tree) string {
	dir := h.Folder(name, files)
	git(t, dir, "init", "-b", "main")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-m", "Start")
	return dir
}

func gitCredentials(t *testing.T, h *testenv.Host) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		_, _ = fmt.Fprintln(w, "got", r.Header.Get("Authorization"), password, r.Header.Get("Job-Token"))
	}
	forge, other := testenv.NewSite(t, testenv.Pages{"/a/info/refs": echo, "/api": echo}), testenv.NewSite(t, testenv.Pages{"/a/info/refs": echo})
	work := repository(t, h, "work", tree{"a": "one"})
	h.Folder("work", tree{"logins.txt": "http://sam:marmot-store@" + forge.Host + "\n", ".git/modules/lib/config": "[remote \"o\"]\nurl = https://ghp_marmot1234567890@git.example/lib\n"})
	git(t, work, "remote", "add", "origin", "http://sam:marmot-url@"+forge.Host+"/a")
	git(t, work, "config", "http."+forge.URL+"/.extraheader", "Job-Token: marmot-header")
	git(t, work, "config", "credential.helper", "store --file=logins.txt")
	config := read(t, work+"/.git/config")

	a := h.Agent("--write", work, "--shell", "--site", forge.Host, "--site", other.Host)
	a.Do("file_read", "path", "logins.txt").Has(forge.Host)
	a.Do("file_list", "path", ".git", "search", "http").Has("git.example")
	a.Do("file_edit", "path", ".git/config", "old", "[core]", "new", "[a]\nb = c\n[core]").Worked()
	a.Do("shell", "command", "git remote -v; grep -r http .; git config x.y z; git ls-remote; url=$(git remote get-url origin); curl -s $url/info/refs ${url%a}api").Has("sam:belay-hidden-", "got Basic")
	a.Do("shell", "command", "url=$(git remote get-url origin); curl -s ${url%@*}@"+other.Host+"/a/info/refs").Has("got Basic")
	sent := func(site *testenv.Site, path string) (all string) {
		for _, r := range site.Requests() {
			if _, password, _ := (&http.Request{Header: r.Header}).BasicAuth(); strings.HasPrefix(r.Path, path) {
				all += password + r.Header.Get("Job-Token") + " "
			}
		}
		return all
	}
	has(t, sent(forge, "/a/info/refs"), "marmot-url", "marmot-header")
	if elsewhere := sent(forge, "/api") + sent(other, "/") + h.Belay("changes", a.Run); strings.Contains(elsewhere, "marmot") {
		t.Errorf("a credential went astray: %s", elsewhere)
	}
	h.Belay("apply", a.Run, "--yes")
	holds(t, work+"/.git/config", "[a]\nb = c\n"+config+"[x]\n\ty = z\n")
	h.Belay("undo", a.Run)
	a.Do("shell", "command", "cat .git/config").Has("y = z")
	a.Do("file_read", "path", ".git/config").Has("y = z")
	h.Belay("apply", a.Run, "--yes")
	has(t, read(t, work+"/.git/config"), config, "y = z")
	alone := h.Agent("--read", work+"/.git/config", "--shell")
	alone.Do("file_read", "path", work+"/.git/config").Has("belay-hidden").Lacks("marmot")
	alone.Do("shell", "command", "cat "+work+"/.git/config").Lacks("marmot")
	if strings.Contains(a.Transcript(), "marmot") {
		t.Errorf("the agent saw a credential:\n%s", a.Transcript())
	}
}

func hiddenFromGit(t *testing.T, h *testenv.Host) {
	work := repository(t, h, "work", tree{"a": "one\n", ".env": "marmot", "test/server.key": "marmot", ".aws/config": "marmot", "talk.key": "PK\x03\x04slides"})
	check(t, os.WriteFile(work+"/.env", []byte("marmot, edited"), 0o644))
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "test -z \"$(git status --short)\" && cat talk.key").Worked().Has("slides").Lacks("[staged]")
	a.Do("shell", "command", `set -e; echo two > a; git commit -qam Two; echo new > b; git add -A; git commit -qm New
		echo three > a; git stash -uq; git checkout -qb side HEAD~2; git checkout -q main; git stash pop -q
		git commit -qam Three; git reset -q --hard; git checkout -- .; git clean -fdx; grep -r --exclude-dir=.git . .`).Worked().Lacks("marmot", "will not be applied")
	h.Belay("apply", a.Run, "--yes")
	if changed := git(t, work, "diff", "--name-only", "side", "main"); changed != "a\nb" {
		t.Errorf("the commits changed %q", changed)
	}
	if status := git(t, work, "status", "--short") + "\n" + git(t, work, "ls-files", "-t", ".env"); status != "M .env\nH .env" {
		t.Errorf("the person's git says %q", status)
	}
	holds(t, work+"/.env", "marmot, edited")
	a.Do("shell", "command", "test -z \"$(git status --short)\"").Worked()
}

func deletedByThePerson(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one", "d/b": "one", "e/c": "one", "newer/c": "the person's", "f": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "cat a d/b e/c").Worked()
	for _, err := range []error{os.Remove(work + "/a"), os.Remove(work + "/f"), os.RemoveAll(work + "/d"), os.Rename(work+"/e", work+"/older"), os.Rename(work+"/newer", work+"/e")} {
		check(t, err)
	}
	a.Do("file_write", "path", "f", "text", "two").Has("changed_since_read")
	a.Do("shell", "command", "mkdir d; echo two | tee a d/b e/c new").Worked()
	refused(t, h, fmt.Sprintf("%[1]s/a, %[1]s/d/b, %[1]s/e/c changed", work), "apply", a.Run, "--yes")
	holds(t, work+"/a", "")
}

func narrowerGrant(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one", "f": "kept", "x/legal/terms": "kept", "x/legal/drafts/d": "one", "late/l": "kept", "docs/old": "kept"})
	a := h.Agent("--write", work, "--read", work+"/x/legal", "--write", work+"/x/legal/drafts", "--read", work+"/f", "--shell")
	a.Do("file_write", "path", "x/legal/terms", "text", "lost").Among(tool.Denied).Has("narrower grant")
	a.Do("shell", "command", "echo two | tee a x/legal/drafts/d late/l").Worked()
	for _, command := range []string{"echo lost > x/legal/terms", "touch x/legal/new", "rm x/legal/terms", "echo lost > f"} {
		a.Do("shell", "command", command).Among(tool.Error).Has("Read-only")
	}
	h.Belay("grants", "add", a.Run, "--read", work+"/late")
	h.Belay("grants", "add", a.Run, "--write", work+"/docs", "--only", "create")
	a.Do("shell", "command", "echo two | tee docs/new docs/old late/m").Has("Read-only", "will not be applied: docs/old")
	h.Belay("stop", a.Run)
	h.Belay("apply", a.Run, "--yes")
	for name, want := range (tree{"a": "two\n", "x/legal/drafts/d": "two\n", "docs/new": "two\n", "x/legal/terms": "kept", "f": "kept", "late/l": "kept", "docs/old": "kept"}) {
		holds(t, work+"/"+name, want)
	}
}

func undoStagesAgain(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one", "d/gone": "one", "kept": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "echo two > a; rm -r d; mkdir e; echo new > e/n").Worked()
	h.Belay("stop", a.Run)
	staged := h.Belay("changes", a.Run)
	h.Belay("apply", a.Run, "--yes")
	h.Belay("quit")
	has(t, h.Belay("undo", a.Run), "staged again")
	holds(t, work+"/d/gone", "one")
	if again := h.Belay("changes", a.Run); again != staged {
		t.Fatalf("staged was\n%s\nand is\n%s", staged, again)
	}
	h.Belay("apply", a.Run, "--yes")
	for name, want := range (tree{"a": "two\n", "e/n": "new\n", "d/gone": ""}) {
		holds(t, work+"/"+name, want)
	}
}

func hardLink(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one"})
	check(t, os.Link(work+"/a", h.Dir+"/backup"))
	a := h.Agent("--write", work)
	a.Do("file_write", "path", "a", "text", "two").Worked()
	has(t, h.Belay("apply", a.Run, "--yes"), "! "+work+"/a is a hard link")
	holds(t, h.Dir+"/backup", "one")
}

func commitsOnABranch(t *testing.T, h *testenv.Host) {
	work := repository(t, h, "work", tree{"a": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "git switch -qc topic; echo two > a; git commit -qam Two; echo x > gone; git add gone; git commit -qm Three; git repack -q; rm gone; echo new > b").Worked()
	h.Belay("apply", a.Run, "--yes", "--branch", "fix", "-m", "The rest")
	if got := git(t, work, "log", "--format=%s", "fix") + "\n" + git(t, work, "diff", "--name-only", "main", "fix") + git(t, work, "status", "--short") + git(t, work, "fsck"); got != "The rest\nThree\nTwo\nStart\na\nb" {
		t.Errorf("the branch is %q", got)
	}
}

func addedWhileAJobRuns(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"a": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "cat a; (until grep -q two a && ! test -e .env; do sleep 0.1; done; echo seen) &").Worked()
	h.Folder("work", tree{".env": "marmot", "saved": "two"})
	check(t, os.Rename(work+"/saved", work+"/a"))
	a.Do("shell", "job", "j1", "timeout", 60).Has("exit 0", "\nseen")
}

func installedPackages(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"src": "one\n", "node_modules/old": "one\n"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "for i in $(seq 12); do seq 70000 > node_modules/p$i; done; echo two > src; echo patched > node_modules/old").Has("packages changed in: node_modules").Lacks("p12")
	has(t, h.Belay("changes", a.Run), "node_modules/  [12 files", "+two", "+patched")
}
