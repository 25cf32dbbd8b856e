package bench

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// clickEvents returns what the ledger holds of one real click.
func clickEvents(h *testenv.Host, site *testenv.Site) (events []ledger.Event) {
	a := h.Agent("--site", site.Host)
	a.Do("open", "target", site.URL+"/small").Worked()
	a.Do("click", "target", `button "Count"`).Worked()
	var all []ledger.Event
	h.JSON(&all, "ledger", "show", a.Run)
	step := ""
	for _, e := range all {
		if e.Kind == "call" && strings.Contains(string(e.Data), `"click"`) {
			step = e.Step
		}
	}
	for _, e := range all {
		if e.Step == step {
			events = append(events, ledger.Event{Run: e.Run, Step: e.Step, Actor: e.Actor, Kind: e.Kind, Data: e.Data})
		}
	}
	return events
}

// gateAndLedger makes a click's decisions and appends its other events, with no
// browser, and reports the time that each round of that takes.
func gateAndLedger(b *testing.B, events []ledger.Event, report func(ms float64)) {
	redactor := vault.NewRedactor()
	redactor.Add("a stored secret")
	book, err := ledger.Open(b.TempDir(), redactor)
	check(err)
	defer book.Close()
	state, err := store.Open(filepath.Join(b.TempDir(), "state.db"))
	check(err)
	defer state.Close()
	g, err := gate.New(b.Context(), gate.Config{Store: state, Ledger: book})
	check(err)
	r, err := g.Begin(b.Context(), gate.Spec{Access: tool.Access{Sites: []string{"site.test"}}})
	check(err)
	input := gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "input", Target: "https://site.test/", Risk: tool.R1}}
	for range 200 {
		started := time.Now()
		for _, e := range events {
			if e.Kind == "decision" {
				_, err = r.Authorize(b.Context(), input)
			} else {
				_, err = book.Append(b.Context(), e, e.Data)
			}
			check(err)
		}
		report(since(started))
	}
}
