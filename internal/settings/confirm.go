package settings

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Confirm applies a pending proposal, once. It takes only the handle, so that
// what is applied is what was shown.
func (s *Service) Confirm(ctx context.Context, person, id string) (Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.pending(ctx, person, id)
	if err != nil {
		return Receipt{}, err
	}
	var ops []event.Op
	for _, change := range p.Operations {
		ops = append(ops, change.Op)
	}
	now, plans, err := s.draft(ctx, p, ops)
	var why string
	switch {
	case err != nil && tool.Reason(err) == "":
		return Receipt{}, err
	case !slices.Equal(now.Standing, p.Standing):
		why = "its requester, or their role, has changed"
	case err != nil:
		why = "it can no longer be done (" + tool.ReplyTo(err).Summary + ")"
	default:
		for i, change := range p.Operations {
			if !sameChange(change, now.Operations[i]) {
				why = change.Target + " has changed"
			}
		}
	}
	if why != "" {
		return Receipt{}, errors.Join(
			tool.Fail("proposal_stale", "%s is stale: %s. None of it was applied; have it proposed again.", id, why),
			s.decide(ctx, gate.Actor(person), &p, Stale, why))
	}
	return s.apply(ctx, gate.Actor(person), p, plans)
}

func sameChange(c, other event.Change) bool {
	return c.Target == other.Target && c.Revision == other.Revision && c.Before == other.Before && c.After == other.After && c.Class == other.Class
}

// Reject closes a pending proposal unapplied.
func (s *Service) Reject(ctx context.Context, person, id string) (event.Proposal, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.pending(ctx, person, id)
	if err != nil {
		return event.Proposal{}, err
	}
	err = s.decide(ctx, gate.Actor(person), &p, Rejected, "")
	return p, err
}

func (s *Service) pending(ctx context.Context, person, id string) (event.Proposal, error) {
	p, err := s.Proposal(ctx, id)
	switch {
	case err != nil:
	case p.Person != person:
		err = tool.Deny("not_yours", "%s was put to %s, and nobody can answer it for them.", id, p.Person)
	case p.Status != Pending:
		err = tool.Fail("proposal_closed", "%s is %s already. `belay proposals` lists the pending ones.", id, p.Status)
	}
	return p, err
}

// apply makes the planned changes in order, and stops at the first that fails.
func (s *Service) apply(ctx context.Context, actor string, p event.Proposal, plans []Plan) (Receipt, error) {
	ctx = context.WithoutCancel(ctx)
	// Stored as failed first: if the host dies part-way, it is neither applied again nor reported done.
	interrupted := p
	interrupted.Status, interrupted.Detail = Failed, "it was being applied, and has not finished"
	if err := s.proposals.Put(ctx, p.ID, interrupted); err != nil {
		return Receipt{}, err
	}
	var receipt Receipt
	var inverse *event.Op
	for i, plan := range plans {
		result, err := plan.Apply(ctx, p.ID)
		if err != nil {
			detail := fmt.Sprintf("%s failed, with %d of %d operations applied: %s", p.Operations[i].Name, i, len(plans), tool.ReplyTo(err).Summary)
			if len(plans) > 1 {
				err = tool.Fail("partly_applied", "%s", detail)
			}
			return Receipt{}, errors.Join(err, s.decide(ctx, actor, &p, Failed, detail))
		}
		p.Operations[i].Applied, inverse = true, result.Inverse
		if receipt.Values = append(receipt.Values, result.Value); result.Note != "" {
			receipt.Notes = append(receipt.Notes, result.Note)
		}
	}
	if len(plans) == 1 && inverse != nil {
		if back, _, err := s.draft(ctx, p, []event.Op{*inverse}); err == nil {
			p.Undoable, p.Inverse = true, &back.Operations[0]
		}
	}
	err := s.decide(ctx, actor, &p, Applied, "")
	if receipt.Proposal = p; err != nil || p.Undoes == "" {
		return receipt, err
	}
	undone, err := s.Proposal(ctx, p.Undoes)
	if err != nil {
		return receipt, err
	}
	undone.Status, undone.Undoable, undone.Detail = Undone, false, "by "+p.ID
	return receipt, s.save(ctx, actor, undone)
}
