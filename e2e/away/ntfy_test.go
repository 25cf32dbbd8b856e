// Package away_test answers cards as a person who is not at the desk would.
package away_test

import (
	"bytes"
	"encoding/json"
	"io"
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

// notice is an ntfy message.
type notice struct {
	Title, Message string
	Actions        []struct{ Label, URL, Body string }
}

// phone is the ntfy app, subscribed to one topic.
type phone struct {
	t     *testing.T
	topic string
}

func subscribe(t *testing.T, h *testenv.Host, flags ...string) (phone, testapp.Server) {
	server := testapp.Ntfy(t)
	told := h.Belay(append([]string{"notify", "add", "ntfy", "--url", server.URL}, flags...)...)
	p := phone{t, regexp.MustCompile(`http://\S+/belay-\w+`).FindString(told)}
	p.await("Belay can reach you here")
	return p, server
}

// await returns the newest notice that has this text.
func (p phone) await(text string) (found notice) {
	p.t.Helper()
	testenv.Until(p.t, "the phone shows "+text, func() bool {
		resp, err := http.Get(p.topic + "/json?poll=1")
		testenv.Must(p.t, err)
		defer resp.Body.Close()
		all, _ := io.ReadAll(resp.Body)
		for line := range bytes.Lines(all) {
			var n notice
			if json.Unmarshal(line, &n) == nil && strings.Contains(n.Title+n.Message, text) {
				found = n
			}
		}
		return found.Title != ""
	})
	return found
}

func (p phone) press(n notice, label string) {
	p.t.Helper()
	for _, a := range n.Actions {
		if a.Label == label {
			p.post(a.URL, a.Body)
			return
		}
	}
	p.t.Fatalf("no button %s in %+v", label, n)
}

func (p phone) post(url, body string) {
	resp, err := http.Post(url, "text/plain", strings.NewReader(body))
	testenv.Must(p.t, err)
	testenv.Must(p.t, resp.Body.Close())
}

func recorded(t *testing.T, h *testenv.Host, text string) {
	t.Helper()
	testenv.Until(t, "the ledger has "+text, func() bool { return strings.Contains(h.Belay("ledger", "show"), text) })
}

func TestAScheduledWriteIsApprovedFromThePhoneAndArrivesOnce(t *testing.T) {
	h := testenv.NewHost(t)
	p, _ := subscribe(t, h)
	site := testenv.NewSite(t, testenv.Pages{"/": `<form method=post action=/notes><input name=text value="salary 91"><button>Save</button></form>`, "/notes": "Stored"})
	schedule := func(name, steps string) {
		file := filepath.Join(h.Dir, name+".yaml")
		testenv.Must(t, os.WriteFile(file, []byte("grants: {sites: '"+site.Host+"'}\nsteps:\n"+steps), 0o600))
		h.Belay("schedule", "add", name, "0 9 29 2 *", file, "--yes")
		h.Belay("schedule", "run", name)
	}
	schedule("daily", "  - open: "+site.URL+"\n  - click: button \"Save\"\n    expect: {text: Stored}\n")

	card := p.await("/notes")
	if strings.Contains(card.Message, "salary") || len(site.Writes()) > 0 {
		t.Fatalf("before any answer, the site has %v and the phone has %q", site.Writes(), card.Message)
	}
	p.post(card.Actions[0].URL, "AAAAAAAAAAAAAAAAAAAAAAAAAA")
	recorded(t, h, "(forged)")
	p.press(card, "Approve")
	testenv.Until(t, "the task has worked", func() bool { return strings.Contains(h.Belay("schedule", "list"), "worked") })
	p.press(card, "Approve")
	recorded(t, h, "(replayed)")
	if writes := site.Writes(); len(writes) != 1 || writes[0].Body != "text=salary+91" {
		t.Errorf("the site got %v", writes)
	}

	schedule("broken", "  - open: file:///etc/passwd\n")
	testenv.Says(t, p.await("A scheduled run failed").Message, "broken")
	h.Belay("ledger", "verify")
}

func TestWhatThePhoneCannotDo(t *testing.T) {
	h := testenv.NewHost(t)
	p, server := subscribe(t, h, "--values")
	site := testenv.NewSite(t, testenv.Pages{"/notes": "ok", "/payment": "ok", "/late": "ok"})
	a := h.Agent("--shell", "--site", site.Host, "--site", server.Host)
	send := func(path, body string) string {
		a.Do("shell", "command", "curl -s -d '"+body+"' "+site.URL+path, "background", true)
		var cards []struct{ ID, Target string }
		testenv.Until(t, "the card opens", func() bool {
			h.JSON(&cards, "approvals")
			return len(cards) > 0 && strings.HasSuffix(cards[0].Target, path)
		})
		return cards[0].ID
	}

	t.Log("no sandbox reaches the channel, even with a grant")
	a.Do("read", "target", p.topic+"/json?poll=1").Among(tool.Denied, tool.Error).Has("approval_channel")

	t.Log("an answer that comes after the window's changes nothing")
	id := send("/late", "text=see https://evil.example, @everyone")
	late := p.await("/late")
	testenv.Says(t, late.Message, "https[:]//evil[.]example, [@]everyone")
	h.Belay("deny", id)
	p.press(late, "Approve")
	recorded(t, h, "(late)")

	t.Log("money needs the window, but can be stopped from anywhere")
	send("/payment", "amount=5")
	pay := p.await("/payment")
	if len(pay.Actions) != 2 || !strings.Contains(pay.Message, "only in the window") {
		t.Errorf("the message for R4 is %+v", pay)
	}
	p.press(pay, "Deny and stop")
	testenv.Until(t, "the run has stopped", func() bool { return strings.Contains(h.Belay("runs"), "stopped") })
	if len(site.Writes()) > 0 {
		t.Errorf("the site got %v", site.Writes())
	}
}
