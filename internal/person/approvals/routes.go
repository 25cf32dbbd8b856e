// Package approvals is the person's side of the gate: the routes that list and
// answer approvals and settle writes of unknown fate, the count of prompts, and
// the card as a terminal shows it.
package approvals

import (
	"context"
	"net/http"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Refusal is the body of a denial.
type Refusal struct {
	Stop bool `json:"stop,omitempty" doc:"Also end the run"`
}

// Settlement is the person's word on a write of unknown fate.
type Settlement struct {
	Fate event.Fate `json:"fate" enum:"done,not_sent"`
}

type approvalPath struct {
	ID string `path:"id" doc:"The approval"`
}

type listQuery struct {
	Run string `query:"run"`
	All bool   `query:"all" doc:"Also those that are closed"`
}

type approveInput struct {
	ID   string `path:"id"`
	Body *event.Answer
}

type denyInput struct {
	ID   string `path:"id"`
	Body *Refusal
}

type settleInput struct {
	ID   string `path:"id"`
	Body Settlement
}

type service struct{ gate *gate.Gate }

// Routes registers the routes over g.
func Routes(server *api.Server, g *gate.Gate) {
	s := service{g}
	op := func(method, path, id, summary string) api.Op {
		return api.Op{Method: method, Path: path, ID: id, Summary: summary, Who: api.Anyone}
	}
	get, post := http.MethodGet, http.MethodPost
	api.Handle(server, op(get, "/api/approvals", "list-approvals", "Pending approvals, newest first"), s.list)
	api.Handle(server, op(get, "/api/approvals/stats", "approval-stats", "Prompts by run, rule and site"),
		func(ctx context.Context, who api.Person, in *listQuery) (Stats, error) {
			all, err := s.list(ctx, who, &listQuery{Run: in.Run, All: true})
			return count(all), err
		})
	api.Handle(server, op(get, "/api/approvals/{id}", "get-approval", "One approval"),
		func(ctx context.Context, who api.Person, in *approvalPath) (event.Approval, error) {
			return s.get(ctx, who, in.ID)
		})
	api.Handle(server, op(post, "/api/approvals/{id}/approve", "approve", "Approve"), s.approve)
	api.Handle(server, op(post, "/api/approvals/{id}/deny", "deny", "Deny, and perhaps stop the run"), s.deny)
	api.Handle(server, op(get, "/api/answers", "export-answers", "Your answers about a site, as rules"), s.exportAnswers)
	api.Handle(server, op(post, "/api/answers", "import-answers", "Take rules as your answers in a project"), s.importAnswers)
	api.Handle(server, op(get, "/api/writes", "list-unknown-writes", "Writes of unknown fate, newest first"),
		func(_ context.Context, who api.Person, _ *api.None) ([]event.Write, error) {
			return s.unknown(who), nil
		})
	api.Handle(server, op(post, "/api/writes/{id}/settle", "settle-write", "Say what became of a write"), s.settle)
}

func (s service) list(ctx context.Context, who api.Person, in *listQuery) ([]event.Approval, error) {
	list := s.gate.Approvals
	if in.All {
		list = s.gate.AllApprovals
	}
	all, err := list(ctx)
	return slices.DeleteFunc(all, func(a event.Approval) bool { return !who.Sees(a.Person) || in.Run != "" && a.RunID != in.Run }), err
}

func (s service) get(ctx context.Context, who api.Person, id string) (event.Approval, error) {
	a, err := s.gate.Approval(ctx, id)
	if err == nil && !who.Sees(a.Person) {
		return event.Approval{}, tool.Fail("no_such_approval", "You have no approval %q. `belay approvals` lists the pending ones.", id)
	}
	return a, err
}

func (s service) approve(ctx context.Context, who api.Person, in *approveInput) (event.Approval, error) {
	a, err := s.get(ctx, who, in.ID)
	if err != nil {
		return a, err
	}
	if !who.Admin && settings.HostsOwn(a.Capability) {
		return a, tool.Deny("role_too_low", "Only an admin may grant a %s. One can, with `belay grants add %s`.", a.Capability, a.RunID)
	}
	if in.Body == nil {
		in.Body = &event.Answer{}
	}
	if err := s.gate.Approve(ctx, who.Name, in.ID, *in.Body); err != nil {
		return a, err
	}
	return s.get(ctx, who, in.ID)
}

func (s service) deny(ctx context.Context, who api.Person, in *denyInput) (event.Approval, error) {
	if a, err := s.get(ctx, who, in.ID); err != nil {
		return a, err
	}
	if err := s.gate.Deny(ctx, who.Name, in.ID, in.Body != nil && in.Body.Stop); err != nil {
		return event.Approval{}, err
	}
	return s.get(ctx, who, in.ID)
}

func (s service) unknown(who api.Person) []event.Write {
	return slices.DeleteFunc(s.gate.UnknownWrites(), func(w event.Write) bool { return !who.Sees(w.Person) })
}

func (s service) settle(ctx context.Context, who api.Person, in *settleInput) (api.None, error) {
	if !slices.ContainsFunc(s.unknown(who), func(w event.Write) bool { return w.ID == in.ID }) {
		return api.None{}, tool.Fail("no_such_write", "No write of unknown fate has the id %q. `belay writes` lists them.", in.ID)
	}
	return api.None{}, s.gate.SettleWrite(ctx, who.Actor(), in.ID, in.Body.Fate, "the person checked")
}
