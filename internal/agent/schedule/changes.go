package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._-]*$`)

func (s *Service) register() {
	settings.Register(s.Manage, settings.Operation{
		Name: "schedule.add", Summary: "Run a task or goal on a cron line", Members: true,
		Args: "name, cron, zone, job (task or goal and model, vars, access, agent)",
	}, s.planAdd)
	settings.Register(s.Manage, settings.Operation{Name: "schedule.remove", Summary: "Remove a schedule", Args: "name", Members: true}, s.planRemove)
	settings.Register(s.Manage, settings.Operation{Name: "schedule.pause", Summary: "Pause a schedule", Args: "name", Members: true, Safe: true}, s.planPause(true))
	settings.Register(s.Manage, settings.Operation{Name: "schedule.resume", Summary: "Resume a schedule", Args: "name", Members: true}, s.planPause(false))
}

// find returns a schedule that who may see.
func (s *Service) find(ctx context.Context, who api.Person, name string) (Schedule, error) {
	sch, ok, err := s.schedules.Get(ctx, name)
	if err == nil && (!ok || !who.Sees(sch.Person)) {
		err = tool.Fail("no_such_schedule", "you have no schedule %.70q. `belay schedule list` shows them.", name)
	}
	return sch, err
}

// String returns all that a person confirms.
func (sch Schedule) String() string {
	lines := []string{fmt.Sprintf("at %s (%s), as %s", sch.Cron, cmp.Or(sch.Zone, "the host's time"), sch.Person)}
	if sch.Paused {
		lines[0] += ", paused"
	}
	if job, err := sch.Job.Check(); err == nil {
		for _, grant := range job.Grants {
			lines = append(lines, "may "+grant)
		}
	}
	rest := sch.Job
	rest.Task, rest.Goal, rest.File, rest.Access = "", "", "", tool.Access{}
	if settings, _ := json.Marshal(rest); len(settings) > len("{}") { // it came from JSON
		lines = append(lines, "with "+string(settings))
	}
	return strings.Join(append(lines, strings.TrimSpace(sch.Job.Task+sch.Job.Goal)), "\n")
}

// plan returns the change of one schedule to after, which is nil to remove it.
func (s *Service) plan(ctx context.Context, name, summary string, after *Schedule, inverse *event.Op) (settings.Plan, error) {
	plan := settings.Plan{Summary: summary, Target: "schedule:" + name, Before: "no such schedule", After: "no such schedule"}
	before, exists, err := s.schedules.Get(ctx, name)
	if err != nil {
		return plan, err
	}
	if exists {
		plan.Before = before.String()
	}
	if after != nil {
		plan.After = after.String()
	}
	plan.Revision, err = s.schedules.Revision(ctx, name)
	plan.Apply = func(ctx context.Context, _ string) (settings.Result, error) {
		result := settings.Result{Inverse: inverse}
		if after != nil && !after.Paused {
			after.Since = s.Now()
			if table, err := parseTimetable(after.Cron, after.Zone); err == nil {
				result.Note = "It next runs on " + table.next(after.Since).In(table.zone).Format("Mon "+time.DateOnly+" at 15:04 MST") + "."
			}
		}
		if !exists {
			if err := s.progress.Delete(ctx, name); err != nil { // a namesake's
				return result, err
			}
		}
		err := s.schedules.Change(ctx, map[string]*Schedule{name: after})
		select {
		case s.changed <- struct{}{}:
		default:
		}
		return result, err
	}
	return plan, err
}

func (s *Service) planAdd(ctx context.Context, who api.Person, spec Spec) (settings.Plan, error) {
	sch := Schedule{Spec: spec, Person: who.Name, Since: s.Now()}
	if !namePattern.MatchString(spec.Name) || utf8.RuneCountInString(spec.Name) > 64 {
		return settings.Plan{}, tool.Fail("bad_name", "%.70q is no name. Use up to 64 letters, digits, dots, dashes and underscores.", spec.Name)
	}
	if spec.Job.File != "" && !filepath.IsAbs(spec.Job.File) {
		return settings.Plan{}, tool.Fail("bad_job", "the task's file must be an absolute path, or left out.")
	}
	if _, err := parseTimetable(spec.Cron, spec.Zone); err != nil {
		return settings.Plan{}, err
	}
	if _, err := s.check(ctx, sch); err != nil {
		return settings.Plan{}, err
	}
	old, exists, err := s.schedules.Get(ctx, spec.Name)
	summary, inverse := "Add the schedule ", settings.NewOp("schedule.remove", settings.Named{Name: spec.Name})
	switch {
	case err != nil:
		return settings.Plan{}, err
	case exists && old.Person != who.Name:
		return settings.Plan{}, tool.Fail("name_taken", "someone else has a schedule named %s. Choose another name.", spec.Name)
	case exists:
		summary, inverse, sch.Paused = "Replace the schedule ", settings.NewOp("schedule.add", old.Spec), old.Paused
	}
	return s.plan(ctx, spec.Name, summary+spec.Name+", which runs as "+who.Name, &sch, inverse)
}

func (s *Service) planRemove(ctx context.Context, who api.Person, args settings.Named) (settings.Plan, error) {
	sch, err := s.find(ctx, who, args.Name)
	if err != nil {
		return settings.Plan{}, err
	}
	var inverse *event.Op
	if sch.Person == who.Name && !sch.Paused { // only then does adding it give the same schedule
		inverse = settings.NewOp("schedule.add", sch.Spec)
	}
	return s.plan(ctx, sch.Name, fmt.Sprintf("Remove %s's schedule %s", sch.Person, sch.Name), nil, inverse)
}

func (s *Service) planPause(paused bool) func(context.Context, api.Person, settings.Named) (settings.Plan, error) {
	verb, inverse := "Resume", "schedule.pause"
	if paused {
		verb, inverse = "Pause", "schedule.resume"
	}
	return func(ctx context.Context, who api.Person, args settings.Named) (settings.Plan, error) {
		sch, err := s.find(ctx, who, args.Name)
		if err != nil {
			return settings.Plan{}, err
		}
		if sch.Paused == paused {
			return settings.Plan{}, tool.Fail("no_change", "the schedule %s is that way already.", sch.Name)
		}
		if !paused {
			if err := s.samePerson(ctx, sch); err != nil {
				return settings.Plan{}, err
			}
		}
		sch.Paused = paused
		return s.plan(ctx, sch.Name, fmt.Sprintf("%s %s's schedule %s", verb, sch.Person, sch.Name), &sch, settings.NewOp(inverse, args))
	}
}
