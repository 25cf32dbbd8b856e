package trust

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const post = "<script>const post = (url, fields) => fetch(url, {method: 'POST', body: new URLSearchParams(fields)})</script>"

// visit is a run on a page of its own, whose paths all answer.
type visit struct {
	*testing.T
	h    *testenv.Host
	a    *testenv.Agent
	site *testenv.Site
}

func newVisit(t *testing.T, h *testenv.Host, html string, flags ...string) visit {
	pages := testenv.Pages{"/": post + html}
	for path := range strings.FieldsSeq("/a /b /sync /tree /item") {
		pages[path] = "Done"
	}
	v := visit{T: t, h: h.In(t), site: testenv.NewSite(t, pages)}
	for i := range flags {
		flags[i] = strings.ReplaceAll(flags[i], "HOST", v.site.Host)
	}
	v.a = v.h.Visit(v.site, flags...)
	t.Cleanup(func() { _, _ = h.Try("", "stop", v.a.Run) })
	return v
}

func (v visit) cards(flags ...string) (cards []event.Approval) {
	v.h.JSON(&cards, append([]string{"approvals"}, flags...)...)
	return slices.DeleteFunc(cards, func(card event.Approval) bool { return card.RunID != v.a.Run })
}

// card waits for the run's one pending card.
func (v visit) card(cause event.Who) event.Approval {
	v.Helper()
	var cards []event.Approval
	testenv.Until(v, "a card", func() bool { cards = v.cards(); return len(cards) > 0 })
	if len(cards) != 1 || cards[0].Cause != cause {
		v.Fatalf("want one card caused by the %s, got %+v", cause, cards)
	}
	return cards[0]
}

func (v visit) approve(reply testenv.Reply, flags ...string) testenv.Reply {
	v.Helper()
	v.h.Belay(append([]string{"approve", reply.Pending()}, flags...)...)
	return v.a.Do("wait", "approval", reply.Approval)
}

// sent counts the writes that hold text.
func (v visit) sent(text string) (n int) {
	for _, w := range v.site.Writes() {
		if strings.Contains(w.Path+" "+w.Body, text) {
			n++
		}
	}
	return n
}

func (v visit) await(text string, n int) {
	v.Helper()
	testenv.Until(v, text+" to arrive", func() bool { return v.sent(text) >= n })
}

func TestConsentByCause(t *testing.T) {
	h := testenv.NewHost(t)

	t.Run("an action has one card, in the words of its form", func(t *testing.T) {
		v := newVisit(t, h, `<title>Profile</title><label>First name <input id=n value=Sam></label><label><input type=checkbox>News</label>
			<input id=c name=k autocomplete=cc-csc aria-label=Code value=731><p id=m hidden>Saving</p>
			<button onclick="m.hidden = false; post('/a', {f_17: n.value, p: 2, k: c.value, _wpnonce: '0a1b2c3d4e'}); post('/b', {v: 2})">Update profile</button>`)
		v.a.On(`textbox "First name"`, "type", "text", "Alex").Worked()
		v.a.On("checkbox", "click").Worked()
		reply := v.a.On("Update profile", "click").Has("Saving")
		testenv.Says(t, v.h.Belay("approvals"), `Press "Update profile"`, "First name: “Sam” → “Alex”", "News: “off” → “on”", "/a", "/b")
		if full := v.h.Belay("approvals", reply.Pending()); !strings.Contains(full, "p = 2") || strings.Contains(full, "= 731") || strings.Contains(full, "0a1b2c3d4e") {
			t.Errorf("the wrong fields are masked:\n%s", full)
		}
		v.approve(reply).Worked()
		if v.await("/b", 1); v.sent("Alex") != 1 || len(v.cards("--all")) != 1 {
			t.Errorf("writes %v, cards %v", v.site.Writes(), v.cards("--all"))
		}
	})

	t.Run("no action waits for a request of the page's own that is held", func(t *testing.T) {
		v := newVisit(t, h, `<a href=/news>News</a>`)
		v.site.Set("/news", `<h1>Today</h1><script>fetch('/sync?_wpnonce=0a1b2c3d4e')</script>`)
		v.a.On("News", "click").Worked().Has("Held for the person").Lacks("Still under way")
		v.a.Do("open", "target", "/news").Worked().Lacks("Still under way")
		v.card(event.ByPage)
	})

	t.Run("a card lists what a widget changed, and what a page of its own asks", func(t *testing.T) {
		v := newVisit(t, h, `<form method=post action=/a><label>Due: <input name=due value=2027-01-04 readonly></label><input name=city value=Oslo>
			<button type=button onclick="fetch('/item').then(() => city.value = 'Bergen')">Next order</button>
			<button type=button onclick="due.value = '2027-01-05'">Next day</button><label>Size <select name=s><option>S<option>L</select></label>
			<label><input type=checkbox name=n>News</label><button>Save</button></form>`, "--destructive", "ask")
		v.site.Set("/a", `<h1>Orders</h1><p>Delete the order <a href=/o>Rye, 4 loaves</a>?<form method=post action=/b><button>Yes</button></form>`)
		v.a.On("Next order", "click").Has("Bergen")
		v.a.On("Next day", "click").Worked()
		v.a.On("Size", "select", "values", []string{"L"}).Worked()
		v.a.On("News", "click").Worked()
		reply := v.a.On("Save", "click")
		want := []event.Edit{{Label: "Size", Old: "S", New: "L"}, {Label: "News", Old: "off", New: "on"}, {Label: "Due", Old: "2027-01-04", New: "2027-01-05"}}
		if got := v.card(event.ByAgent).Changes; !slices.Equal(got, want) {
			t.Errorf("changes: %q", got)
		}
		v.approve(reply).Worked()
		v.a.On("Yes", "click").Pending()
		testenv.Says(t, v.h.Belay("approvals"), "R5", "The page asks: Orders Delete the order Rye, 4 loaves")
	})

	t.Run("an autosave is told as one, and an editor's text as it reads", func(t *testing.T) {
		v := newVisit(t, h, `<input id=n aria-label=Title><textarea id=b aria-label="Empty block; start writing or type forward slash to choose a block"></textarea>
			<button onclick="post('/b', {content: '<p>' + b.value.replace('\n', '<br>') + '</p><img src=&quot;/media/loaf.png&quot;>'})">Publish</button>
			<script>const wait = setInterval(async () => { if (n.value && (await fetch('/go')).ok) { clearInterval(wait); post('/a', {title: n.value}) } }, 300)</script>`)
		v.a.On(`"Title"`, "type", "text", "Rye bread").Worked()
		v.site.Set("/go", "now")
		testenv.Says(t, v.h.Belay("approve", v.card(event.ByAgent).ID), "Let a page send what the agent put in", "Title: “Rye bread”")
		v.await("Rye", 1)
		v.a.On("Empty block", "type", "text", "On Fridays.\nOrder by noon.").Worked()
		v.a.On("Publish", "click").Pending()
		card := v.card(event.ByAgent)
		if want := (event.Edit{Label: "Content", New: "On Fridays.\nOrder by noon.\n[picture loaf.png]"}); !slices.Equal(card.Changes, []event.Edit{want}) {
			t.Errorf("changes: %q", card.Changes)
		}
		testenv.Says(t, strings.Join(card.Context, " "), `Typed earlier, in "Title": “Rye bread”`)
	})

	t.Run("a label follows its action, and no further", func(t *testing.T) {
		v := newVisit(t, h, `<button onclick="post('/tree', {depth: 1})">Refresh</button><a href=#>Help</a>
			<button onclick="const wait = setInterval(async () => { if ((await fetch('/go')).ok) { clearInterval(wait); await post('/item', {id: 1}); post('/tree', {depth: 2}) } }, 300)">Delete</button>`,
			"--destructive", "ask")
		v.approve(v.a.On("Refresh", "click"), "--reads").Worked()
		v.a.On("Delete", "click")
		v.a.On("Help", "hover")
		v.a.On("Help", "click")
		v.site.Set("/go", "now")
		card := v.card(event.ByAgent)
		if card.Risk != tool.R5 || !strings.Contains(card.Summary, "Delete") {
			t.Fatalf("card: %+v", card)
		}
		v.h.Belay("approve", card.ID, "--confirm", card.Confirm)
		v.await("depth=2", 1)
	})

	t.Run("housekeeping covers the page and not what the agent queued", func(t *testing.T) {
		v := newVisit(t, h, `<script>let n = 0, done = localStorage.done ?? 0; (async function sync() { await post('/sync', {n: ++n, done}); setTimeout(sync, 100) })()</script>
			<button onclick="this.textContent = 'On'">Lamp</button><button onclick="localStorage.setItem('done', done = 7); this.remove()">Archive</button>`)
		v.h.Belay("approve", v.card(event.ByPage).ID, "--housekeeping")
		v.await("/sync", 3)
		v.a.On("Lamp", "click").Worked()
		v.await("/sync", v.sent("/sync")+2)
		v.a.On("Archive", "click").Worked()
		if card := v.card(event.ByPage); card.OfferHousekeeping {
			t.Errorf("card: %+v", card)
		}
		v.a.Do("open", "target", v.site.URL+"/").Worked()
		testenv.Until(t, "the new page asks", func() bool { return len(v.cards("--all")) == 3 })
		if v.sent("done=7") > 0 {
			t.Errorf("the queued change was sent: %v", v.site.Writes())
		}
	})

	t.Run("a script of the agent's is never the page, wherever it goes", func(t *testing.T) {
		v := newVisit(t, h, `<script>post('/sync', {v: 1})</script>`)
		v.h.Belay("approve", v.card(event.ByPage).ID, "--housekeeping")
		v.await("/sync", 1)
		v.a.Do("evaluate", "script", `location = URL.createObjectURL(new Blob(["<script>fetch('`+v.site.URL+`/a', {method: 'POST'})</script>"], {type: 'text/html'}))`)
		v.h.Belay("takeover", v.a.Run)
		if v.card(event.ByAgent); v.sent("/a") > 0 {
			t.Error("it was sent")
		}
	})

	t.Run("another origin gets no housekeeping", func(t *testing.T) {
		v := newVisit(t, h, `<script>post('/sync', {v: 1})</script>`)
		v.h.Belay("approve", v.card(event.ByPage).ID, "--housekeeping")
		other := testenv.NewSite(t, testenv.Pages{"/": post + "<script>post('" + v.site.URL + "/sync', {v: 1})</script>"})
		v.h.Belay("grants", "add", v.a.Run, "--site", other.Host)
		v.a.Do("open", "target", other.URL+"/").Worked()
		v.h.Refuses("approve", v.card(event.ByPage).ID, "--housekeeping")
	})

	t.Run("an upload is one card, unless text goes with it", func(t *testing.T) {
		dir := h.In(t).Folder("docs", map[string]string{"loaf.txt": "crumb", "rye.txt": "crust"})
		v := newVisit(t, h, `<form id=f><input type=file name=f aria-label=File><input name=t aria-label=Note></form>
			<button onclick="fetch('/a', {method: 'POST', body: new FormData(f)})">Add</button>`, "--read", dir)
		v.approve(v.a.On(`"File"`, "upload", "paths", []string{dir + "/loaf.txt"})).Worked()
		v.a.On(`"Add"`, "click").Worked()
		v.await("crumb", 1)
		v.approve(v.a.On(`"File"`, "upload", "paths", []string{dir + "/rye.txt"})).Worked()
		v.a.On(`"Note"`, "type", "text", "for Sam").Worked()
		v.a.On(`"Add"`, "click").Pending()
	})

	t.Run("answers are shared as rules", func(t *testing.T) {
		html := `<input type=search id=q aria-label=Products><button onclick="post('/a?route=/find', {q: q.value})">Go</button><button onclick="post('/a?route=/hide', {q: q.value})">Other</button>`
		v := newVisit(t, h, html, "--project", "first")
		v.a.On("Products", "type", "text", "rye").Worked()
		v.approve(v.a.On(`"Go"`, "click"), "--reads").Worked()
		rules := v.h.Belay("network", "export", v.site.Host, "--project", "first")
		file := filepath.Join(v.h.Folder("shared", map[string]string{"rules.yaml": rules}), "rules.yaml")
		testenv.Says(t, v.h.Belay("network", "import", file, "--project", "second"), "1 of 1")
		testenv.Says(t, v.h.Belay("network", "import", file, "--project", "second"), "0 of 1")
		settings := filepath.Join(v.h.Dirs().Config, "network.yaml")
		for _, project := range []string{"second", "third"} {
			a := v.h.Visit(v.site, "--project", project)
			a.On("Products", "type", "text", "spelt").Worked()
			a.On(`"Go"`, "click").Worked()
			a.On("Other", "click").Pending()
			v.h.Belay("stop", a.Run)
			testenv.Must(t, os.WriteFile(settings, []byte(rules), 0o600))
		}
		testenv.Must(t, os.Remove(settings))
	})

	t.Run("a socket is asked about by the action, never by the frame", func(t *testing.T) {
		var frames atomic.Int64
		v := newVisit(t, h, `<input aria-label=Terminal onkeydown="ws.send(new Uint8Array([0, 255, event.keyCode]))">
			<input aria-label=Chat onkeydown="text.send(JSON.stringify(['key', event.key]))"><button onclick="connect(); this.remove()">Connect</button>
			<button onclick="new WebSocket('/ws').onopen = e => { e.target.send(JSON.stringify({commands: {delete: 1}})); this.remove() }">Helper</button>
			<script>let ws, text; const connect = () => { [ws, text] = [0, 1].map(i => new WebSocket(i ? '/chat' : '/ws')); text.onopen = () => ws.readyState && saw('open'); ws.onopen = () => text.readyState && saw('open') }</script>`)
		count := func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, nil)
			for err == nil {
				if _, _, err = conn.Read(context.WithoutCancel(r.Context())); err == nil {
					frames.Add(1)
				}
			}
		}
		v.site.Set("/ws", count)
		v.site.Set("/chat", count)
		v.a.On("Connect", "click").Worked()
		testenv.Until(t, "the sockets are open", func() bool { return len(v.site.Seen()) > 0 })
		for i, step := range []struct{ control, flag string }{{"Chat", "--scope=once"}, {"Terminal", "--scope=once"}, {"Terminal", "--full-control"}} {
			before := frames.Load()
			reply := v.a.On(step.control, "type", "text", "rm all", "submit", true)
			if card := v.card(event.ByAgent); card.OfferReads || card.Held == (i == 2) || frames.Load() != before || card.Changes[len(card.Changes)-1].New != "rm all" {
				t.Fatalf("%d frames went, with the card %+v", frames.Load()-before, card)
			}
			v.approve(reply, step.flag).Among(tool.Verified, tool.Changed, tool.Unverified)
			testenv.Until(t, "the keys arrive", func() bool { return frames.Load() >= before+7 })
		}
		before := frames.Load()
		v.a.On("Helper", "click")
		testenv.Until(t, "a second socket's greeting arrives", func() bool { return frames.Load() > before })
		v.a.On("Terminal", "type", "text", "ls").Worked()
		if cards := v.cards("--all"); len(cards) != 3 {
			t.Errorf("cards: %+v", cards)
		}
	})
	h.Belay("ledger", "verify")
}
