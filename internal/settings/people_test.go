package settings_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func (w *world) redeem(code string) (any, error) {
	who, _, err := w.Redeem(w.t.Context(), code)
	return who, err
}

func TestInvitationWorksOnceAndIsStoredNowhere(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	code, late, withdrawn := w.invite(owner, "ana", settings.Admin), w.invite(owner, "bo", settings.Member), w.invite(owner, "cy", settings.Member)
	_, credential, err := w.Redeem(ctx, " "+strings.ToLower(code)+"\n")
	must(t, err)
	if who, err := w.Authenticate(ctx, credential); err != nil || who.Name != "ana" || !who.Admin {
		t.Errorf("got %+v, %v", who, err)
	}
	w.fails("bad_invitation")(w.redeem(code))
	w.fails("not_a_member")(w.Authenticate(ctx, code))
	w.fails("not_a_member")(w.Authenticate(ctx, ""))
	w.fails("name_taken")(w.Do(ctx, owner, op("people.invite", "name", "ANA")))
	w.do(owner, op("people.remove", "name", "cy"))
	w.fails("bad_invitation")(w.redeem(withdrawn))
	orphan := w.invite("ana", "di", settings.Admin)
	w.do(owner, op("people.role", "name", "ana", "role", "member"))
	w.fails("bad_invitation")(w.redeem(orphan))
	w.ahead = 24 * time.Hour
	w.fails("bad_invitation")(w.redeem(late))
	for e, err := range w.ledger.Events(ctx, ledger.Query{}) {
		if must(t, err); strings.Contains(string(e.Data), code) || strings.Contains(string(e.Data), credential) {
			t.Errorf("event %d holds a code or credential", e.Seq)
		}
	}
}

func TestPeopleChangesNameThePersonAndAreNeverRemembered(t *testing.T) {
	w := newWorld(t)
	w.join("ana", settings.Admin)
	r := w.begin(gate.Spec{})
	for _, o := range []event.Op{
		op("people.invite", "name", "bo"), op("people.invite", "name", "bo"), op("people.role", "name", "ana", "role", "member"), op("people.remove", "name", "ana"),
	} {
		p := w.propose(r, o)
		if p.Status != settings.Pending || !strings.Contains(p.Operations[0].Summary, o.Args["name"].(string)) {
			t.Errorf("%s: %+v", o.Name, p)
		}
		w.fails("")(w.Confirm(t.Context(), owner, p.ID))
	}
}

func TestTheLastAdminAndOwnAccessStay(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	demote := func(name string) event.Op { return op("people.role", "name", name, "role", "member") }
	// An admin that the ledger never heard of does not count.
	must(t, store.NewTable[event.Member](w.store, "people").Put(ctx, "ghost", event.Member{Name: "ghost", Role: settings.Admin}))
	w.fails("last_admin")(w.Do(ctx, owner, demote(owner)))
	w.join("ana", settings.Admin)
	w.fails("own_access")(w.Do(ctx, "ana", op("people.remove", "name", "ana")))
	w.fails("hosts_owner")(w.Do(ctx, "ana", op("people.remove", "name", owner)))
	w.fails("partly_applied")(w.Do(ctx, owner, demote("ana"), demote(owner)))
	if who, _ := w.Person(ctx, owner); !who.Admin {
		t.Error("one set of operations took both admins")
	}
}

func TestTwoAdminsDemotingEachOtherLeaveOne(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.join("ana", settings.Admin)
	for range 10 {
		var wg sync.WaitGroup
		for actor, other := range map[string]string{owner: "ana", "ana": owner} {
			wg.Go(func() { _, _ = w.Do(ctx, actor, op("people.role", "name", other, "role", "member")) })
		}
		wg.Wait()
		left, _ := w.Person(ctx, owner)
		other, _ := w.Person(ctx, "ana")
		if left.Admin == other.Admin {
			t.Fatalf("got %+v and %+v", left, other)
		}
		if other.Admin {
			left, other = other, left
		}
		w.do(left.Name, op("people.role", "name", other.Name, "role", "admin"))
	}
}

func TestRemovalEndsAccessAndRunsButKeepsRecords(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	credential := w.join("bo", settings.Member)
	r := w.begin(gate.Spec{Person: "bo"})
	w.do("bo", addSite())
	p := w.propose(r, addSite())
	w.do(owner, op("people.remove", "name", "bo"))
	w.fails("not_a_member")(w.Authenticate(ctx, credential))
	w.fails("creator_ineligible")(w.gate.Begin(ctx, gate.Spec{Person: "bo"}))
	w.fails("proposal_stale")(w.Confirm(ctx, "bo", p.ID))
	if info, err := w.gate.Info(ctx, r.ID()); err != nil || info.Status != gate.Stopped || info.Person != "bo" || w.grants() != 0 {
		t.Errorf("their run: %+v, %v", info, err)
	}
}

func TestMemberReachesNothingOfTheOwners(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.join("bo", settings.Member)
	dir, owners := t.TempDir(), w.begin(gate.Spec{})
	limit := w.do(owner, op("grant.limit", "writes", 1, "person", "bo")).Values[0].([]policy.Grant)[0]
	w.fails("creator_ineligible")(w.gate.Begin(ctx, gate.Spec{Person: "bo", Access: tool.Access{Read: list(dir)}}))
	w.fails("no_such_run")(w.Do(ctx, "bo", op("grant.add", "run", owners.ID(), "shell", true)))
	for _, o := range []event.Op{
		op("grant.add", "read", list(dir)), op("grant.add", "secrets", list("bank")), op("grant.add", "shell", true, "person", owner),
		op("grant.revoke", "ids", list(limit.ID)), op("people.invite", "name", "cy"), op("agent.save", "name", "a"),
		op("run.excise", "run", owners.ID(), "all", true, "reason", "x"),
	} {
		w.fails("role_too_low")(w.Do(ctx, "bo", o))
	}
	w.do(owner, op("grant.add", "read", list(dir), "person", "bo"))
	if folders, _ := w.begin(gate.Spec{Person: "bo"}).Grants(ctx, policy.Folder); len(folders) != 1 {
		t.Errorf("an admin's grant gave %v", folders)
	}
}
