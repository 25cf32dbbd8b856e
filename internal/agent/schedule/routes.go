package schedule

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Status is a schedule as the person sees it.
type Status struct {
	Schedule
	Next    time.Time      `json:"next,omitzero" required:"false"`
	Running string         `json:"running,omitempty" doc:"Its live run"`
	Failing bool           `json:"failing,omitempty" doc:"The last run that came to an end failed, whatever was skipped since"`
	History []event.Firing `json:"history" doc:"Newest first"`
}

// Routes registers the operations that change no schedule. The rest are the
// management service's.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/schedules", ID: "list-schedules", Summary: "List schedules, newest first", Who: api.Anyone},
		func(ctx context.Context, who api.Person, _ *api.None) ([]Status, error) { return s.List(ctx, who) })
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/schedules/{name}/run", ID: "run-schedule", Summary: "Fire a schedule of yours now", Who: api.Anyone},
		func(ctx context.Context, who api.Person, in *struct {
			Name string `path:"name"`
		},
		) (event.Firing, error) {
			sch, err := s.find(ctx, who, in.Name)
			if err != nil {
				return event.Firing{}, err
			}
			if sch.Person != who.Name {
				return event.Firing{}, tool.Deny("not_yours", "%s runs as %s, so only they can start it.", sch.Name, sch.Person)
			}
			return s.fire(ctx, sch, s.Now())
		})
}

// List returns the schedules that who may see, newest first.
func (s *Service) List(ctx context.Context, who api.Person) ([]Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	schedules, err := s.schedules.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var list []Status
	for _, sch := range slices.DeleteFunc(schedules, func(sch Schedule) bool { return !who.Sees(sch.Person) }) {
		p, _, err := s.progress.Get(ctx, sch.Name)
		if err != nil {
			return nil, err
		}
		status := Status{Schedule: sch, Running: s.running[sch.Name], History: append([]event.Firing{}, p.History...)}
		if table, err := parseTimetable(sch.Cron, sch.Zone); err == nil && !sch.Paused {
			status.Next = table.next(s.Now()).In(table.zone)
		}
		for i, f := range status.History {
			if f.Outcome == "started" && f.Run != status.Running {
				f.Outcome, f.Reason, f.Detail = "failed", "host_ended", "the host ended during the run, which is not started again."
				status.History[i] = f
			}
		}
		if i := slices.IndexFunc(status.History, func(f event.Firing) bool { return f.Outcome == "failed" || f.Outcome == "worked" }); i >= 0 {
			status.Failing = status.History[i].Outcome == "failed"
		}
		list = append(list, status)
	}
	slices.SortStableFunc(list, func(a, b Status) int { return b.Since.Compare(a.Since) })
	return list, nil
}
