package gate_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func TestNoFrameIsRecordedInATakeoverOrAfterTheEnd(t *testing.T) {
	ctx, w := t.Context(), newWorld(t)
	r := w.begin(tool.Access{})
	picture, err := w.config.Ledger.Put(ctx, "image/jpeg", []byte("taken just before"))
	must(t, err)
	frame := func(when string, want bool) {
		t.Helper()
		recorded, err := r.Frame(ctx, picture)
		if must(t, err); recorded != want {
			t.Errorf("%s: recorded is %v", when, recorded)
		}
	}
	for _, control := range []event.Control{event.Paused, event.TakenOver, event.Agent} {
		must(t, r.SetControl(ctx, owner, control))
		frame(string(control), control != event.TakenOver)
	}
	must(t, r.End(ctx, owner, gate.Stopped))
	frame("after the end", false)

	var kinds []string
	for e, err := range w.config.Ledger.Events(ctx, ledger.Query{Kinds: []string{"frame", "control", "run.end"}}) {
		must(t, err)
		kinds = append(kinds, e.Kind)
	}
	if got, want := strings.Join(kinds, " "), "control frame control control frame run.end"; got != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}
