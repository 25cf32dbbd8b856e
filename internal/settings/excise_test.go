package settings_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func (w *world) tainted(door string) *gate.Run {
	r := w.begin(gate.Spec{Door: door, Client: door, Access: tool.Access{Sites: list("*")}})
	for _, source := range list("https://a.example/", "https://b.example/") {
		must(w.t, r.Mark(w.t.Context(), policy.Outside, source))
	}
	must(w.t, r.Mark(w.t.Context(), policy.Private, "/docs/a.txt"))
	return r
}

func TestExcisionRestoresWhatOutsideContentWithdrew(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.tainted("model")
	causes := r.Info().Causes
	elsewhere := gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: "https://c.example/"}}
	var forgotten []string
	failure := errors.New("the browser would not close")
	w.OnExcise(func(_ context.Context, e event.Excision) error {
		if r.Control() != event.Paused || len(r.Info().Marks) != 2 || e.Since.IsZero() {
			t.Errorf("asked to forget %+v in %+v", e, r.Info())
		}
		forgotten = e.Sources
		return failure
	})
	all := op("run.excise", "run", r.ID(), "all", true, "reason", "I read it")
	w.fails("bad_arguments")(w.Do(ctx, owner, op("run.excise", "run", r.ID(), "all", true, "reason", " ")))
	w.fails("no_such_event")(w.Do(ctx, owner, op("run.excise", "run", r.ID(), "events", []int64{causes[2].Event}, "reason", "private")))
	if _, err := w.Do(ctx, owner, all); !errors.Is(err, failure) || r.Allows(ctx, elsewhere) {
		t.Fatalf("marks were cleared though the content was not: %v", err)
	}
	failure = nil
	if w.do(owner, op("run.excise", "run", r.ID(), "events", []int64{causes[0].Event}, "reason", "one")); r.Allows(ctx, elsewhere) {
		t.Fatal("one of two sources cleared the mark")
	}
	excision := w.do(owner, all).Values[0].(event.Excision)
	if info := r.Info(); !r.Allows(ctx, elsewhere) || !slices.Equal(info.Marks, []policy.Mark{policy.Private}) || info.Control != event.Agent || forgotten[0] != "https://b.example/" {
		t.Errorf("after excision: %+v", info)
	}
	w.fails("")(r.Authorize(ctx, elsewhere)) // the journal must replay across the excision

	statement, _ := json.Marshal(excision.Statement)
	must(t, ledger.CheckSignature(w.ledger.PublicKey(), statement, excision.Signature))
	var kinds []string
	for e, err := range w.ledger.Events(ctx, ledger.Query{Run: r.ID(), Kinds: list("mark", "excision")}) {
		must(t, err)
		kinds = append(kinds, e.Kind)
	}
	if got := strings.Join(kinds, " "); got != "mark mark mark excision excision" || excision.Actor != "person:owner" || excision.Reason != "I read it" {
		t.Errorf("the ledger has %s; the record is %+v", got, excision)
	}
}

func TestExcisionLeavesATaskItsMarks(t *testing.T) {
	w := newWorld(t)
	r := w.tainted("task")
	receipt := w.do(owner, op("run.excise", "run", r.ID(), "all", true, "reason", "I read it"))
	if !strings.Contains(receipt.Notes[0], "kept values") || len(r.Info().Marks) != 2 {
		t.Errorf("%v, and the run has %v", receipt.Notes, r.Info().Marks)
	}
}

func TestExcisionForAnOutsideClientWaitsForANewConnection(t *testing.T) {
	w := newWorld(t)
	r := w.tainted("mcp")
	receipt := w.do(owner, op("run.excise", "run", r.ID(), "all", true, "reason", "I read it"))
	if !strings.Contains(receipt.Notes[0], "new connection") || len(r.Info().Marks) != 2 {
		t.Errorf("%v, and the run has %v", receipt.Notes, r.Info().Marks)
	}
	if marks := w.begin(gate.Spec{Client: "mcp"}).Info().Marks; slices.Contains(marks, policy.Outside) {
		t.Errorf("the new connection has %v", marks)
	}
	must(t, r.Mark(t.Context(), policy.Outside, "https://a.example/")) // read again on the old connection
	if marks := w.begin(gate.Spec{Client: "mcp"}).Info().Marks; !slices.Contains(marks, policy.Outside) {
		t.Errorf("content read after the excision was forgotten too: %v", marks)
	}
}
