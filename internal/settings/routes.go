package settings

import (
	"context"
	"net/http"
	"slices"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// ChangeRequest is the body of a person's own change.
type ChangeRequest struct {
	Operations []event.Op `json:"operations"`
}

// Handle names a proposal, or a run.
type Handle struct {
	ID string `json:"id"`
}

type proposalPath struct {
	ID string `path:"id" doc:"The proposal"`
}

// Routes registers the service's operations. All are open to any member,
// because the service itself decides what each may do.
func (s *Service) Routes(server *api.Server) {
	op := func(method, path, id, summary string) api.Op {
		return api.Op{Method: method, Path: path, ID: id, Summary: summary, Who: api.Anyone}
	}
	get, post := http.MethodGet, http.MethodPost
	api.Handle(server, op(get, "/api/operations", "list-operations", "The table of operations, classed for you"),
		func(_ context.Context, who api.Person, _ *api.None) ([]Classed, error) { return s.Operations(who), nil })
	api.Handle(server, op(post, "/api/manage", "manage", "Propose and confirm a change at once"),
		func(ctx context.Context, who api.Person, in *struct{ Body ChangeRequest }) (Receipt, error) {
			return s.Do(ctx, who.Name, in.Body.Operations...)
		})
	api.Handle(server, op(get, "/api/proposals", "list-proposals", "Proposals, newest first"), s.listProposals)
	api.Handle(server, op(get, "/api/proposals/{id}", "get-proposal", "One proposal"),
		func(ctx context.Context, who api.Person, in *proposalPath) (event.Proposal, error) {
			p, err := s.Proposal(ctx, in.ID)
			if err == nil && !who.Sees(p.Person) {
				return event.Proposal{}, errNoProposal(in.ID)
			}
			return p, err
		})
	api.Handle(server, op(post, "/api/proposals/{id}/confirm", "confirm-proposal", "Apply a proposal"),
		func(ctx context.Context, who api.Person, in *proposalPath) (Receipt, error) {
			return s.Confirm(ctx, who.Name, in.ID)
		})
	api.Handle(server, op(post, "/api/proposals/{id}/reject", "reject-proposal", "Reject a proposal"),
		func(ctx context.Context, who api.Person, in *proposalPath) (event.Proposal, error) {
			return s.Reject(ctx, who.Name, in.ID)
		})
	api.Handle(server, op(post, "/api/proposals/{id}/undo", "undo-proposal", "Undo an applied change, or propose its inverse"),
		func(ctx context.Context, who api.Person, in *proposalPath) (Receipt, error) {
			return s.Undo(ctx, who.Name, in.ID)
		})
	api.Handle(server, op(get, "/api/undo", "latest-change", "Your newest change: a proposal, or a run whose files you applied"),
		func(ctx context.Context, who api.Person, _ *api.None) (Handle, error) {
			id, err := s.Latest(ctx, who.Name)
			return Handle{id}, err
		})
	api.Handle(server, op(get, "/api/grants", "list-grants", "Grants, newest first"), s.listGrants)
	api.Handle(server, op(get, "/api/agents", "list-agents", "Saved agents"),
		func(ctx context.Context, _ api.Person, _ *api.None) ([]Agent, error) { return s.Agents(ctx) })
	api.Handle(server, op(get, "/api/people", "list-people", "People and open invitations"),
		func(ctx context.Context, who api.Person, _ *api.None) ([]event.Member, error) {
			people, err := s.People(ctx)
			slices.SortStableFunc(people, func(a, b event.Member) int { return b.Since.Compare(a.Since) })
			return slices.DeleteFunc(people, func(p event.Member) bool { return p.Invited && !who.Admin }), err
		})
}

func (s *Service) listProposals(ctx context.Context, who api.Person, in *struct {
	All bool `query:"all" doc:"Also those that are decided"`
},
) ([]event.Proposal, error) {
	all, err := s.Proposals(ctx, in.All)
	return slices.DeleteFunc(all, func(p event.Proposal) bool { return !who.Sees(p.Person) }), err
}

// Proposals returns the pending proposals, or the decided ones too, newest first.
func (s *Service) Proposals(ctx context.Context, decided bool) ([]event.Proposal, error) {
	all, err := s.proposals.List(ctx, "")
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(p event.Proposal) bool { return !decided && p.Status != Pending }), err
}

func (s *Service) listGrants(ctx context.Context, who api.Person, in *struct {
	Run     string `query:"run" doc:"Only those that apply to this run"`
	Project string `query:"project" doc:"Only those that apply in this project"`
},
) ([]policy.Grant, error) {
	if in.Run != "" {
		info, err := s.config.Gate.Info(ctx, in.Run)
		if err != nil {
			return nil, err
		}
		in.Project = info.Project
	}
	grants, err := s.config.Gate.Grants(ctx)
	return slices.DeleteFunc(grants, func(g policy.Grant) bool {
		return !sees(who, g) || in.Run != "" && g.Run != "" && g.Run != in.Run || in.Project != "" && g.Project != "" && g.Project != in.Project
	}), err
}
