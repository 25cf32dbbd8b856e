package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// stepLife bounds a grant for one step, in case no next step comes to end it.
const stepLife = 2 * time.Minute

//go:fix inline
type Answer = event.Answer

// Approve answers yes. Any rule that the answer makes is in force on return.
func (g *Gate) Approve(ctx context.Context, person, id string, answer Answer) error {
	g.turn.Lock()
	defer g.unlockHeard(ctx)
	h, err := g.answerable(ctx, person, id)
	if err != nil {
		return err
	}
	if answer.Reads {
		answer.Scope = cmp.Or(answer.Scope, policy.Project)
	}
	answer.Scope = policy.Scope(strings.ToLower(string(cmp.Or(answer.Scope, h.card.RequestedScope))))
	if err := checkAnswer(h.card, answer); err != nil {
		return err
	}
	h.edit(func(card *Approval) { card.Scope, card.Answer = answer.Scope, g.config.Redact(answer.Text) })
	if err := h.close(ctx, Actor(person), Approved, ""); err != nil {
		return err
	}
	if h.action.Capability == policy.Takeover {
		return h.run.setControl(ctx, Actor(person), TakenOver)
	}
	_, err = g.addGrants(ctx, Actor(person), h.remember(answer))
	return err
}

// Deny answers no, and with stop also ends the run.
func (g *Gate) Deny(ctx context.Context, person, id string, stop bool) error {
	g.turn.Lock()
	defer g.unlockHeard(ctx)
	h, err := g.answerable(ctx, person, id)
	if err != nil {
		return err
	}
	if err := h.close(ctx, Actor(person), Denied, ""); err != nil || !stop {
		return err
	}
	return h.run.end(ctx, Actor(person), Stopped)
}

func (c *cards) answerable(ctx context.Context, person, id string) (h *hold, err error) {
	var card Approval
	if h = c.hold(id); h == nil {
		card, err = c.stored(ctx, id)
	} else {
		select {
		case <-h.gone:
			err = h.close(ctx, "host", Stale, "its sender gave up")
		default:
			if !c.j.config.Now().Before(h.card.ExpiresAt) {
				err = h.close(ctx, "host", Expired, "")
			}
		}
		card = h.card
	}
	switch {
	case err != nil:
		return nil, err
	case card.Person != person:
		return nil, tool.Deny("not_yours", "%s belongs to a run of %s, and only they can answer it.", id, card.Person)
	case card.Status == Stale:
		return nil, tool.Fail("approval_stale", "%s went stale because %s. `belay approvals` lists the pending ones.", id, card.Detail)
	case card.Status != Pending:
		return nil, tool.Fail("approval_closed", "%s is %s already. `belay approvals` lists the pending ones.", id, card.Status)
	}
	return h, nil
}

func checkAnswer(a Approval, answer Answer) error {
	switch {
	case !slices.Contains(allScopes(), answer.Scope):
		return errScope(answer.Scope)
	case !slices.Contains(a.Scopes, answer.Scope):
		return tool.Fail("bad_scope", "%s cannot be given the scope %s. It takes: %s.", a.ID, answer.Scope, joinScopes(a.Scopes))
	case answer.Reads && !a.OfferReads:
		return tool.Fail("not_a_read", "%s cannot be remembered as a read: only a held request of class R3 can.", a.ID)
	case a.Confirm != "" && strings.TrimSpace(answer.Confirm) != a.Confirm:
		return tool.Fail("confirmation_needed", "%s is %s, so it needs a typed confirmation: %s", a.ID, a.Risk, a.Confirm)
	case a.Capability == policy.Question && strings.TrimSpace(answer.Text) == "":
		return tool.Fail("answer_needed", "%s is a question. Give the answer with --text, or deny it.", a.ID)
	}
	return nil
}

// remember returns the grants that a yes makes.
func (h *hold) remember(answer Answer) []policy.Grant {
	a, scope := h.action, answer.Scope
	grant := policy.Grant{Capability: a.Capability, Resource: a.Target}
	switch {
	case a.Grant != nil:
	case a.Capability == policy.Question || h.card.Risk >= tool.R4 || h.card.Reason == "pass_through":
		return nil
	case a.Writes():
		if scope == policy.Once {
			return nil
		}
		grant.Capability, grant.Actions = policy.External, []string{a.Verb}
		grant.Constraints = policy.Constraints{Shape: a.Shape, Reads: answer.Reads, Exact: true}
		if a.Shape != "" && a.Site() != "" {
			grant.Resource, grant.Constraints.Exact = a.Site(), false
		}
	case a.Capability == policy.Site:
		grant.Resource = a.Site()
	case a.Capability == policy.Folder:
		if grant.Actions = []string{"read"}; a.Verb != "read" {
			grant.Actions = append(grant.Actions, "create", "modify", "delete")
		}
	}
	grants := slices.Clone(a.Grant)
	if grants == nil {
		grants = []policy.Grant{grant}
	}
	for i := range grants {
		// One use of a site or a folder is several decisions, so "once" lasts the step.
		if grants[i].Scope, grants[i].Approval = scope, h.card.ID; scope == policy.Once && a.Grant == nil {
			grants[i].Scope = policy.Step
		}
		if grants[i].Scope == policy.Step {
			grants[i].Expires = h.run.gate.config.Now().Add(stepLife)
		}
		h.run.bind(&grants[i])
	}
	return grants
}
