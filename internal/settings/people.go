package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// The roles. A removed person keeps their row, so that their records keep a name.
const (
	Admin   = "admin"
	Member  = "member"
	Removed = "removed"
)

type member struct {
	event.Member
	Credential string `json:"credential,omitempty"` // its hash
}

// PersonArgs are the arguments of people.invite and people.role.
type PersonArgs struct {
	Name    string `json:"name"`
	Role    string `json:"role,omitempty"`
	Expires string `json:"expires,omitempty"` // of an invitation; default 24h
}

func (s *Service) registerPeople() {
	Register(s, Operation{Name: "people.invite", Summary: "Invite a person", Args: "name, role (admin or member), expires"}, s.planInvite)
	Register(s, Operation{Name: "people.role", Summary: "Give or take the admin role", Args: "name, role"},
		func(ctx context.Context, who api.Person, args PersonArgs) (Plan, error) {
			if err := checkRole(args.Role); err != nil {
				return Plan{}, err
			}
			return s.planRole(ctx, who, args.Name, args.Role)
		})
	Register(s, Operation{Name: "people.remove", Summary: "End a person's access and runs, or withdraw their invitation", Args: "name"},
		func(ctx context.Context, who api.Person, args Named) (Plan, error) {
			if _, err := s.Person(ctx, args.Name); tool.Reason(err) != "" {
				return s.planWithdraw(ctx, args.Name)
			}
			return s.planRole(ctx, who, args.Name, Removed)
		})
}

func checkRole(role string) error {
	if role != Admin && role != Member {
		return tool.Fail("bad_role", "%q is no role. Use admin or member.", role)
	}
	return nil
}

func (s *Service) seedOwner(ctx context.Context) error {
	if _, ok, err := s.members.Get(ctx, gate.Owner); ok || err != nil {
		return err
	}
	return s.saveMember(ctx, "host", member{Member: event.Member{Name: gate.Owner, Role: Admin, Since: s.config.Now()}})
}

// Person looks a member up. Call it at every request: it is never cached.
func (s *Service) Person(ctx context.Context, name string) (api.Person, error) {
	m, ok, err := s.members.Get(ctx, name)
	if err != nil {
		return api.Person{}, err
	}
	if !ok || m.Role == Removed {
		return api.Person{}, errNoPerson(name)
	}
	return api.Person{Name: m.Name, Admin: m.Role == Admin}, nil
}

// Joined returns when the present holder of a name got their access.
func (s *Service) Joined(ctx context.Context, name string) (time.Time, error) {
	m, _, err := s.members.Get(ctx, name)
	if m.Role == Removed {
		err = errNoPerson(name)
	}
	return m.Since, err
}

func errNoPerson(name string) error {
	return tool.Fail("no_such_person", "Nobody called %q has access. `belay people` lists who has.", name)
}

// People returns everyone who has or had access, and the open invitations.
func (s *Service) People(ctx context.Context) ([]event.Member, error) {
	members, err := s.members.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var people []event.Member
	for _, m := range members {
		people = append(people, m.Member)
	}
	invitations, err := s.invitations.List(ctx, "")
	for _, i := range invitations {
		if s.config.Now().Before(i.Expires) {
			people = append(people, i.Member)
		}
	}
	return people, err
}

func (s *Service) saveMember(ctx context.Context, actor string, m member) error {
	if _, err := s.config.Ledger.Record(ctx, ledger.Event{Actor: actor}, m.Member); err != nil {
		return err
	}
	return s.members.Put(ctx, m.Name, m)
}

// keepAnAdmin refuses to take the role from the last admin. Admins are counted
// from the ledger, which cannot be edited unnoticed, and must still be stored too.
func (s *Service) keepAnAdmin(ctx context.Context, losing string) error {
	roles := map[string]string{}
	for e, err := range ledger.Select[event.Member](ctx, s.config.Ledger, ledger.Query{}) {
		if err != nil {
			return fmt.Errorf("count the admins: %w", err)
		}
		roles[e.Data.Name] = e.Data.Role
	}
	for name, role := range roles {
		if who, _ := s.Person(ctx, name); role == Admin && who.Admin && name != losing {
			return nil
		}
	}
	return tool.Deny("last_admin", "%s is the last admin. Make someone else one first.", losing)
}

func (s *Service) planRole(ctx context.Context, who api.Person, name, role string) (Plan, error) {
	old, _, err := s.members.Get(ctx, name)
	switch {
	case err != nil:
		return Plan{}, err
	case cmp.Or(old.Role, Removed) == Removed:
		return Plan{}, errNoPerson(name)
	case old.Role == role:
		return Plan{}, tool.Fail("no_change", "%s has the role %s already.", name, role)
	case role == Removed && name == who.Name:
		return Plan{}, tool.Deny("own_access", "Nobody removes their own access. Ask another admin.")
	case role == Removed && name == gate.Owner:
		return Plan{}, tool.Deny("hosts_owner", "The owner's account runs this host, so it cannot be removed. It can be made a member.")
	}
	check := func(ctx context.Context) error {
		if old.Role != Admin {
			return nil
		}
		return s.keepAnAdmin(ctx, name)
	}
	if err := check(ctx); err != nil {
		return Plan{}, err
	}
	plan := Plan{Summary: fmt.Sprintf("Change the role of %s to %s", name, role), Target: gate.Actor(name), Before: name + ": " + old.Role, After: name + ": " + role}
	if role == Removed {
		plan.Summary = "Remove the access of " + name + ", and end their runs"
	}
	plan.Apply = func(ctx context.Context, _ string) (Result, error) {
		if err := check(ctx); err != nil { // an earlier operation of the set may have taken the other admin
			return Result{}, err
		}
		m := old
		if m.Role = role; role == Removed {
			return Result{}, s.remove(ctx, who, m)
		}
		if err := s.saveMember(ctx, who.Actor(), m); err != nil {
			return Result{}, err
		}
		// What only an admin may grant goes with the role, unless another admin granted it.
		gone, err := s.config.Gate.Revoke(ctx, who.Actor(), func(g policy.Grant) bool {
			return role == Member && g.Subject == gate.Actor(name) && g.By == g.Subject && HostsOwn(g.Capability) && !restricts(g)
		})
		if len(gone) > 0 {
			return Result{Note: fmt.Sprintf("%s has lost what they had granted themselves as an admin:\n%s", name, describeGrants(gone))}, err
		}
		return Result{Inverse: NewOp("people.role", PersonArgs{Name: name, Role: old.Role})}, err
	}
	plan.Revision, err = s.members.Revision(ctx, name)
	return plan, err
}

func (s *Service) remove(ctx context.Context, who api.Person, m member) error {
	m.Credential = ""
	if err := s.saveMember(ctx, who.Actor(), m); err != nil {
		return err
	}
	if err := s.endRuns(ctx, who, func(run event.Run) bool { return run.Person == m.Name }); err != nil {
		return err
	}
	_, err := s.config.Gate.Revoke(ctx, who.Actor(), func(g policy.Grant) bool { return g.Subject == gate.Actor(m.Name) })
	for _, forget := range s.onRemoval {
		err = errors.Join(err, forget(ctx, who, m.Name))
	}
	return err
}

// OnRemoval has forget called for each person who loses their access. Call it while the host is composed.
func (s *Service) OnRemoval(forget func(ctx context.Context, by api.Person, name string) error) {
	s.onRemoval = append(s.onRemoval, forget)
}

// freeName returns the name under which a newcomer can be invited. Runs, logins
// and secrets belong to a name, so a removed person's is never given again: the
// newcomer gets it with a number. Names that differ only by case are one name.
func (s *Service) freeName(ctx context.Context, wanted string) (string, error) {
	members, err := s.members.List(ctx, "")
	for name, n := wanted, 2; ; name, n = fmt.Sprint(wanted, "-", n), n+1 {
		i := slices.IndexFunc(members, func(m member) bool { return strings.EqualFold(m.Name, name) })
		if i < 0 {
			return name, err
		} else if members[i].Role != Removed && name == wanted {
			return "", tool.Fail("name_taken", "Someone is called %s already. Choose another name.", members[i].Name)
		}
	}
}
