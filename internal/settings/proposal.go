package settings

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// The limits on a proposal.
const (
	MaxOps       = 25
	maxArgsBytes = 128 << 10 // of one op
)

// The statuses of a proposal.
const (
	Pending  = "pending"
	Applied  = "applied"
	Rejected = "rejected"
	Replaced = "replaced"
	Stale    = "stale"
	Failed   = "failed" // some of its operations may have been applied
	Undone   = "undone"
)

// Receipt is a proposal as the person who confirmed it gets it.
type Receipt struct {
	event.Proposal
	Notes  []string `json:"notes,omitempty"`
	Values []any    `json:"values,omitempty"` // one an operation
}

// Do is a person's own click or command: it proposes and confirms at once.
func (s *Service) Do(ctx context.Context, person string, ops ...event.Op) (Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, plans, err := s.draft(ctx, event.Proposal{Person: person, Requester: gate.Actor(person), Origin: "command"}, ops)
	if err != nil {
		return Receipt{}, err
	}
	return s.apply(ctx, gate.Actor(person), p, plans)
}

// Propose is an agent's request for a change. It replaces the run's earlier
// proposal, and unless it is merely cosmetic, waits for the run's person.
func (s *Service) Propose(ctx context.Context, run event.Run, reason string, ops ...event.Op) (event.Proposal, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cosmetic := true
	for _, op := range ops {
		if s.operations[op.Name].NoAgents {
			return event.Proposal{}, tool.Deny("person_only", "An agent cannot ask for %s. Tell the person what you need instead.", op.Name)
		}
		cosmetic = cosmetic && s.operations[op.Name].Cosmetic
	}
	p := event.Proposal{Person: run.Person, Requester: strings.TrimSuffix("agent:"+run.Agent, ":"), Origin: run.ID, Reason: s.config.Redact(reason)}
	p, plans, err := s.draft(ctx, p, ops)
	if err != nil {
		return event.Proposal{}, err
	}
	if cosmetic && p.Class == AtOnce && !run.DryRun {
		receipt, err := s.apply(ctx, "agent", p, plans)
		return receipt.Proposal, err
	}
	return p, s.open(ctx, "agent", p)
}

// open stores a pending proposal in place of its requester's last one.
func (s *Service) open(ctx context.Context, actor string, p event.Proposal) error {
	all, err := s.proposals.List(ctx, "")
	if err != nil {
		return err
	}
	for _, old := range all {
		if old.Status == Pending && old.Requester == p.Requester && old.Origin == p.Origin {
			if err := s.decide(ctx, actor, &old, Replaced, "by "+p.ID); err != nil {
				return err
			}
		}
	}
	return s.save(ctx, actor, p)
}

// draft plans ops for the proposal's person, as they stand at this moment.
func (s *Service) draft(ctx context.Context, p event.Proposal, ops []event.Op) (event.Proposal, []Plan, error) {
	if len(ops) == 0 || len(ops) > MaxOps {
		return p, nil, tool.Fail("bad_arguments", "A change takes 1 to %d operations, and this has %d.", MaxOps, len(ops))
	}
	who, err := s.Person(ctx, p.Person)
	if err != nil {
		return p, nil, err
	}
	if p.Standing, err = s.standing(ctx, p); err != nil {
		return p, nil, err
	}
	p.ID, p.Status, p.Class, p.Created, p.Operations = gate.NewID("prp"), Pending, AtOnce, s.config.Now(), nil
	var plans []Plan
	for _, op := range ops {
		o, ok := s.operations[op.Name]
		if !ok {
			return p, nil, tool.Fail("no_such_operation", "There is no operation %q. The operations are: %s.", op.Name, strings.Join(slices.Sorted(maps.Keys(s.operations)), ", "))
		}
		class := o.class(who)
		if class == Denied {
			return p, nil, errRole("use " + op.Name)
		}
		if args, _ := json.Marshal(op.Args); len(args) > maxArgsBytes {
			return p, nil, tool.Fail("bad_arguments", "The arguments of %s are over %d KB. Shorten them.", op.Name, maxArgsBytes>>10)
		} else if s.config.Redact(string(args)) != string(args) {
			return p, nil, tool.Fail("bad_arguments", "The arguments of %s hold a secret's value, which would be stored. Refer to it by name.", op.Name)
		}
		plan, err := o.plan(ctx, who, op.Args)
		if err != nil {
			return p, nil, err
		}
		// Each Before is read from the present, so it would be false of a second change to one target.
		if plan.Target != "" && slices.ContainsFunc(plans, func(other Plan) bool { return other.Target == plan.Target }) {
			return p, nil, tool.Fail("bad_arguments", "Two operations change %s. Make them one, or ask for them in turn.", plan.Target)
		}
		if plan.Widens || class == Confirm {
			class, p.Class = Confirm, Confirm
		}
		plans = append(plans, plan)
		p.Operations = append(p.Operations, event.Change{
			Op: op, Class: class, Summary: plan.Summary, Target: plan.Target, Revision: plan.Revision,
			Before: s.config.Redact(plan.Before), After: s.config.Redact(plan.After),
		})
	}
	return p, plans, nil
}

func (s *Service) standing(ctx context.Context, p event.Proposal) ([]int64, error) {
	person, err := s.members.Revision(ctx, p.Person)
	name, saved := strings.CutPrefix(p.Requester, "agent:")
	if err != nil || !saved {
		return []int64{person}, err
	}
	agent, err := s.agents.Revision(ctx, name)
	return []int64{person, agent}, err
}

// Proposal returns one proposal.
func (s *Service) Proposal(ctx context.Context, id string) (event.Proposal, error) {
	p, ok, err := s.proposals.Get(ctx, id)
	if err == nil && !ok {
		err = errNoProposal(id)
	}
	return p, err
}

func errNoProposal(id string) error {
	return tool.Fail("no_such_proposal", "There is no proposal %q. `belay proposals --all` lists them.", id)
}

// Await returns the proposal once it is decided, or as it is when ctx ends.
func (s *Service) Await(ctx context.Context, id string) (event.Proposal, error) {
	for {
		s.mu.Lock()
		changed := s.changed
		p, err := s.Proposal(context.WithoutCancel(ctx), id)
		s.mu.Unlock()
		if err != nil || p.Status != Pending {
			return p, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return p, nil
		}
	}
}

func (s *Service) decide(ctx context.Context, actor string, p *event.Proposal, status, detail string) error {
	p.Status, p.Detail, p.Decided = status, s.config.Redact(detail), s.config.Now()
	close(s.changed)
	s.changed = make(chan struct{})
	return s.save(ctx, actor, *p)
}

func (s *Service) save(ctx context.Context, actor string, p event.Proposal) error {
	entry := ledger.Event{Actor: actor}
	if run, err := s.config.Gate.Info(ctx, p.Origin); err == nil {
		entry.Run, entry.Project = run.ID, run.Project
	}
	if _, err := s.config.Ledger.Record(ctx, entry, p); err != nil {
		return err
	}
	return s.proposals.Put(ctx, p.ID, p)
}
