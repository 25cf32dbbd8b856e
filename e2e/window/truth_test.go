package window_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

const form = `<form method=post action=/notes><input name=text aria-label=Text><button>Continue</button></form>`

// totals returns the words at the head of a run's receipt.
func totals(t *testing.T, h *testenv.Host, run string) string {
	t.Helper()
	h.Belay("ledger", "export", run, "-o", "receipt.html")
	page, err := os.ReadFile(filepath.Join(h.Dir, "receipt.html"))
	must(t, err)
	_, body, _ := strings.Cut(string(page), "<main>")
	head, _, _ := strings.Cut(body, "<h2>")
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(head, " ")), " ")
}

func TestReceiptsCountWhatTheSiteAndTheDiskSaw(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": form, "/notes": form})
	work := h.Folder("work", map[string]string{"a.txt": "one"})
	a := h.Visit(site, "--write", work)
	h.Belay("deny", a.On("Continue", "click").Pending())
	a.Do("file_read", "path", "/proc/self/environ").Among(tool.Denied, tool.Error)
	id := a.On("Continue", "click").Pending()
	h.Belay("approve", id)
	a.Do("wait", "approval", id).Worked()
	a.Do("file_write", "path", work+"/a.txt", "text", "two").Worked()
	h.Belay("apply", a.Run, "--yes")
	expect(t, totals(t, h, a.Run), "1 Data sent", "1 Files changed", "2 Refused")
	h.Belay("undo", a.Run)
	expect(t, totals(t, h, a.Run), "0 Files changed")
	h.Belay("stop", a.Run)
	expect(t, h.Belay("runs"), "1 unapplied")

	dry := h.Visit(site, "--dry-run", "--allow", "POST "+site.Host+"/notes")
	dry.On("Text", "type", "text", "hello")
	dry.On("Continue", "click")
	expect(t, totals(t, h, dry.Run), "dry run", "0 Data sent")
	expect(t, h.Belay("runs"), "dry run")
	if testenv.Holds(t, work+"/a.txt", "one"); len(site.Writes()) != 1 {
		t.Errorf("the site saw %v", site.Writes())
	}
}

func TestEachStepOfAShortTaskHasAFrame(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": `<button onclick="this.textContent='Two'">One</button>`})
	owner := signIn(t, http.DefaultClient, h.Belay("url"))
	job, _ := json.Marshal(map[string]any{"record": true, "task": "grants: {sites: '" + site.Host + "'}\nsteps:\n  - open: " + site.URL + "\n  - click: button \"One\"\n"})
	var started struct{ ID string }
	must(t, json.Unmarshal([]byte(owner.want(200, "POST", "/api/jobs", string(job))), &started))
	testenv.Until(t, "the task has ended", func() bool { return strings.Contains(h.Belay("ledger", "show", started.ID), "2 of 2 steps") })
	if kinds := frames(h, started.ID); len(kinds) < 2 {
		t.Errorf("two steps left the frames %q", kinds)
	}
	expect(t, owner.want(400, "POST", "/api/jobs/check", `{"task":"grants: {read: .}\nsteps:\n  - file_list: .\n"}`), "whole path")
}

func TestUndoTakesBackOnlyTheApplyThatIsMeant(t *testing.T) {
	h := testenv.NewHost(t)
	work := h.Folder("work", map[string]string{"a.txt": "one"})
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Start").Worked()
	h.Belay("apply", a.Run, "--yes")
	a.Do("file_write", "path", work+"/a.txt", "text", "two").Worked()
	h.Belay("apply", a.Run, "--yes")
	a.Do("file_write", "path", work+"/b.txt", "text", "new").Worked()
	h.Belay("apply", a.Run, "--yes", "--branch", "later")
	refusal, _ := h.Try("", "undo", a.Run)
	expect(t, refusal, "the branch later")
	entry := regexp.MustCompile(`--entry (\d+)`).FindStringSubmatch(refusal)[1]
	testenv.Holds(t, work+"/a.txt", "two")
	h.Belay("undo", a.Run, "--entry", entry)
	refusal, _ = h.Try("", "undo", a.Run, "--entry", entry)
	expect(t, refusal, "undone already")
	testenv.Holds(t, work+"/a.txt", "one")
}

func TestAuthorityFollowsIdentity(t *testing.T) {
	h := testenv.NewHost(t)
	work := h.Folder("work", map[string]string{"pay/june.txt": "salary 91"})
	base, _, _ := strings.Cut(h.Belay("url"), "#")
	join := func(name, role string) caller {
		code := regexp.MustCompile(`[A-Z2-7]{26}`).FindString(h.Belay("people", "invite", name, "--role", role))
		return signIn(t, http.DefaultClient, base+"#invite="+code)
	}

	t.Log("a prohibition of what --write grants takes reading too, unless it names the changes")
	h.Belay("grants", "add", "--project", "all", "--deny", "--write", work+"/pay")
	h.Belay("grants", "add", "--project", "changes", "--deny", "--write", work+"/pay", "--only", "create,modify,delete")
	h.Agent("--read", work, "--project", "all").Do("file_read", "path", work+"/pay/june.txt").Among(tool.Denied, tool.Error)
	a := h.Agent("--write", work, "--project", "changes")
	a.Do("file_read", "path", work+"/pay/june.txt").Has("salary 91")
	a.Do("file_write", "path", work+"/pay/june.txt", "text", "0").Among(tool.Denied, tool.Error)

	t.Log("a demoted admin loses the folders that they granted themselves")
	ana := join("ana", "admin")
	ana.want(200, "POST", "/api/manage", `{"operations":[{"op":"grant.add","args":{"scope":"global","read":["`+work+`"]}}]}`)
	ana.want(200, "POST", "/api/runs", `{"name":"Ana's own"}`)
	expect(t, h.Belay("people", "role", "ana", "member"), "has lost", work)
	if grants := h.Belay("grants"); strings.Contains(grants, "person:ana") {
		t.Errorf("she still has:\n%s", grants)
	}

	t.Log("the next of her name gets nothing of hers")
	h.Belay("people", "remove", "ana")
	if runs := join("ana", "member").want(200, "GET", "/api/runs", ""); strings.TrimSpace(runs) != "[]" {
		t.Errorf("the newcomer sees %s", runs)
	}
}

func TestSecretsMoveWithTheStore(t *testing.T) {
	h, keychain := testenv.NewHost(t), testapp.Keyring(t)
	h.Env = append(h.Env, keychain.Env)
	h.Pipe("flour-moon-2283", "secret", "set", "wiki", "--site", "wiki.example")
	h.Belay("secret", "store", "file", "--identity", h.Dir+"/identity")
	if list := h.Belay("secret", "list"); !strings.Contains(list, "configured") || keychain.Items() != 0 {
		t.Errorf("after the move the keychain has %d items, and the list is:\n%s", keychain.Items(), list)
	}
	h.Belay("secret", "store", "keychain")
	keychain.Lock()
	refusal, _ := h.Try("", "secret", "store", "file", "--identity", h.Dir+"/identity")
	expect(t, refusal, "nothing has changed", "locked")
}
