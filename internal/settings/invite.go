package settings

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// maxInvitation is the longest that an invitation can stay open.
const maxInvitation = 30 * 24 * time.Hour

// invitation is keyed by its person's name, so a new one replaces the last.
type invitation struct {
	event.Member
	Code string `json:"code"` // its hash
}

// Invitation is the value of people.invite, which only the inviter gets.
type Invitation struct {
	Name    string    `json:"name"`
	Code    string    `json:"code"`
	Expires time.Time `json:"expires_at"`
}

// hash is enough to store: codes and credentials are 128 random bits.
func hash(token string) string {
	sum := sha256.Sum256([]byte(strings.ToUpper(strings.TrimSpace(token))))
	return hex.EncodeToString(sum[:])
}

func (s *Service) planInvite(ctx context.Context, who api.Person, args PersonArgs) (Plan, error) {
	role := cmp.Or(args.Role, Member)
	name, err := s.freeName(ctx, args.Name)
	if err := cmp.Or(checkName(args.Name), checkRole(role), err); err != nil {
		return Plan{}, err
	}
	summary := fmt.Sprintf("Invite %s as %s", name, role)
	if name != args.Name {
		summary += fmt.Sprintf(" (%s stays the name of the person who was removed)", args.Name)
	}
	args.Name = name
	life, err := time.ParseDuration(cmp.Or(args.Expires, "24h"))
	if err != nil || life <= 0 || life > maxInvitation {
		return Plan{}, tool.Fail("bad_arguments", "%q is no duration of up to 720h. Write it like 30m or 48h.", args.Expires)
	}
	revision, err := s.invitations.Revision(ctx, args.Name)
	return Plan{
		Summary: summary, Target: gate.Actor(args.Name), Revision: revision,
		Before: args.Name + ": no access", After: fmt.Sprintf("%s: %s, on using a code within %s", args.Name, role, life),
		Apply: func(ctx context.Context, _ string) (Result, error) {
			now := s.config.Now()
			made := Invitation{args.Name, rand.Text(), now.Add(life)}
			row := invitation{event.Member{Name: args.Name, Role: role, Invited: true, By: who.Name, Since: now, Expires: made.Expires}, hash(made.Code)}
			note := fmt.Sprintf("The code for %s works once, until %s, and is not shown again: %s", args.Name, made.Expires.Format(time.DateTime), made.Code)
			return Result{Note: note, Value: made}, s.invitations.Put(ctx, args.Name, row)
		},
	}, err
}

func (s *Service) planWithdraw(ctx context.Context, name string) (Plan, error) {
	if _, ok, err := s.invitations.Get(ctx, name); err != nil || !ok {
		return Plan{}, cmp.Or(err, errNoPerson(name))
	}
	revision, err := s.invitations.Revision(ctx, name)
	return Plan{
		Summary: "Withdraw the invitation of " + name, Target: gate.Actor(name), Revision: revision,
		Before: name + ": invited", After: name + ": no access",
		Apply: func(ctx context.Context, _ string) (Result, error) { return Result{}, s.invitations.Delete(ctx, name) },
	}, err
}

// Redeem spends an invitation's code, and returns the new member with the
// credential that [Service.Authenticate] knows them by. A code dies with its
// inviter's admin role.
func (s *Service) Redeem(ctx context.Context, code string) (who api.Person, credential string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	invitations, err := s.invitations.List(ctx, "")
	if err != nil {
		return who, "", err
	}
	for _, i := range invitations {
		if i.Code != hash(code) || !s.config.Now().Before(i.Expires) {
			continue
		}
		free, _ := s.freeName(ctx, i.Name)
		if inviter, _ := s.Person(ctx, i.By); !inviter.Admin || free != i.Name {
			break
		}
		if err := s.invitations.Delete(ctx, i.Name); err != nil {
			return who, "", err
		}
		credential = rand.Text()
		m := member{event.Member{Name: i.Name, Role: i.Role, By: i.By, Since: s.config.Now()}, hash(credential)}
		return api.Person{Name: m.Name, Admin: m.Role == Admin}, credential, s.saveMember(ctx, gate.Actor(m.Name), m)
	}
	return who, "", tool.Deny("bad_invitation", "That code is wrong, used or expired. Ask for a new invitation.")
}

// Authenticate returns the member that a credential belongs to now.
func (s *Service) Authenticate(ctx context.Context, credential string) (api.Person, error) {
	members, err := s.members.List(ctx, "")
	if err != nil {
		return api.Person{}, err
	}
	for _, m := range members {
		if m.Credential == hash(credential) && m.Role != Removed {
			return api.Person{Name: m.Name, Admin: m.Role == Admin}, nil
		}
	}
	return api.Person{}, tool.Deny("not_a_member", "You have no access to this Belay. Ask an admin for an invitation.")
}
