package capability

import (
	"cmp"
	"context"
	"slices"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

// Question asks how a capability would be done.
type Question struct {
	Capability string      `json:"capability"`
	Run        string      `json:"run,omitempty" doc:"For this live run"`
	Access     tool.Access `json:"access,omitzero" required:"false" doc:"For a run with these grants; with none, for one that has all that the routes need"`
}

// Place is one line of the answer.
type Place struct {
	Rung   tool.Rung `json:"rung"`
	Route  string    `json:"route,omitempty"`
	Status string    `json:"status" doc:"chosen, next, or why it is passed over"`
	Detail string    `json:"detail,omitempty"`
}

// explain probes a capability's routes, and returns them in the order of trial.
func (s *Service) explain(ctx context.Context, who api.Person, q Question) ([]Place, error) {
	var live *run.Run
	var err error
	if q.Run != "" {
		if live, err = s.cfg.Runs.Find(ctx, q.Run); err != nil {
			return nil, err
		}
		if !who.Sees(live.Info().Person) {
			return nil, tool.Fail("no_such_run", "you have no run %q. List yours with `belay runs`.", q.Run)
		}
		q.Access = live.Info().Access
	}
	pref, err := s.preference(ctx, q.Access.Project)
	if err != nil {
		return nil, err
	}
	o, err := s.find(ctx, pref, q.Capability)
	if err != nil {
		return nil, err
	}
	access := tool.Access{Sites: q.Access.Sites, Secrets: q.Access.Secrets, Plugins: q.Access.Plugins, Apps: q.Access.Apps}
	if len(needs(access)) == 0 && live == nil {
		for _, route := range o.Routes {
			access = task.Merge(access, o.Needs(route))
		}
	}
	j, err := s.hostJob(ctx, pref, gate.Spec{Name: "probe the routes of " + o.name, Person: who.Name, Access: access})
	if err != nil {
		return nil, err
	}
	defer j.run.Leave(ctx, "host")
	j.offer, j.hypothetical, j.causes = o, true, who.Admin
	j.probeAll(ctx)
	j.run = cmp.Or(live, j.run)
	return places(j.plan(ctx), o.Writes() && o.tool == nil), nil
}

// probeAll asks each API and plugin that the run could use. The health boards keep what they say.
func (j *job) probeAll(ctx context.Context) {
	for _, c := range j.plan(ctx) {
		switch {
		case !c.open() && !c.resting:
		case c.route.Plugin != "":
			_ = j.s.cfg.Plugins.Probe(ctx, j.run, c.route.Plugin)
		case c.route.HTTP != nil && j.run.Gate.Confine(j.surface(), j.Needs(c.route)) == nil:
			_ = j.probe(ctx)
		}
	}
}

func places(candidates []candidate, personCan bool) []Place {
	if personCan {
		candidates = append(candidates, candidate{rung: tool.Person})
	}
	first := slices.IndexFunc(candidates, candidate.open)
	all := make([]Place, len(candidates))
	for i, c := range candidates {
		all[i] = Place{Rung: c.rung, Status: cmp.Or(string(c.skip), "next"), Detail: c.detail}
		if c.route != nil {
			all[i].Route = c.route.String()
		}
		if i == first {
			all[i].Status = "chosen"
		}
	}
	return all
}
