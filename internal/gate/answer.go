package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Approve answers yes. Any rule that the answer makes is in force on return.
func (g *Gate) Approve(ctx context.Context, person, id string, answer event.Answer) error {
	g.turn.Lock()
	defer g.unlockHeard(ctx)
	h, err := g.answerable(ctx, person, id)
	if err != nil {
		return err
	}
	if answer.Reads || answer.Housekeeping {
		answer.Scope = cmp.Or(answer.Scope, policy.Project)
	} else if answer.FullControl {
		answer.Scope = cmp.Or(answer.Scope, policy.Run)
	}
	answer.Scope = policy.Scope(strings.ToLower(string(cmp.Or(answer.Scope, h.card.RequestedScope))))
	if err := checkAnswer(h.card, answer); err != nil {
		return err
	}
	h.edit(func(card *event.Approval) { card.Scope, card.Answer = answer.Scope, g.config.Redact(answer.Text) })
	h.kept = answer.Reads || answer.Housekeeping
	if err := h.close(ctx, Actor(person), Approved, ""); err != nil {
		return err
	}
	if group := h.members[0].action.Group; group != "" && !h.kept {
		h.run.consents.agreed[group] = event.Approval{ID: h.id, Risk: h.card.Risk}
	}
	if h.card.Capability == policy.Takeover {
		return h.run.setControl(ctx, Actor(person), event.TakenOver)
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
	if h.card.OfferHousekeeping {
		h.run.consents.declined[h.members[0].action.Group] = true
	}
	if err := h.close(ctx, Actor(person), Denied, ""); err != nil || !stop {
		return err
	}
	return h.run.end(ctx, Actor(person), Stopped)
}

func (c *cards) answerable(ctx context.Context, person, id string) (h *hold, err error) {
	var card event.Approval
	if h = c.hold(id); h == nil {
		card, err = c.stored(ctx, id)
	} else {
		if h.deserted() {
			err = h.close(ctx, "host", Stale, "its sender gave up")
		} else if !c.j.config.Now().Before(h.card.ExpiresAt) {
			err = h.close(ctx, "host", Expired, "")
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

func checkAnswer(a event.Approval, answer event.Answer) error {
	switch {
	case !slices.Contains(allScopes(), answer.Scope):
		return errScope(answer.Scope)
	case !slices.Contains(a.Scopes, answer.Scope):
		return tool.Fail("bad_scope", "%s cannot be given the scope %s. It takes: %s.", a.ID, answer.Scope, joinScopes(a.Scopes))
	case answer.Reads && !a.OfferReads:
		return tool.Fail("not_a_read", "%s cannot be remembered as a read: only a held request of class R3 can, and not one with a file, a password, single keys or a body that Belay cannot read.", a.ID)
	case answer.Housekeeping && (!a.OfferHousekeeping || answer.Reads):
		return tool.Fail("not_housekeeping", "%s cannot be answered as housekeeping, which is only for what a site's page sends by itself, and does not go with --reads.", a.ID)
	case answer.FullControl && (!a.OfferControl || answer.Scope != policy.Run):
		return tool.Fail("no_full_control", "%s cannot give full control, which is for one run, and for a site whose messages Belay cannot read.", a.ID)
	case len(answer.Vary) > 0 && !answer.Reads:
		return tool.Fail("bad_field", "--vary goes with --reads.")
	case slices.ContainsFunc(answer.Vary, func(name string) bool { return !slices.Contains(a.MayVary, name) }):
		return tool.Fail("bad_field", "In %s, the fields that may vary are: %s.", a.ID, cmp.Or(strings.Join(a.MayVary, ", "), "none"))
	case answer.Digest != "" && answer.Digest != a.Digest:
		return tool.Fail("approval_changed", "%s is not the card that was answered. Read it again.", a.ID)
	case a.Confirm != "" && strings.TrimSpace(answer.Confirm) != a.Confirm:
		return tool.Fail("confirmation_needed", "%s is %s, so it needs a typed confirmation: %s", a.ID, a.Risk, a.Confirm)
	case a.Capability == policy.Question && strings.TrimSpace(answer.Text) == "":
		return tool.Fail("answer_needed", "%s is a question. Give the answer with --text, or deny it.", a.ID)
	}
	return nil
}
