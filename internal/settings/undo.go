package settings

import (
	"context"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Undo takes back an applied change of one operation. If the inverse needs
// confirmation itself, the receipt is of a pending proposal.
func (s *Service) Undo(ctx context.Context, person, id string) (Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	done, err := s.Proposal(ctx, id)
	switch {
	case err != nil:
		return Receipt{}, err
	case done.Person != person:
		return Receipt{}, tool.Deny("not_yours", "%s was made by %s, and only they can undo it.", id, done.Person)
	case done.Status != Applied:
		return Receipt{}, tool.Fail("not_undoable", "%s is %s, so there is nothing to undo.", id, done.Status)
	case !done.Undoable:
		return Receipt{}, tool.Fail("not_undoable", "%s has no exact inverse. Make the opposite change yourself.", id)
	}
	actor := gate.Actor(person)
	p, plans, err := s.draft(ctx, event.Proposal{Person: person, Requester: actor, Origin: "undo", Undoes: id}, []event.Op{done.Inverse.Op})
	if err != nil && (tool.Reason(err) == "" || tool.ReplyTo(err).Outcome == tool.Denied) {
		return Receipt{}, err
	}
	if err != nil || !sameChange(*done.Inverse, p.Operations[0]) {
		return Receipt{}, tool.Fail("changed_since", "%s has changed since %s, so that cannot be undone. Make the change you want directly.", done.Inverse.Target, id)
	}
	if p.Class == Confirm {
		return Receipt{Proposal: p}, s.open(ctx, actor, p)
	}
	return s.apply(ctx, actor, p, plans)
}

// Latest returns the id of the person's newest change: a proposal's, or a
// run's if what they did last was to apply its staged files.
func (s *Service) Latest(ctx context.Context, person string) (string, error) {
	all, err := s.proposals.List(ctx, "")
	if err != nil {
		return "", err
	}
	all = slices.DeleteFunc(all, func(p event.Proposal) bool { return p.Person != person || p.Status != Applied || p.Undoes != "" })
	var latest event.Proposal
	if len(all) > 0 {
		latest = slices.MaxFunc(all, func(a, b event.Proposal) int { return a.Decided.Compare(b.Decided) })
	}
	undone := map[string]bool{}
	for e, err := range s.config.Ledger.Events(ctx, ledger.Query{Kinds: []string{"files.apply", "files.branch", "files.undo"}, Newest: true}) {
		if err != nil {
			return "", err
		}
		if e.Time.Before(latest.Decided) {
			break
		}
		if e.Kind == "files.undo" {
			undone[e.Run] = true
		} else if e.Actor == gate.Actor(person) && !undone[e.Run] {
			return e.Run, nil
		}
	}
	if latest.ID == "" {
		return "", tool.Fail("not_undoable", "You have made no change that could be undone.")
	}
	return latest.ID, nil
}
