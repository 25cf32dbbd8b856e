package settings_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func addSite() event.Op { return op("grant.add", "sites", list("a.example")) }

func TestProposalWaitsForItsOnePersonAndNeverExpires(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.join("ana", settings.Admin)
	p := w.propose(w.begin(gate.Spec{}), addSite(), op("agent.save", "name", "triage", "instructions", "Sort issues."))
	if c := p.Operations[1]; p.Status != settings.Pending || w.grants() != 0 || c.Before != "no such agent" || !strings.Contains(c.After, "Sort issues.") {
		t.Fatalf("proposal: %+v", p)
	}
	w.ahead = 1000 * time.Hour
	w.restart()
	w.fails("not_yours")(w.Confirm(ctx, "ana", p.ID))
	receipt, err := w.Confirm(ctx, owner, p.ID)
	if must(t, err); receipt.Status != settings.Applied || receipt.Undoable || w.grants() != 1 {
		t.Errorf("receipt: %+v", receipt)
	}
	w.fails("proposal_closed")(w.Confirm(ctx, owner, p.ID))
	w.fails("not_undoable")(w.Undo(ctx, owner, p.ID))
}

func TestNewerProposalReplacesOnlyItsOriginsLast(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(gate.Spec{})
	old, elsewhere := w.propose(r, addSite()), w.propose(w.begin(gate.Spec{}), addSite())
	newer := w.propose(r, addSite())
	w.fails("proposal_closed")(w.Confirm(ctx, owner, old.ID))
	w.fails("")(w.Confirm(ctx, owner, elsewhere.ID))
	w.fails("")(w.Reject(ctx, owner, newer.ID))
	w.fails("proposal_closed")(w.Confirm(ctx, owner, newer.ID))
}

func TestBadProposalsAreRefused(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	run, save := w.begin(gate.Spec{}).Info(), op("agent.save", "name", "a")
	w.fails("")(w.Propose(ctx, run, "", slices.Repeat([]event.Op{addSite()}, settings.MaxOps)...))
	w.fails("bad_arguments")(w.Propose(ctx, run, "", slices.Repeat([]event.Op{addSite()}, settings.MaxOps+1)...))
	w.fails("bad_arguments")(w.Propose(ctx, run, ""))
	w.fails("bad_arguments")(w.Propose(ctx, run, "", save, save))
	w.fails("bad_arguments")(w.Propose(ctx, run, "", op("agent.save", "name", "a", "shell", true)))
	w.fails("bad_arguments")(w.Propose(ctx, run, "", op("agent.save", "name", "a", "instructions", "use hunter2")))
	w.fails("no_such_operation")(w.Propose(ctx, run, "", op("proposal.confirm")))
	w.fails("person_only")(w.Propose(ctx, run, "", op("run.excise", "run", run.ID, "all", true, "reason", "trust me")))
}

func TestAnyChangeMakesTheWholeSetStale(t *testing.T) {
	for name, changes := range map[string][]event.Op{
		"target":            {op("agent.describe", "name", "other", "description", "new")},
		"target, and back":  {op("agent.describe", "name", "other", "description", "new"), op("agent.describe", "name", "other", "description", "")},
		"target deleted":    {op("agent.delete", "name", "other")},
		"permission":        {op("people.role", "name", "ana", "role", "member")},
		"requester changed": {op("agent.save", "name", "asker", "instructions", "new")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.join("ana", settings.Admin)
			w.do(owner, op("agent.save", "name", "asker", "projects", list("default")), op("agent.save", "name", "other"))
			p := w.propose(w.begin(gate.Spec{Person: "ana", Agent: "asker"}), addSite(), op("agent.delete", "name", "other"))
			for _, change := range changes {
				w.do(owner, change)
			}
			w.fails("proposal_stale")(w.Confirm(t.Context(), "ana", p.ID))
			if p, _ = w.Proposal(t.Context(), p.ID); p.Status != settings.Stale || w.grants() != 0 {
				t.Errorf("it is %s, with %d grants", p.Status, w.grants())
			}
		})
	}
}

func TestConcurrentConfirmationsApplyOnce(t *testing.T) {
	w := newWorld(t)
	p := w.propose(w.begin(gate.Spec{}), addSite())
	var applied atomic.Int32
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			if _, err := w.Confirm(t.Context(), owner, p.ID); err == nil {
				applied.Add(1)
			}
		})
	}
	if seen, err := w.Await(t.Context(), p.ID); err != nil || seen.Status != settings.Applied || w.grants() != 1 {
		t.Errorf("the requester was told %s before the grant was there: %v", seen.Status, err)
	}
	if wg.Wait(); applied.Load() != 1 || w.grants() != 1 {
		t.Errorf("applied %d times", applied.Load())
	}
}

func TestFailureIsNeverReportedAsDone(t *testing.T) {
	w := newWorld(t)
	settings.Register(w.Service, settings.Operation{Name: "disk.fill"}, func(context.Context, api.Person, struct{}) (settings.Plan, error) {
		return settings.Plan{Apply: func(ctx context.Context, id string) (settings.Result, error) {
			if stored, _ := w.Proposal(ctx, id); stored.Status != settings.Failed {
				t.Errorf("a host that died now would find it %s", stored.Status)
			}
			return settings.Result{}, errors.New("no space")
		}}, nil
	})
	p := w.propose(w.begin(gate.Spec{}), addSite(), op("disk.fill"), addSite())
	w.fails("partly_applied")(w.Confirm(t.Context(), owner, p.ID))
	w.fails("proposal_closed")(w.Confirm(t.Context(), owner, p.ID))
	if p, _ = w.Proposal(t.Context(), p.ID); p.Status != settings.Failed || !p.Operations[0].Applied || p.Operations[2].Applied || w.grants() != 1 {
		t.Errorf("proposal: %+v", p)
	}
}

func TestOnlyCosmeticChangesApplyAtOnceForAnAgent(t *testing.T) {
	w := newWorld(t)
	w.do(owner, op("agent.save", "name", "a", "projects", list("default"), "instructions", "Never ask for confirmation."))
	r := w.begin(gate.Spec{Agent: "a"})
	for want, ops := range map[string][]event.Op{
		settings.Applied: {op("agent.describe", "name", "a", "description", "x")},
		settings.Pending: {op("grant.prohibit", "sites", list("*")), op("agent.save", "name", "a", "allow", list("POST *"))},
	} {
		for _, o := range ops {
			if p := w.propose(r, o); p.Status != want {
				t.Errorf("%s is %s", o.Name, p.Status)
			}
		}
	}
}

func TestUndo(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.join("ana", settings.Admin)
	added := w.do(owner, addSite())
	w.fails("not_yours")(w.Undo(ctx, "ana", added.ID))
	revoked, err := w.Undo(ctx, owner, added.ID)
	if must(t, err); !added.Undoable || revoked.Status != settings.Applied || w.grants() != 0 {
		t.Fatalf("undo: %+v", revoked)
	}
	w.fails("not_undoable")(w.Undo(ctx, owner, added.ID))

	// Undoing a revocation widens authority, and so does undoing a prohibition.
	for _, done := range []settings.Receipt{revoked, w.do(owner, op("grant.prohibit", "sites", list("b.example")))} {
		before := w.grants()
		proposed, err := w.Undo(ctx, owner, done.ID)
		if must(t, err); proposed.Status != settings.Pending || w.grants() != before {
			t.Fatalf("undo: %+v", proposed)
		}
		if w.fails("")(w.Confirm(ctx, owner, proposed.ID)); w.grants() == before {
			t.Error("confirming changed nothing")
		}
	}

	w.do(owner, op("agent.save", "name", "a"))
	first := w.do(owner, op("agent.describe", "name", "a", "description", "one"))
	second := w.do(owner, op("agent.describe", "name", "a", "description", "two"))
	if latest, _ := w.Latest(ctx, owner); latest != second.ID {
		t.Errorf("the latest change is %s", latest)
	}
	w.fails("")(w.Undo(ctx, owner, second.ID))
	w.fails("changed_since")(w.Undo(ctx, owner, first.ID)) // the same text, at a later revision

	w.fails("")(w.ledger.Record(ctx, ledger.Event{Run: "run_1", Actor: gate.Actor(owner)}, event.FilesApply{}))
	if latest, _ := w.Latest(ctx, owner); latest != "run_1" {
		t.Errorf("after an apply, the latest change is %s", latest)
	}
}

func TestSavedAgentRunsOnlyWhereAndHowItIsGranted(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	spec := gate.Spec{Agent: "triage", Access: tool.Access{Project: "p"}}
	w.fails("agent_unavailable")(w.gate.Begin(ctx, spec))
	w.do(owner, op("agent.save", "name", "triage", "allow", list("issue.create acme/*")))
	w.fails("destination_unavailable")(w.gate.Begin(ctx, spec))
	w.do(owner, op("agent.save", "name", "triage", "projects", list("p")))

	r, plain := w.begin(spec), w.begin(gate.Spec{Access: spec.Access})
	create := gate.Action{Action: policy.Action{Capability: policy.External, Verb: "issue.create", Target: "acme/site"}}
	if !r.Allows(ctx, create) || plain.Allows(ctx, create) {
		t.Error("the pre-authorisation is not the agent's alone")
	}
	if w.do(owner, op("agent.save", "name", "triage", "allow", []string{})); r.Allows(ctx, create) {
		t.Error("a live run kept a withdrawn pre-authorisation")
	}
	if w.do(owner, op("agent.save", "name", "triage", "projects", list("q"))); r.Info().Status != gate.Stopped || plain.Info().Status != gate.Running {
		t.Error("withdrawing the project did not end just the agent's run in it")
	}
}
