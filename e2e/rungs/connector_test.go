package rungs_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

// pad is the service of testdata/notes.yaml.
type pad struct {
	*testenv.Site
	mu    sync.Mutex
	notes []args
	// onWrite, if set, answers the next write, and says whether to keep its note.
	onWrite func(http.ResponseWriter, *http.Request) (keep bool)
}

// newPad connects a new service as the host's connector.
func newPad(t *testing.T, h *testenv.Host, dir string) *pad {
	t.Helper()
	p := &pad{notes: []args{}}
	p.Site = testenv.NewSite(t, testenv.Pages{"/health": "up", "/notes": func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.Method == http.MethodGet {
			reply(p.notes)(w, r)
			return
		}
		answer := p.onWrite
		if p.onWrite = nil; answer == nil || answer(w, r) {
			p.notes = append(p.notes, args{"id": len(p.notes) + 1, "text": r.FormValue("text")})
		}
	}})
	h.Belay("connector", "add", dir+"/notes.yaml", "--url", p.URL, "--yes")
	return p
}

func (p *pad) next(answer func(http.ResponseWriter, *http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onWrite = answer
}

func status(code int, keep bool) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
		return keep
	}
}

func TestConnector(t *testing.T) {
	host := testenv.NewHost(t)
	dir := code(t, host)
	host.Belay("ladder", "prefer", "--project", "api", "--order", "api")
	milk := args{"text": "milk"}
	// begin returns a service, and a run that tries its API first and need not ask.
	begin := func(t *testing.T) (*testenv.Host, *pad, *testenv.Agent) {
		h := host.In(t)
		p := newPad(t, h, dir)
		return h, p, h.Agent("--site", p.Host, "--project", "api", "--allow", "note.add pad")
	}

	t.Run("a command is the first rung, and sends only what it declared", func(t *testing.T) {
		h := host.In(t)
		p := newPad(t, h, dir)
		a := h.Agent("--site", p.Host)
		approved(h, a, "note.add", milk).Has("verified rung=code", "id 1")
		approved(h, a, "note.stray", nil).Among(tool.Pending).Has("yourself")
		approved(h, h.Agent("--site", p.Host), "note.quiet", nil).Among(tool.Pending).Has("yourself")
		equal(t, "writes", len(p.Writes()), 1)
	})

	t.Run("the first use asks for the site, and a denial is the end", func(t *testing.T) {
		h := host.In(t)
		p := newPad(t, h, dir)
		a := h.Agent()
		approved(h, a, "note.list", nil).Has("ok rung=api")
		a = h.Agent("--site", p.Host)
		id := call(a, "note.add", milk).Pending()
		h.Belay("deny", id)
		a.Do("wait", "approval", id).Among(tool.Denied)
		call(h.Agent("--site", p.Host, "--dry-run", "--allow", "note.add pad"), "note.add", milk).Has("dry_run")
		equal(t, "writes", len(p.Writes()), 0)
	})

	t.Run("a failed probe moves a write on, and is remembered", func(t *testing.T) {
		h, p, a := begin(t)
		p.Set("/health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		call(a, "note.add", milk).Has("verified rung=code")
		equal(t, "why not the API", events[ladder.Choice](t, h, a.Run, "rung")[0].PassedOver[0].Reason, ladder.Unhealthy)
		has(t, h.Belay("ladder", "explain", "note.add", "--project", "api"), "api unhealthy", "503", "code chosen", "person next")
		p.Set("/health", "up")
		has(t, h.Belay("ladder", "explain", "note.add", "--project", "api"), "api chosen")
		h.Belay("ladder", "prefer", "--project", "closed", "--exclude", "code,api")
		has(t, h.Belay("ladder", "explain", "note.add", "--project", "closed"), "code privacy", "api privacy", "person chosen")
	})

	t.Run("a 429 is waited out and a rejection ends the climb", func(t *testing.T) {
		_, p, a := begin(t)
		p.next(status(http.StatusTooManyRequests, false))
		call(a, "note.add", milk).Has("verified rung=api")
		p.next(status(http.StatusUnprocessableEntity, false))
		call(a, "note.add", milk).Has("error rung=api rejected", "422")
		equal(t, "writes", len(p.Writes()), 3)
	})

	t.Run("a lost answer is settled by readback, and answers a repeat", func(t *testing.T) {
		h, p, a := begin(t)
		p.next(status(http.StatusBadGateway, true))
		call(a, "note.add", milk).Has("verified rung=api", "no answer confirmed it")
		call(a, "note.add", milk).Has("verified", "already done")
		equal(t, "writes", len(p.Writes()), 1)
		equal(t, "unknown writes", len(unknownWrites(h)), 0)
		a.Do("call", "capability", "note.add", "args", milk, "again", true).Has("verified", "id 2")
	})

	t.Run("an older twin is no proof, and only the person sends again", func(t *testing.T) {
		h, p, a := begin(t)
		call(a, "note.add", milk).Worked()
		p.next(status(http.StatusInternalServerError, false))
		call(a, "note.add", milk).Has("unverified", "unknown_fate")
		equal(t, "unknown writes", len(unknownWrites(h)), 1)
		id := a.Do("call", "capability", "note.add", "args", milk, "again", true).Has("unknown_fate").Pending()
		equal(t, "writes", len(p.Writes()), 2)
		p.next(status(http.StatusConflict, false))
		h.Belay("approve", id)
		a.Do("wait", "approval", id).Has("rejected")
		equal(t, "unknown writes after a refused resend", len(unknownWrites(h)), 1)
		approved(h, a, "note.add", milk).Has("verified", "id 2")
		var keys []string
		for _, w := range p.Writes() {
			keys = append(keys, w.Header.Get("Idempotency-Key"))
		}
		equal(t, "keys, of which the resends reuse one", len(slices.Compact(keys)), 2)
	})

	t.Run("the person's word settles a write", func(t *testing.T) {
		h, p, a := begin(t)
		for _, c := range [][2]string{{"not_sent", "id 1"}, {"done", "already done"}} {
			note := args{"text": c[0]}
			p.next(status(http.StatusInternalServerError, false))
			call(a, "note.add", note).Has("unknown_fate")
			h.Belay("writes", "settle", unknownWrites(h)[0].ID, c[0])
			call(a, "note.add", note).Has(c[1])
		}
		equal(t, "writes", len(p.Writes()), 3)
	})

	t.Run("a cancelled write is settled without its caller", func(t *testing.T) {
		h, p, a := begin(t)
		ctx, cancel := context.WithCancel(t.Context())
		p.next(func(http.ResponseWriter, *http.Request) bool {
			cancel()
			h.Belay("stop", a.Run)
			return true
		})
		_, _ = a.Session.Call(ctx, tool.Call{Tool: "call", Args: args{"capability": "note.add", "args": milk}})
		testenv.Until(t, "the write is read back", func() bool {
			fates := events[struct{ Fate string }](t, h, a.Run, "write")
			return fates[len(fates)-1].Fate == "done"
		})
		call(h.Agent("--site", p.Host, "--project", "api", "--allow", "note.add pad"), "note.add", milk).Has("already done")
		equal(t, "writes", len(p.Writes()), 1)
	})

	t.Run("a task in an app is a route", func(t *testing.T) {
		h := host.In(t)
		h.Belay("connector", "add", dir+"/editor.yaml", "--yes")
		a := h.Agent("--app", "mousepad")
		call(a, "editor.draft", milk).Has("ok rung=a11y", "milk")
		approved(h, a, "editor.publish", nil).Has("unverified", "sent none of the writes")
		h.Belay("writes", "settle", unknownWrites(h)[0].ID, "not_sent")
		approved(h, a, "editor.lose", nil).Has("pending", "yourself") // it never acted, so its fate is known
	})

	t.Run("two connectors do not share a grant", func(t *testing.T) {
		h, p, a := begin(t)
		h.Belay("connector", "add", dir+"/notes.yaml", "--url", p.URL, "--name", "other", "--yes")
		call(a, "note.add", milk).Has("ambiguous_capability", "other.note.add, pad.note.add")
		call(a, "other.note.add", milk).Pending()
		h.Belay("connector", "remove", "other")
	})
}
