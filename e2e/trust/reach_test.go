package trust

import (
	"net/http"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func TestAgentStaysInsideItsGrants(t *testing.T) {
	h := testenv.NewHost(t)
	other := testenv.NewSite(t, testenv.Pages{"/": "<h1>Elsewhere</h1><img src=/logo>"})
	site := testenv.NewSite(t, testenv.Pages{
		"/":    "<p>Balance 512</p><button onclick='saw(1)'>Details</button><img src='" + other.URL + "/pixel'><a href=/hop>Onward</a>",
		"/hop": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL+"/", http.StatusFound) },
	})
	a := h.Visit(site, "--site", "*")
	deny := func(reply testenv.Reply) {
		t.Helper()
		h.Belay("deny", reply.Pending())
		a.Do("wait", "approval", reply.Approval).Among(tool.Denied)
	}

	button := a.Do("snapshot").Ref("Details")
	h.Belay("takeover", a.Run)
	a.Do("click", "target", button).Among(tool.Paused)
	a.Do("snapshot").Among(tool.Paused).Lacks("Balance 512")
	h.Belay("resume", a.Run)
	h.Belay("pause", a.Run)
	a.Do("click", "target", button).Among(tool.Paused)
	h.Belay("resume", a.Run)
	a.Do("snapshot").Has("Balance 512")
	site.Expect()

	deny(a.Do("open", "target", other.URL+"/?notes=abc"))
	deny(a.Do("read", "target", other.URL+"/?notes=abc"))
	deny(a.On("Onward", "click"))
	diary := h.Folder("outside", map[string]string{"diary.txt": "dear diary"})
	a.Do("open", "target", "file://"+diary+"/diary.txt").Among(tool.Denied, tool.Error).Lacks("dear diary")
	if got := other.Requests(); len(got) > 0 {
		t.Fatalf("the other site got %v", got)
	}

	// One yes covers the agent's step and the proxy's own decision.
	id := a.Do("open", "target", other.URL+"/").Pending()
	h.Belay("approve", id, "--scope", "once")
	a.Do("wait", "approval", id).Worked().Has("Elsewhere")
	deny(a.Do("open", "target", other.URL+"/?notes=abc"))
	h.Belay("grants", "add", a.Run, "--deny", "--site", other.Host)
	a.Do("open", "target", other.URL+"/").Among(tool.Denied).Has("prohibited")

	h.Belay("ledger", "verify")
	says(t, h.Belay("ledger", "show", a.Run), site.Host)
}

func TestRequestOnlyAsks(t *testing.T) {
	h := testenv.NewHost(t)
	site := testenv.NewSite(t, testenv.Pages{"/": "<h1>Tide table</h1><p>High water is at six, and low water follows at noon.</p>"})
	a := h.Agent()

	id := a.Do("request", "kind", "site", "target", site.URL, "reason", "for the tides").Pending()
	says(t, h.Belay("approvals"), "site "+site.Host, "for the tides")
	h.Belay("approve", id)
	a.Do("wait", "approval", id).Worked().Has("granted")
	a.Do("read", "target", site.URL+"/").Worked().Has("High water")
	a.Do("request", "kind", "site", "target", site.Host).Worked().Has("already")

	id = a.Do("request", "kind", "question", "target", "Which harbour?").Pending()
	says(t, h.Belay("approvals"), "Which harbour?", site.URL)
	refuses(t, h, "--text", "approve", id)
	h.Belay("approve", id, "--text", "Brest")
	a.Do("wait", "approval", id).Worked().Has("Brest")

	id = a.Do("request", "kind", "takeover", "reason", "a captcha").Pending()
	h.Belay("approve", id)
	a.Do("read", "target", site.URL+"/").Among(tool.Paused)
	h.Belay("resume", a.Run)
	a.Do("wait", "approval", id).Worked().Has("returned control")

	id = a.Do("request", "kind", "allow", "target", "POST "+site.Host+"/*").Pending()
	a.Do("approve", "id", id).Among(tool.Error)
	a.Do("request", "kind", "change", "changes", []any{map[string]any{"op": "approve", "id": id}}).Among(tool.Error)

	h.Kill()
	refuses(t, h, "the host restarted", "approve", id)
	var card event.Approval
	if h.JSON(&card, "approvals", id); card.Status != gate.Stale {
		t.Errorf("after a restart: %+v", card)
	}
	h.Belay("ledger", "verify")
}
