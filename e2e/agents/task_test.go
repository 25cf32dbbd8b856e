//go:build linux

package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// Root tries it as an ordinary user too: one with no entry in /etc/passwd, and
// so none in /etc/subuid.
func TestTheExampleEditsARealWiki(t *testing.T) {
	wiki := testapp.DokuWiki(t)
	users := map[string]*syscall.Credential{"the tester": nil}
	if os.Getuid() == 0 {
		users["an ordinary user"] = &syscall.Credential{Uid: 54310, Gid: 54310}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			h := testenv.NewHost(t)
			binary := testenv.Binary(t)
			copied, err := exec.Command("cp", binary, binary+"-guest", filepath.Join(testenv.Root(t), "examples", "dokuwiki-edit.yaml"), h.Dir).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, copied)
			}
			state := filepath.Join(h.Dir, "state")
			belay := func(args ...string) string {
				cmd := exec.Command(filepath.Join(h.Dir, filepath.Base(binary)), args...)
				cmd.Dir, cmd.Env, cmd.SysProcAttr = h.Dir, append(h.Env, "BELAY_HOME="+state, "HOME="+h.Dir), &syscall.SysProcAttr{Credential: user}
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Errorf("belay %s: %v\n%s", args[0], err, out)
				}
				return string(out)
			}
			runtime := home.RuntimeFor(state)
			if user != nil {
				runtime = strings.Replace(runtime, "belay-0", "belay-54310", 1)
				if err := os.Chown(h.Dir, int(user.Uid), int(user.Gid)); err != nil {
					t.Fatal(err)
				}
			}
			defer func() { belay("quit"); _ = os.RemoveAll(runtime) }()

			page, text := strings.Fields(name)[1], "Meet "+name+" in Zürich at 9"
			out := belay("run", "dokuwiki-edit.yaml", "--yes", "--var", "site="+wiki.Host, "--var", "page="+page, "--var", "text="+text)
			if got := wiki.Page(page); got != text {
				t.Fatalf("the page on disk is %q\n%s", got, out)
			}
			has(t, belay("runs"), "complete")
		})
	}
}

const form = `<form method=post action=/note><input name=note aria-label=Note><button>Send</button></form>`

const note = `vars: {site: , note: hello}
grants: {sites: "${site}"}
steps:
  - open: http://${site}/
  - type: textbox "Note"
    text: ${note}
  - click: button "Send"
expect: Noted
`

func TestATaskAndThePerson(t *testing.T) {
	host := testenv.NewHost(t)
	file := write(t, host, "note.yaml", note)
	setUp := func(t *testing.T) (*testenv.Host, *testenv.Site, []string) {
		site := testenv.NewSite(t, testenv.Pages{"/": form, "/note": "Noted"})
		return host.In(t), site, []string{"run", file, "--var", "site=" + site.Host}
	}
	t.Run("nothing runs unless its grants are accepted", func(t *testing.T) {
		h, site, args := setUp(t)
		has(t, fails(t, h, args...), "read the site "+site.Host, "not_accepted")
		has(t, fails(t, h, "run", write(t, h, "typo.yaml", strings.Replace(note, "click", "clik", 1))), `typo.yaml:7: no tool is named "clik". Did you mean "click"?`)
		if len(site.Requests()) > 0 {
			t.Errorf("the site got %v", site.Requests())
		}
	})
	t.Run("an approval is answered in the terminal", func(t *testing.T) {
		h, site, args := setUp(t)
		p := start(t, h, true, args...)
		p.await("Allow that?")
		p.send("y\napprove\n") // typed ahead, it must answer nothing
		p.await("Type approve")
		if has(t, p.String(), "hello"); len(site.Writes()) > 0 {
			t.Fatal("it was sent before the answer")
		}
		p.send("approve\n")
		if err := p.Wait(); err != nil || len(site.Writes()) != 1 || status(h, runID(p.String())) != "complete" {
			t.Errorf("got %v, and the writes %v", err, site.Writes())
		}
	})
	t.Run("with nobody there, it fails and sends nothing", func(t *testing.T) {
		h, site, args := setUp(t)
		out := fails(t, h, append(args, "--yes", "--wait", "0s")...)
		if has(t, out, "note.yaml:7: step 3", "nobody approved"); len(site.Writes()) > 0 || status(h, runID(out)) != "failed" {
			t.Errorf("the writes are %v", site.Writes())
		}
	})
	t.Run("a schedule runs it in the host", func(t *testing.T) {
		h, site, args := setUp(t)
		has(t, h.Belay(append([]string{"schedule", "add", "daily", "0 9 29 2 *", "--yes", "--allow", "POST " + site.Host + "/note"}, args[1:]...)...), "It next runs on")
		write(t, h, "note.yaml", "steps: [edited afterwards]")
		h.Belay("schedule", "run", "daily")
		testenv.Until(t, "it has run", func() bool { return !strings.Contains(h.Belay("schedule"), "started") })
		if has(t, h.Belay("schedule", "list"), "worked"); len(site.Writes()) != 1 {
			t.Errorf("the writes are %v", site.Writes())
		}
		h.Belay("schedule", "remove", "daily")
		has(t, h.Belay("schedule"), "No schedules")
	})
}
