package gate_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestRestartClosesWhatWasOpen(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	access := tool.Access{Allow: []string{"POST a.example/notes"}}
	r := w.begin(access)
	lost := w.passes(r, post("a.example/notes", "lost"))
	must(t, w.passes(r, post("a.example/notes", "answered")).Settle(ctx, event.Done, "200"))
	held := w.asks(r, post("a.example/members", "x"), "external_write")

	w.restart()
	refused(t, w.Approve(ctx, gate.Owner, held.ID, event.Answer{}), "approval_stale")
	grants, _ := w.Grants(ctx)
	if info, _ := w.Info(ctx, r.ID()); info.Status != gate.Ended || len(grants) != 0 {
		t.Errorf("the run is %s, with %v", info.Status, grants)
	}
	if unknown := w.UnknownWrites(); len(unknown) != 1 || unknown[0].ID != lost.ID {
		t.Fatalf("unknown: %+v", unknown)
	}
	r = w.begin(access)
	w.passes(r, post("a.example/notes", "answered"))
	must(t, w.approved(r, post("a.example/notes", "lost"), "unknown_fate", event.Answer{}).Settle(ctx, event.NotSent, "refused"))
	if unknown := w.UnknownWrites(); len(unknown) != 1 || unknown[0].ID != lost.ID {
		t.Fatalf("unknown after a resend that was refused: %+v", unknown)
	}
	again := w.approved(r, post("a.example/notes", "lost"), "unknown_fate", event.Answer{})
	if again.Key != lost.Key || len(w.UnknownWrites()) != 0 {
		t.Errorf("sent again with the key %s, not %s", again.Key, lost.Key)
	}
	must(t, again.Settle(ctx, event.Unknown, "timed out"))
	must(t, w.SettleWrite(ctx, owner, again.ID, event.NotSent, "checked"))
	w.passes(r, post("a.example/notes", "lost"))
}

func TestRepeatedCallIsRefusedWhileTheFirstIsInFlight(t *testing.T) {
	w := newWorld(t)
	r := w.begin(tool.Access{Allow: []string{"issue.create acme/site"}})
	create := gate.Action{Action: policy.Action{Capability: policy.External, Verb: "issue.create", Target: "acme/site"}}
	w.passes(r, create)
	w.denies(r, create, "in_flight")
}

func TestRunsOfOneBatchMaySendTheSameWriteAtOnce(t *testing.T) {
	w := newWorld(t)
	in := func(batch string) *gate.Run {
		return w.start(gate.Spec{Batch: batch, Access: tool.Access{Allow: []string{"POST a.example"}}})
	}
	first, draft := in("rows"), post("a.example/drafts", "")
	lost := w.passes(first, draft)
	w.passes(in("rows"), draft)
	for _, r := range []*gate.Run{first, in("other rows"), in("")} {
		w.denies(r, draft, "in_flight")
	}
	must(t, lost.Settle(t.Context(), event.Unknown, "timed out"))
	w.approved(in("rows"), draft, "unknown_fate", event.Answer{})
}

func TestUnrecordedMeansRefused(t *testing.T) {
	w := newWorld(t)
	r := w.begin(tool.Access{Sites: []string{"a.example"}})
	w.closed = true
	must(t, w.config.Ledger.Close())
	if _, err := r.Authorize(t.Context(), read("https://a.example/", "s1")); err == nil {
		t.Error("an action went ahead unrecorded")
	}
	if r.Mark(t.Context(), policy.Outside, "https://a.example/") == nil {
		t.Error("content went ahead unrecorded")
	}
}

func TestDryRunSendsNothing(t *testing.T) {
	w := newWorld(t)
	w.denies(w.start(gate.Spec{DryRun: true, Access: tool.Access{Allow: []string{"POST a.example"}}}), post("a.example/x", ""), "dry_run")
}

func TestConfinedSurfaceWritesOnlyUnderCover(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{Sites: []string{"runs.example"}, Allow: []string{"POST api.example", "notes.send notes"}}, policy.Outside, policy.Private)
	must(t, r.Confine("plugin:notes", tool.Access{Sites: []string{"api.example"}}))
	from := func(a gate.Action) gate.Action { a.Surface = "plugin:notes"; return a }
	write, wipe := from(post("api.example/send", "x")), from(post("api.example/send", "x"))
	wipe.Risk = tool.R4
	w.passes(r, from(read("https://api.example/", "")))
	w.denies(r, from(read("https://runs.example/", "")), "not_declared")
	w.denies(r, write, "not_declared")

	permit := w.passes(r, gate.Action{Action: policy.Action{Capability: policy.External, Verb: "notes.send", Target: "notes"}})
	release := r.Cover(permit, "plugin:notes", "* api.example/*", "POST runs.example")
	must(t, w.passes(r, write).Settle(ctx, event.NotSent, "refused"))
	must(t, w.passes(r, write).Settle(ctx, event.Unknown, "timed out"))
	w.denies(r, wipe, "not_declared")
	w.denies(r, from(post("runs.example/x", "")), "not_declared")
	release()
	w.denies(r, write, "not_declared")
	if permit.Sent() != 1 || len(w.UnknownWrites()) != 0 {
		t.Errorf("sent %d, with %v unknown", permit.Sent(), w.UnknownWrites())
	}
}

func TestLimits(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	access := tool.Access{Project: "p", Allow: []string{"POST *.example"}}
	r := w.begin(access)
	w.grant(policy.Grant{Capability: policy.Limit, Resource: "a.example", Scope: policy.Run, Run: r.ID(), Constraints: policy.Constraints{Rate: 2, Bytes: 100}},
		policy.Grant{Capability: policy.Limit, Resource: "*", Scope: policy.Project, Project: "p", Constraints: policy.Constraints{Writes: 2, Spend: 10}})
	const a = "https://a.example/"
	must(t, r.Count(ctx, a, 2, 60))
	refused(t, r.Count(ctx, a, 1, 0), "limit_reached")
	must(t, r.Count(ctx, "https://b.example/", 5, 500))
	w.ahead.Add(int64(time.Minute))
	must(t, r.Count(ctx, a, 1, 0))
	refused(t, r.Count(ctx, a, 0, 60), "limit_reached")

	pay := func(amount float64) gate.Action {
		a := post("a.example/pay", "")
		a.Amount = amount
		return a
	}
	must(t, w.approved(r, pay(7), "sensitive", event.Answer{Confirm: "a.example"}).Settle(ctx, event.Done, ""))
	must(t, w.passes(r, post("a.example/x", "")).Settle(ctx, event.NotSent, "")) // given back
	w.restart()
	r = w.begin(access)
	for _, amount := range []float64{4, -4, math.NaN()} {
		w.denies(r, pay(amount), "limit_reached")
	}
	w.passes(r, post("a.example/x", "2"))
	w.denies(r, post("a.example/x", "3"), "limit_reached")
	access.Project = "q"
	w.passes(w.begin(access), post("a.example/x", "3"))
}

func BenchmarkAllowedDecision(b *testing.B) {
	w := newWorld(b)
	r := w.begin(tool.Access{Sites: []string{"a.example", "*"}, Allow: []string{"POST a.example/*"}, Shell: true}, policy.Outside)
	load := gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "load", Target: "https://a.example/app.js"}}
	b.ReportAllocs()
	for b.Loop() {
		must(b, r.Check(b.Context(), load))
		must(b, r.Mark(b.Context(), policy.Outside, load.Target))
	}
}

func TestPausedRunHoldsItsWrites(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{Sites: []string{"a.example"}, Allow: []string{"POST a.example/notes"}})
	fromShell := post("a.example/notes", "x")
	fromShell.Surface = "shell"
	must(t, r.SetControl(ctx, owner, event.TakenOver))
	w.denies(r, fromShell, "person_has_control")
	must(t, r.SetControl(ctx, owner, event.Paused))
	w.denies(r, post("a.example/notes", "x"), "person_has_control")
	w.passes(r, read("https://a.example/", ""))

	call := w.asks(r, post("a.example/members", "x"), "external_write")
	must(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{}))
	must(t, r.SetControl(ctx, owner, event.Agent))
	permit, err := call.result()
	if must(t, err); permit.Approval != call.ID {
		t.Errorf("it went ahead on %q", permit.Approval)
	}
	var kinds []string
	for e, err := range w.config.Ledger.Events(ctx, ledger.Query{Kinds: []string{"control", "write"}}) {
		must(t, err)
		kinds = append(kinds, e.Kind)
	}
	if got := strings.Join(kinds, " "); got != "control control control write" {
		t.Errorf("the ledger has %s", got)
	}
}

func TestRunWithAnUnansweredWriteIsNotComplete(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for fate, status := range map[event.Fate]string{event.Done: gate.Complete, event.Unknown: gate.Ended} {
		r := w.begin(tool.Access{Allow: []string{"POST a.example"}})
		must(t, w.passes(r, post("a.example/notes", status)).Settle(ctx, fate, ""))
		if must(t, r.End(ctx, "agent", gate.Complete)); r.Info().Status != status {
			t.Errorf("with a write that is %s, the run is %s", fate, r.Info().Status)
		}
	}
}

func TestWriteThatCannotBeRecordedIsNotLeftInFlight(t *testing.T) {
	w := newWorld(t)
	w.config.Redact = func(text string) string {
		if text == "the ledger fails now" { // a summary is redacted after the decision, for the intent
			w.closed = w.config.Ledger.Close() == nil
		}
		return text
	}
	w.restart()
	r, a := w.begin(tool.Access{Allow: []string{"POST a.example"}}), post("a.example/notes", "x")
	a.Summary, a.Digest = "the ledger fails now", "d"
	if _, err := r.Authorize(t.Context(), a); err == nil || !w.closed {
		t.Fatalf("got %v", err)
	}
	if left, ok := r.Unsettled("d"); ok {
		t.Errorf("left behind: %+v", left)
	}
}

func TestMaskCards(t *testing.T) {
	for text, want := range map[string]string{
		"pay 3782 822463 10005 now":           "pay [card ending 0005] now",
		"4111 1111 1111 1111 737":             "[card ending 1111]",
		"?n=5555%205555%205555%204444&cvc=12": "?n=[card ending 4444]&cvc=12",
		`{"security_code": "737"}`:            `{"security_code": "[redacted]"}`,
		"4111111111111112 at 1798540000123":   "4111111111111112 at 1798540000123",
	} {
		if got := gate.MaskCards(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}
