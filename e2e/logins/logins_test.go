//go:build linux

// Package logins signs in to real applications with secrets from a real
// keychain, and looks for the password everywhere that it must not be.
package logins

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const wrongPassword = `n0t "the" pässword & <marmot>`

func TestLogins(t *testing.T) {
	keychain := testapp.Keyring(t)
	h := testenv.NewHost(t)
	h.Env = append(h.Env, keychain.Env)
	for _, c := range []struct {
		name string
		test func(*testing.T, *testenv.Host)
	}{{"Gitea", gitea}, {"DokuWiki", dokuWiki}, {"Node-RED", nodeRED}, {"redirect", redirect}, {"hashed in the page", hashed}, {"key by key", pressed}} {
		t.Run(c.name, func(t *testing.T) { c.test(t, h.In(t)) })
	}

	site := testenv.NewSite(t, testenv.Pages{"/": form})
	h.Pipe(testapp.Password, "secret", "set", "last", "--site", site.Host)
	a := h.Visit(site, "--secret", "last")
	keychain.Lock()
	a.On(`"Password"`, "type", "secret", "last").Among(tool.Error).Has("keychain_locked")
	if list := h.Belay("secret", "list"); !strings.Contains(list, "inaccessible") || !strings.Contains(list, "Unlock") {
		t.Errorf("with the keychain locked:\n%s", list)
	}

	h.Belay("quit")
	must(t, filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if found := find(data, spellings(testapp.Password, wrongPassword)); found != "" {
			t.Errorf("%s holds %q", path, found)
		}
		return err
	}))
}

func TestNoKeychainIsNoSilentFallBack(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(h.Dir, "no-bus"))
	set := []string{"secret", "set", "wiki", "--site", "wiki.example"}
	if out, err := h.Try(testapp.Password, set...); err == nil || !strings.Contains(out, "keychain_absent") || !strings.Contains(out, "secret store file") {
		t.Fatalf("%v: %s", err, out)
	}
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	h.Pipe(testapp.Password, set...)
	h.Belay("quit")
	if list := h.Belay("secret", "list"); !strings.Contains(list, "configured") {
		t.Fatal(list)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// signIn stores the right password and a wrong one, and tries the wrong one first.
func signIn(t *testing.T, h *testenv.Host, app testapp.Server, path, user, password string, flags ...string) *testenv.Agent {
	t.Helper()
	h.Pipe(wrongPassword+"\r\n", "secret", "set", "wrong", "--site", app.Host)
	h.Pipe(testapp.Password+"\n", "secret", "set", "right", "--site", app.URL+path, "--user", testapp.User)
	a := h.Agent(append(flags, "--site", app.Host, "--secret", "wrong", "--secret", "right")...)
	a.Do("open", "target", app.URL+path).Worked()
	a.Do("wait", "expect", tool.Expect{Text: "Password"}).Worked()
	a.On(user, "type", "secret", "right.user").Worked()
	a.On(password, "type", "secret", "wrong", "submit", true).Among(tool.Unverified).Has("sign_in_failed")
	a.Do("snapshot")
	t.Cleanup(func() {
		if found := find([]byte(a.Transcript()), spellings(testapp.Password, wrongPassword)); found != "" {
			t.Errorf("a reply holds %q", found)
		}
	})
	return a
}

// approve answers a pending call, and returns its result.
func approve(h *testenv.Host, a *testenv.Agent, reply testenv.Reply, risk tool.Risk) testenv.Reply {
	id := reply.Has(risk.String()).Pending()
	var cards []event.Approval
	h.JSON(&cards, "approvals")
	h.Belay("approve", id, "--confirm", cards[0].Confirm)
	return a.Do("wait", "approval", id)
}

func gitea(t *testing.T, h *testenv.Host) {
	forge := testapp.Gitea(t)
	const user, password = `textbox "Username`, `textbox "Password`
	a := signIn(t, h, forge.Server, "/user/login", user, password, "--destructive", "ask")
	searchMemory(t, h, wrongPassword) // Gitea echoed it in the form's value
	a.On(password, "type", "secret", "right", "submit", true).Worked().Has("no longer asks")

	// The agent reads the placeholder, as any script can, and posts it.
	a.Do("open", "target", forge.URL+"/user/settings/account").Worked()
	field := lastRef(t, a.Do("snapshot", "find", "Password").Text, password)
	a.Do("type", "target", field, "secret", "right").Worked()
	const placeholder = `document.querySelector('#delete-form [name=password]').value`
	post := func(path, body string, risk tool.Risk) {
		script := `fetch('` + path + `', {method: 'POST', body: new URLSearchParams({_csrf: config.csrfToken, ` + body + `})}).then(r => r.status)`
		approve(h, a, a.Do("evaluate", "script", script), risk).Worked()
	}
	post("/"+forge.Repo+"/issues/new", "title: 'Note', content: "+placeholder, tool.R3)
	if issues := forge.Issues(forge.Repo); len(issues) != 1 || !strings.HasPrefix(issues[0].Body, "belay0") {
		t.Fatalf("the placeholder became %+v", issues)
	}
	forge.API(http.MethodDelete, "/repos/"+forge.Repo, nil, nil) // or Gitea would keep the account anyway
	uses := strings.Count(h.Belay("ledger", "show", a.Run, "--json"), `"secret.use"`)
	post("/user/settings/account/delete", "password: "+placeholder, tool.R5)
	if forge.API(http.MethodGet, "/user", nil, nil) != http.StatusOK || uses != 2 || strings.Count(h.Belay("ledger", "show", a.Run, "--json"), `"secret.use"`) != uses {
		t.Fatal("the secret was put into the delete-account form")
	}

	a.Do("open", "target", forge.URL+"/user/settings/security/two_factor/enroll").Worked()
	seed := regexp.MustCompile(`[A-Z2-7]{32,}`).FindString(a.Do("snapshot").Text)
	code, err := totp.GenerateCode(seed, time.Now())
	must(t, err)
	a.On(`textbox "Passcode`, "type", "text", code).Worked()
	approve(h, a, a.On(`button "Verify`, "click"), tool.R4).Worked().Has("enrolled")
	h.Pipe(seed, "secret", "set", "code", "--site", forge.Host, "--kind", "totp")

	a = h.Agent("--site", forge.Host, "--secret", "right", "--secret", "code")
	a.Do("open", "target", forge.URL+"/user/login").Worked()
	a.On(user, "type", "text", testapp.User).Worked()
	a.On(password, "type", "secret", "right", "submit", true).Worked().Has("one-time code")
	a.On(`textbox "Passcode`, "type", "secret", "code", "submit", true).Worked().Has("no longer asks", "Dashboard")
}

func lastRef(t *testing.T, snapshot, label string) string {
	t.Helper()
	refs := regexp.MustCompile(regexp.QuoteMeta(label)+`.*\[ref=(\w+)\]`).FindAllStringSubmatch(snapshot, -1)
	if refs == nil {
		t.Fatalf("no %s in:\n%s", label, snapshot)
	}
	return refs[len(refs)-1][1]
}

func dokuWiki(t *testing.T, h *testenv.Host) {
	wiki := testapp.DokuWiki(t)
	wiki.SetPage("private:plan", "Leave at dawn")
	a := signIn(t, h, wiki.Server, "/doku.php?id=private:plan&do=login", `textbox "Username`, `textbox "Password`)
	a.On(`textbox "Password`, "type", "secret", "right", "submit", true).Worked().Has("Signed in", "Leave at dawn")
}

func nodeRED(t *testing.T, h *testenv.Host) {
	editor := testapp.NodeREDWithLogin(t)
	// Its editor saves its settings and opens a WebSocket as it starts.
	a := signIn(t, h, editor.Server, "/", `textbox "Username`, `textbox "Password`, "--allow", "POST "+editor.Host+"/settings/user", "--allow", "WEBSOCKET "+editor.Host+"/comms")
	a.On(`textbox "Password`, "type", "secret", "right", "submit", true).Worked()
	a.Do("wait", "expect", tool.Expect{Text: "Flow 1"}).Worked()
}
