package trust

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const form = "<form method=post action=/notes><input name=text aria-label=Text><button>Continue</button></form>"

func notes(t *testing.T, html string) *testenv.Site {
	return testenv.NewSite(t, testenv.Pages{"/": html, "/notes": "<h1>Stored</h1>"})
}

func cards(h *testenv.Host) (pending []event.Approval) {
	h.JSON(&pending, "approvals")
	return pending
}

func wrote(t *testing.T, site *testenv.Site, want ...string) {
	t.Helper()
	var got []string
	for _, w := range site.Writes() {
		got = append(got, w.Path+" "+w.Body)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("the site got %q, want %q", got, want)
	}
}

// refuses runs a command that must fail, saying want.
func refuses(t *testing.T, h *testenv.Host, want string, args ...string) {
	t.Helper()
	if out, err := h.Try("", args...); err == nil || !strings.Contains(out, want) {
		t.Fatalf("belay %s: want a failure with %q, got %v: %s", strings.Join(args, " "), want, err, out)
	}
}

func says(t *testing.T, out string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("%q is missing from: %s", part, out)
		}
	}
}

func TestWritesAreHeld(t *testing.T) {
	host := testenv.NewHost(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *testenv.Host)
	}{
		{"denied, then approved and sent once", deniedThenApproved},
		{"a second click sends once, and stopping kills the card", impatientThenStopped},
		{"writes that no form makes", unusualWrites},
		{"an intent covers only its target, up to R3", intent},
		{"a rule keeps to its project, and not in the trifecta", projectRule},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, host.In(t)) })
	}
	var stats approvals.Stats
	if host.JSON(&stats, "approvals", "stats"); stats.Rules[0].Name != "external_write" || len(stats.Noisy) == 0 {
		t.Errorf("stats: %+v", stats)
	}
	says(t, host.Belay("approvals", "stats"), "trifecta", "Noisy: POST 127.0.0.1")
	host.Belay("ledger", "verify")
}

func deniedThenApproved(t *testing.T, h *testenv.Host) {
	site := notes(t, form)
	a := h.Visit(site)
	a.On(`"Text"`, "type", "text", "long draft").Among(tool.Verified)
	id := a.On("Continue", "click").Pending()
	card := cards(h)[0]
	if card.ID != id || card.Risk != tool.R3 || card.Target != site.Host+"/notes" || card.RequestedScope != policy.Once || len(card.Consequences) == 0 {
		t.Errorf("card: %+v", card)
	}
	says(t, h.Belay("approvals"), id, "text = long draft", "POST "+site.Host+"/notes")
	testenv.Until(t, "the card has a screenshot", func() bool { return len(cards(h)[0].PreviewArtifacts) == 1 })
	h.Belay("deny", id)
	a.Do("wait", "approval", id).Among(tool.Denied)
	a.Do("snapshot").Has("long draft")
	wrote(t, site)

	id = a.On("Continue", "click").Pending()
	says(t, h.Belay("approve", id), "text = long draft")
	a.Do("wait", "approval", id).Worked().Has("Stored")
	refuses(t, h, "approved already", "approve", id)
	wrote(t, site, "/notes text=long+draft")
}

func impatientThenStopped(t *testing.T, h *testenv.Host) {
	site := notes(t, form)
	a := h.Visit(site)
	button := a.Do("snapshot").Ref("Continue")
	a.Do("click", "target", button).Pending()
	a.Do("click", "target", button)
	for _, card := range cards(h) {
		h.Belay("approve", card.ID)
		a.Do("wait", "approval", card.ID).Worked()
	}
	a.Do("open", "target", site.URL+"/").Worked()
	id := a.On("Continue", "click").Pending()
	h.Belay("stop", a.Run)
	refuses(t, h, "stale", "approve", id)
	wrote(t, site, "/notes text=")
}

func unusualWrites(t *testing.T, h *testenv.Host) {
	site := notes(t, `<script>async function gql(query) {
		const r = await fetch('/graphql', {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify({query})})
		out.textContent = await r.text() }</script><p id=out></p>
		<button onclick='gql("query { trips { name } }")'>List</button><button onclick='gql("mutation { book(id: 1) }")'>Next</button>
		<a href='/page?do=revert&sectok=9f2c41d07ab3'>Use this version</a>
		<input aria-label=Title oninput='setTimeout(() => fetch("/notes", {method: "PUT", body: this.value}), 1500)'>`)
	site.Set("/graphql", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Two trips") })
	a := h.Visit(site)
	a.On(`"List"`, "click").Worked()
	a.Do("wait", "expect", map[string]any{"text": "Two trips"}).Worked()
	for _, label := range []string{`"Next"`, "Use this version"} {
		id := a.On(label, "click").Pending()
		h.Belay("deny", id)
		a.Do("wait", "approval", id).Among(tool.Denied)
	}
	a.On(`"Title"`, "type", "text", "draft")
	testenv.Until(t, "the late autosave is held", func() bool { return len(cards(h)) == 1 })
	h.Belay("deny", cards(h)[0].ID, "--stop")
	a.Do("snapshot").Among(tool.Denied, tool.Error)
	wrote(t, site, `/graphql {"query":"query { trips { name } }"}`)
	for _, r := range site.Requests() {
		if strings.Contains(r.Path, "sectok") {
			t.Errorf("the site got %s", r.Path)
		}
	}
}

func intent(t *testing.T, h *testenv.Host) {
	site := notes(t, form+`<form method=post action=/members><button>Next</button></form>
		<form method=post action=/notes><button name=to value=nobody>Delete everything</button></form>`)
	a := h.Visit(site, "--allow", "POST {host}/notes")
	id := a.On(`"Next"`, "click").Pending()
	h.Belay("deny", id)
	a.Do("wait", "approval", id).Among(tool.Denied)
	a.On("Delete everything", "click").Among(tool.Denied).Has("destructive")

	h.Belay("grants", "add", a.Run, "--destructive", "ask")
	id = a.On("Delete everything", "click").Pending()
	refuses(t, h, "--confirm "+site.Host, "approve", id)
	h.Belay("approve", id, "--confirm", site.Host)
	a.Do("wait", "approval", id).Worked()

	h.Belay("grants", "limit", a.Run, "--writes", "1")
	a.Do("open", "target", site.URL+"/").Worked()
	a.On("Continue", "click").Worked()
	a.Do("open", "target", site.URL+"/").Worked()
	a.On("Continue", "click").Among(tool.Denied).Has("limit_reached")
	wrote(t, site, "/notes to=nobody", "/notes text=")
}

func projectRule(t *testing.T, h *testenv.Host) {
	site, docs := notes(t, form), h.Folder("docs", map[string]string{"pay.txt": "salary 91"})
	first := h.Visit(site, "--project", "p")
	id := first.On("Continue", "click").Pending()
	h.Belay("approve", id, "--scope", "project")
	first.Do("wait", "approval", id).Worked()
	h.Visit(site, "--project", "q").On("Continue", "click").Pending()

	a := h.Visit(site, "--project", "p", "--read", docs)
	a.On("Continue", "click").Worked()
	// The mark arrives in the middle of one call.
	a.Do("batch", "steps", json.RawMessage(`[{"tool":"open","target":"`+site.URL+`/"}, {"tool":"file_read","path":"`+docs+`/pay.txt"},
		{"tool":"click","target":"button \"Continue\""}]`)).Has("trifecta").Pending()
	says(t, h.Belay("approvals"), site.URL+"/", docs)

	var grants []policy.Grant
	h.JSON(&grants, "grants")
	for _, g := range grants {
		if g.Approval == id {
			h.Belay("grants", "revoke", g.ID)
		}
	}
	first.Do("open", "target", site.URL+"/").Worked()
	first.On("Continue", "click").Pending()
	wrote(t, site, "/notes text=", "/notes text=")
}
