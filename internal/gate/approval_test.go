package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestApprovalIsSingleUseAndBoundToItsPerson(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{})
	call := w.asks(r, post("a.example/notes", "pw hunter2"), "external_write")
	if call.Risk != tool.R3 || call.RequestedScope != policy.Once || len(call.Consequences) == 0 || call.Fields[0].Value != "pw [secret]" {
		t.Errorf("card: %+v", call.Approval)
	}
	refused(t, w.Approve(ctx, "mallory", call.ID, event.Answer{}), "not_yours")
	refused(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{Scope: "forever"}), "bad_scope")
	must(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{}))
	permit, err := call.result()
	must(t, err)
	must(t, permit.Settle(ctx, event.Done, "200"))
	refused(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{}), "approval_closed")
	w.asks(r, post("a.example/notes", "pw hunter2"), "external_write")
}

func TestEveryWayOfNotApproving(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for name, c := range map[string]struct {
		end    func(*gate.Run, *asking) error
		reason string
	}{
		"deny":          {func(_ *gate.Run, a *asking) error { return w.Deny(ctx, gate.Owner, a.ID, false) }, "denied_by_person"},
		"deny and stop": {func(_ *gate.Run, a *asking) error { return w.Deny(ctx, gate.Owner, a.ID, true) }, "denied_by_person"},
		"sender gone":   {func(_ *gate.Run, a *asking) error { a.giveUp(); return nil }, "approval_stale"},
		"run ends":      {func(r *gate.Run, _ *asking) error { return r.End(ctx, owner, gate.Stopped) }, "approval_stale"},
		"expiry":        {func(*gate.Run, *asking) error { w.ahead.Add(int64(gate.DefaultExpiry)); return nil }, "approval_expired"},
		"prohibition": {func(r *gate.Run, a *asking) error {
			w.grant(policy.Grant{Capability: policy.Site, Resource: "a.example", Deny: true, Scope: policy.Run, Run: r.ID()})
			<-a.done
			return nil
		}, "prohibited"},
	} {
		r := w.begin(tool.Access{})
		call := w.asks(r, post("a.example/notes", name), "external_write")
		must(t, c.end(r, call))
		if w.Approve(ctx, gate.Owner, call.ID, event.Answer{}) == nil {
			t.Errorf("%s: it could still be approved", name)
		}
		refused(t, call.refusal(), c.reason)
		if stopped := r.Info().Status == gate.Stopped; stopped != (name == "deny and stop" || name == "run ends") {
			t.Errorf("%s: the run is %s", name, r.Info().Status)
		}
	}
}

func TestHighRiskNeedsTypedConfirmationEveryTime(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{Allow: []string{"POST a.example/*"}})
	pay, wipe := post("a.example/pay", "5"), post("a.example/wipe", "all")
	pay.Risk, wipe.Risk = tool.R4, tool.R5
	call := w.asks(r, pay, "sensitive")
	refused(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{Confirm: "yes"}), "confirmation_needed")
	refused(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{Confirm: call.Confirm, Scope: policy.Run}), "bad_scope")
	refused(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{Confirm: call.Confirm, Scope: policy.Once, Reads: true}), "not_a_read")
	must(t, w.Approve(ctx, gate.Owner, call.ID, event.Answer{Confirm: "a.example"}))
	must(t, call.refusal())
	w.denies(r, wipe, "destructive")
	w.grant(policy.Grant{Capability: policy.Destructive, Scope: policy.Run, Run: r.ID()})
	w.approved(r, wipe, "destructive", event.Answer{Confirm: "a.example"})
}

func TestRememberedApprovalKeepsToItsScopePersonAndShape(t *testing.T) {
	for scope, reach := range map[policy.Scope]int{policy.Once: 0, policy.Step: 1, policy.Run: 2, policy.Project: 3, policy.Global: 4} {
		w, ctx := newWorld(t), t.Context()
		r, again := w.begin(tool.Access{Project: "p", Sites: []string{"a.example"}}), post("a.example/notes", "again")
		w.passes(r, read("https://a.example/", "s1"))
		w.approved(r, post("a.example/notes", "first"), "external_write", event.Answer{Scope: scope})
		got := []bool{r.Allows(ctx, again)}
		w.passes(r, read("https://a.example/", "s2"))
		got = append(got, r.Allows(ctx, again), w.begin(tool.Access{Project: "p"}).Allows(ctx, again), w.begin(tool.Access{Project: "q"}).Allows(ctx, again))
		for i, allowed := range got {
			if allowed != (i < reach) {
				t.Errorf("%s: in the step, run, project and elsewhere: %v", scope, got)
			}
		}
		if r.Allows(ctx, post("a.example/members", "x")) || w.start(gate.Spec{Person: "ana", Access: tool.Access{Project: "p"}}).Allows(ctx, again) {
			t.Errorf("%s covers another shape or person", scope)
		}
		_, err := w.Revoke(ctx, owner, func(g policy.Grant) bool { return g.Approval != "" })
		if must(t, err); r.Allows(ctx, again) {
			t.Errorf("%s outlived its revocation", scope)
		}
	}
}

func TestRememberedTargetIsNoPattern(t *testing.T) {
	w := newWorld(t)
	r := w.begin(tool.Access{})
	create := gate.Action{Action: policy.Action{Capability: policy.External, Verb: "issue.create", Target: "acme/*"}}
	w.approved(r, create, "external_write", event.Answer{Scope: policy.Run})
	create.Target = "acme/site"
	w.asks(r, create, "external_write")
}

func TestThisOnlyReadsSurvivesTheTrifectaAndLeavesNoIntent(t *testing.T) {
	w := newWorld(t)
	access := tool.Access{Sites: []string{"a.example"}}
	search, seen := post("a.example/search", "x"), policy.Pattern{Method: "POST", Path: "/search"}
	search.Reads = &gate.Pin{Tick: func([]string) policy.Pattern { return seen }}
	w.approved(w.begin(access), search, "external_write", event.Answer{Reads: true})
	search.Digest = "another search"
	w.asks(w.begin(access), search, "external_write") // nothing says that it fits
	search.OwnRisk, search.Fits = tool.R3, func(answers []policy.Grant) string { return answers[0].ID }
	if permit := w.passes(w.begin(access, policy.Outside, policy.Private), search); !permit.Reads || permit.ID != "" {
		t.Errorf("permit: %+v", permit)
	}
}

func TestRepeatsShareACard(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{})
	first := w.asks(r, post("a.example/save", "1"), "external_write")
	twin, other := w.asks(r, post("a.example/save", "1"), "external_write"), w.asks(r, post("a.example/save", "2"), "external_write")
	if cards, _ := w.Approvals(ctx); len(cards) != 1 || cards[0].Repeats != 2 || twin.ID != first.ID {
		t.Fatalf("cards: %+v", cards)
	}
	must(t, w.Approve(ctx, gate.Owner, first.ID, event.Answer{}))
	must(t, first.refusal())
	refused(t, twin.refusal(), "duplicate_request")
	next := <-w.opened // what was not shown gets its own card
	third := w.asks(r, post("a.example/save", "3"), "external_write")
	must(t, w.Approve(ctx, gate.Owner, next.ID, event.Answer{Scope: policy.Run}))
	must(t, other.refusal())
	must(t, third.refusal())
	if next.Fields[0].Value != "2" || r.Info().Prompts != 2 {
		t.Errorf("%d prompts, the second for %v", r.Info().Prompts, next.Fields)
	}
}

func TestOnceGrantIsUsedUpAndGrantsExpire(t *testing.T) {
	w := newWorld(t)
	r := w.begin(tool.Access{})
	w.grant(policy.Grant{Capability: policy.External, Resource: "a.example", Actions: []string{"POST"}, Scope: policy.Once, Run: r.ID()},
		policy.Grant{Capability: policy.Site, Resource: "a.example", Scope: policy.Global, Expires: time.Now().Add(time.Hour)})
	w.passes(r, post("a.example/x", "1"))
	w.asks(r, post("a.example/x", "2"), "external_write")
	w.grant(policy.Grant{Capability: policy.Site, Resource: "b.example", Scope: policy.Once, Run: r.ID()})
	w.passes(r, read("https://b.example/", "s1"))
	w.passes(r, read("https://b.example/", "")) // the proxy's decision is part of the same use
	w.asks(r, read("https://b.example/", "s2"), "not_granted")
	w.passes(r, read("https://a.example/", "s3"))
	w.ahead.Add(int64(time.Hour))
	w.asks(r, read("https://a.example/", "s4"), "not_granted")
}

func TestControl(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{Sites: []string{"a.example"}})
	look := gate.Action{Action: policy.Action{Capability: policy.Observe}}
	must(t, r.SetControl(ctx, owner, event.Paused))
	w.passes(r, look)
	w.denies(r, read("https://a.example/", "s1"), "run_paused")
	must(t, r.SetControl(ctx, owner, event.Agent))

	for _, take := range []func(id string) error{
		func(id string) error { return w.Approve(ctx, gate.Owner, id, event.Answer{}) },
		func(string) error { return r.SetControl(ctx, owner, event.TakenOver) },
	} {
		call := w.asks(r, gate.Action{Action: policy.Action{Capability: policy.Takeover}}, "takeover")
		must(t, take(call.ID))
		w.denies(r, look, "person_has_control")
		select {
		case <-call.done:
			t.Fatal("the step went on during the takeover")
		default:
		}
		must(t, r.SetControl(ctx, owner, event.Agent))
		must(t, call.refusal())
	}
}

func TestCardSaysWhatItCut(t *testing.T) {
	w := newWorld(t)
	call := w.asks(w.begin(tool.Access{}), post("a.example/x", strings.Repeat("é", 50_000)), "external_write")
	if !strings.Contains(strings.Join(call.Consequences, " "), "100000 bytes") || len(call.Fields[0].Value) > 17<<10 {
		t.Errorf("consequences: %v", call.Consequences)
	}
}
