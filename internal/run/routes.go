package run

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Status is a run as the person sees it.
type Status struct {
	event.Run
	Live    *Live `json:"live,omitempty" doc:"Set while it runs"`
	Waiting int   `json:"waiting" doc:"Approvals that wait for the person"`
}

// Routes registers the operations on runs.
func (m *Manager) Routes(s *api.Server) {
	api.Handle(s, api.Op{Method: http.MethodGet, Path: "/api/runs", ID: "list-runs", Summary: "List runs, newest first", Who: api.Anyone}, m.list)
	api.Handle(s, api.Op{Method: http.MethodPost, Path: "/api/runs", ID: "start-run", Summary: "Start a run", Who: api.Anyone},
		func(ctx context.Context, who api.Person, in *struct{ Body client.StartRequest }) (client.Started, error) {
			r, err := m.StartFor(ctx, who, in.Body)
			if err != nil {
				return client.Started{}, err
			}
			return client.Started{ID: r.ID(), Token: r.Token}, nil
		})
	api.Handle(s, api.Op{Method: http.MethodGet, Path: "/api/runs/{id}", ID: "get-run", Summary: "Show a run", Who: api.RunOwner},
		func(ctx context.Context, _ api.Person, in *api.Run) (Status, error) { return m.status(ctx, in.ID) })
	api.Handle(s, api.Op{Method: http.MethodPost, Path: "/api/stop", ID: "stop-runs", Summary: "Stop all your runs", Who: api.Anyone}, m.stopAll)
	api.Handle(s, api.Op{Method: http.MethodGet, Path: "/api/tools", ID: "list-tools", Summary: "List the built-in tools' contracts", Who: api.Anyone},
		func(context.Context, api.Person, *api.None) ([]tool.Contract, error) {
			return catalog.Contracts(), nil
		})

	control := func(verb, summary string, do func(ctx context.Context, r *Run, actor string) error) {
		api.Handle(s, api.Op{Method: http.MethodPost, Path: "/api/runs/{id}/" + verb, ID: verb + "-run", Summary: summary, Who: api.RunOwner},
			func(ctx context.Context, who api.Person, in *api.Run) (Status, error) {
				r, err := m.Find(ctx, in.ID)
				if err == nil {
					err = do(ctx, r, who.Actor())
				} else if verb == "stop" && tool.Reason(err) == "run_ended" {
					err = nil // its status says how
				}
				if err != nil {
					return Status{}, err
				}
				return m.status(ctx, in.ID)
			})
	}
	set := func(to event.Control) func(context.Context, *Run, string) error {
		return func(ctx context.Context, r *Run, actor string) error { return r.Gate.SetControl(ctx, actor, to) }
	}
	control("pause", "Pause a run", set(event.Paused))
	control("takeover", "Take control of a run", set(event.TakenOver))
	control("resume", "Return a run to its agent", set(event.Agent))
	control("stop", "Stop a run", func(ctx context.Context, r *Run, actor string) error { return r.Gate.End(ctx, actor, gate.Stopped) })
}

// Find returns a live run, or says what became of it.
func (m *Manager) Find(ctx context.Context, id string) (*Run, error) {
	if r, ok := m.Get(id); ok {
		return r, nil
	}
	info, err := m.cfg.Gate.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	return nil, tool.Fail("run_ended", "run %s is over (%s). List the live ones with `belay runs`.", id, info.Status)
}

// leaseGrace is how long a client has to take up its lease.
const leaseGrace = time.Minute

// StartFor begins the run that a person asks for.
func (m *Manager) StartFor(ctx context.Context, who api.Person, req client.StartRequest) (*Run, error) {
	wait := tool.DefaultWait
	if req.Wait != "" {
		var err error
		if wait, err = time.ParseDuration(req.Wait); err != nil || wait < 0 {
			return nil, tool.Fail("bad_wait", "%q is no duration. Write one like 45s or 2m.", req.Wait)
		}
	}
	r, err := m.Start(ctx, Options{Wait: wait, Spec: gate.Spec{
		Name: req.Name, Door: req.Door, Person: who.Name, Agent: req.Agent, Client: req.Client, Batch: req.Batch, Access: req.Access, DryRun: req.DryRun,
	}})
	if err != nil {
		return nil, err
	}
	if req.Leased {
		orphaned := time.AfterFunc(leaseGrace, func() {
			if !r.leased.Load() {
				r.Leave(r.life, "host")
			}
		})
		r.OnEnd(func() { orphaned.Stop() })
	}
	if req.Door == startedDoor && who.Admin {
		if err := r.offerToken(); err != nil {
			r.Leave(ctx, "host")
			return nil, err
		}
	}
	return r, nil
}

type listInput struct {
	Limit  int    `query:"limit" minimum:"0" doc:"The most ended runs to give; live ones are always listed"`
	Before string `query:"before" doc:"Only ended runs that began before this one: the oldest ended run of the last page"`
	Find   string `query:"find" doc:"Only ended runs with this in their name, project, status, id or sites"`
}

func (m *Manager) list(ctx context.Context, who api.Person, in *listInput) ([]Status, error) {
	var list []Status
	listed, ended := map[string]bool{}, 0
	for _, info := range m.cfg.Gate.LiveRuns() {
		if listed[info.ID] = true; who.Sees(info.Person) && in.Before == "" {
			list = append(list, m.describe(info))
		}
	}
	for info, err := range m.cfg.Gate.Runs(ctx, in.Before) {
		if err != nil {
			return nil, err
		}
		words := strings.Join(append([]string{info.Name, info.Project, info.Status, info.ID}, info.Access.Sites...), " ")
		if listed[info.ID] || !who.Sees(info.Person) || !strings.Contains(strings.ToLower(words), strings.ToLower(in.Find)) {
			continue
		}
		if list, ended = append(list, m.describe(info)), ended+1; ended == in.Limit {
			break
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return strings.Compare(b.ID, a.ID) })
	return list, nil
}

func (m *Manager) status(ctx context.Context, id string) (Status, error) {
	info, err := m.cfg.Gate.Info(ctx, id)
	return m.describe(info), err
}

func (m *Manager) describe(info event.Run) Status {
	status := Status{Run: info}
	if r, ok := m.Get(info.ID); ok && info.Status == gate.Running {
		status.Live, status.Waiting = new(r.Live()), len(r.Open())
	}
	return status
}

func (m *Manager) stopAll(ctx context.Context, who api.Person, _ *api.None) ([]string, error) {
	var stopped []string
	var errs []error
	for _, r := range m.All() {
		if who.Sees(r.Info().Person) {
			stopped, errs = append(stopped, r.ID()), append(errs, r.Gate.End(ctx, who.Actor(), gate.Stopped))
		}
	}
	return stopped, errors.Join(errs...)
}
