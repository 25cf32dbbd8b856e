// Package schedule runs a task or a goal on a cron line, as the person who made
// the schedule.
//
// A schedule stores no authority. It holds a job, frozen when it was confirmed,
// and each firing asks afresh whether that person, agent, project and
// connection may still be used. A firing is noted before its run starts, so none
// happens twice. Its prompts wait for the person, and expire like any other.
package schedule

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const (
	// CatchUp is how late a firing may be, after sleep or downtime. However many
	// were missed, only the latest runs.
	CatchUp = 24 * time.Hour
	// glance bounds a wait, since timers stand still while a machine sleeps.
	glance      = 30 * time.Second
	keepFirings = 20
)

// Spec is what a person asks for.
type Spec struct {
	Name string     `json:"name"`
	Cron string     `json:"cron"`
	Zone string     `json:"zone,omitempty" doc:"Such as Europe/Berlin; the host's if empty"`
	Job  hosted.Job `json:"job"`
}

// Schedule is a stored [Spec].
type Schedule struct {
	Spec
	Person string    `json:"person"`
	Paused bool      `json:"paused"`
	Since  time.Time `json:"since" doc:"When it was made or last resumed"`
}

// progress is kept apart from its schedule, whose revision counts only the
// changes that people make.
type progress struct {
	Seen    time.Time      `json:"seen"` // every time up to this one has been dealt with
	History []event.Firing `json:"history"`
}

// Config is what a [Service] works with.
type Config struct {
	Store  *store.Store
	Ledger *ledger.Ledger
	Manage *settings.Service
	Drive  *hosted.Service
	// Connected refuses access that names a secret, plugin or profile which
	// cannot be used now.
	Connected func(context.Context, tool.Access) error
	Now       func() time.Time
}

// Service keeps the schedules of one host.
type Service struct {
	Config
	schedules *store.Table[Schedule]
	progress  *store.Table[progress]
	changed   chan struct{}

	mu      sync.Mutex        // held while a schedule fires; guards running
	running map[string]string // the live run of each schedule
}

// New returns the service, with its operations registered.
func New(config Config) *Service {
	s := &Service{
		Config:    config,
		schedules: store.NewTable[Schedule](config.Store, "schedules"),
		progress:  store.NewTable[progress](config.Store, "schedule_progress"),
		changed:   make(chan struct{}, 1),
		running:   map[string]string{},
	}
	s.register()
	return s
}

// Start fires schedules as they fall due, until ctx ends or stop is called.
func (s *Service) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { s.serve(ctx) })
	return func() { cancel(); serving.Wait() }
}

func (s *Service) serve(ctx context.Context) {
	for {
		next, err := s.Tick(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Error("fire schedules", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-time.After(next.Sub(s.Now())):
		}
	}
}

// Tick fires what is due now, and returns when to look again.
func (s *Service) Tick(ctx context.Context) (time.Time, error) {
	now := s.Now()
	again := now.Add(glance)
	schedules, err := s.schedules.List(ctx, "")
	for _, sch := range slices.DeleteFunc(schedules, func(sch Schedule) bool { return sch.Paused }) {
		table, bad := parseTimetable(sch.Cron, sch.Zone)
		if bad == nil {
			bad = s.catchUp(ctx, sch, table, now)
			if next := table.next(now); !next.IsZero() && next.Before(again) {
				again = next
			}
		}
		err = errors.Join(err, bad)
	}
	return again, err
}

func (s *Service) catchUp(ctx context.Context, sch Schedule, table timetable, now time.Time) error {
	p, _, err := s.progress.Get(ctx, sch.Name)
	if sch.Since.After(p.Seen) {
		p.Seen = sch.Since
	}
	due := table.next(p.Seen)
	if err != nil || due.IsZero() || due.After(now) {
		return err
	}
	from := due
	if oldest := now.Add(-CatchUp); oldest.After(from) {
		from = oldest
	}
	for next := table.next(from); !next.IsZero() && !next.After(now); next = table.next(next) {
		due = next
	}
	if err := s.progress.Update(ctx, sch.Name, func(p *progress, _ bool) error { p.Seen = now; return nil }); err != nil {
		return err
	}
	if now.Sub(due) > CatchUp {
		return s.note(ctx, sch, event.Firing{Due: due, Time: now, Outcome: "missed", Reason: "too_late", Detail: "the host was off or asleep for more than a day after it was due."})
	}
	_, err = s.fire(ctx, sch, due)
	return err
}

// note records a firing, or what a started one came to.
func (s *Service) note(ctx context.Context, sch Schedule, f event.Firing) error {
	_, err := s.Ledger.Record(ctx, ledger.Event{Run: f.Run, Project: sch.Job.Access.Project, Actor: "host"}, event.Schedule{Name: sch.Name, Person: sch.Person, Firing: f})
	return errors.Join(err, s.progress.Update(ctx, sch.Name, func(p *progress, _ bool) error {
		if i := slices.IndexFunc(p.History, func(old event.Firing) bool { return f.Run != "" && old.Run == f.Run }); i >= 0 {
			p.History[i] = f
		} else {
			p.History = slices.Insert(p.History, 0, f)[:min(len(p.History)+1, keepFirings)]
		}
		return nil
	}))
}
