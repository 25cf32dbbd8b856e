package schedule

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/agent/hosted"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// fire starts a schedule's job, or notes why it does not.
func (s *Service) fire(ctx context.Context, sch Schedule, due time.Time) (event.Firing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := event.Firing{Due: due, Time: s.Now(), Outcome: "started"}
	if id := s.running[sch.Name]; id != "" {
		f.Outcome, f.Reason, f.Detail = "skipped", "overlap", id+" is still running."
		return f, s.note(ctx, sch, f)
	}
	id, err := s.start(ctx, sch, func(result event.Result) {
		s.mu.Lock()
		defer s.mu.Unlock()
		ended := f
		if ended.Outcome, ended.Reason, ended.Detail = "worked", result.Reason, result.Summary; !result.Worked {
			ended.Outcome = "failed"
		}
		delete(s.running, sch.Name)
		if err := s.note(context.WithoutCancel(ctx), sch, ended); err != nil {
			slog.Error("note firing", "schedule", sch.Name, "error", err)
		}
	})
	if err != nil {
		reply := tool.ReplyTo(err)
		f.Outcome, f.Reason, f.Detail = "failed", reply.Reason, reply.Summary
	} else {
		f.Run, s.running[sch.Name] = id, id
	}
	return f, s.note(ctx, sch, f)
}

func (s *Service) start(ctx context.Context, sch Schedule, ended func(event.Result)) (string, error) {
	job, err := s.check(ctx, sch)
	if err != nil {
		return "", err
	}
	if err := s.samePerson(ctx, sch); err != nil {
		return "", err
	}
	who, err := s.Manage.Person(ctx, sch.Person)
	if err != nil {
		return "", because("creator_ineligible", err)
	}
	job.Name = "schedule " + sch.Name
	r, err := s.Drive.Start(ctx, who, job, func(p hosted.Progress) {
		if p.Result != nil {
			ended(*p.Result)
		}
	})
	switch tool.Reason(err) {
	case "role_too_low":
		return "", because("creator_ineligible", err)
	case "model_key_unavailable":
		return "", because("connection_unavailable", err)
	}
	if err != nil {
		return "", err
	}
	return r.ID(), nil
}

// samePerson refuses a schedule whose person was removed. Stored state may also
// have one that is older than its person's access, since names were once given out again.
func (s *Service) samePerson(ctx context.Context, sch Schedule) error {
	joined, err := s.Manage.Joined(ctx, sch.Person)
	if tool.Reason(err) != "" || err == nil && sch.Person != gate.Owner && joined.After(sch.Since) {
		err = tool.Deny("creator_ineligible", "the %s who made this schedule was removed. Add it again as yourself.", sch.Person)
	}
	return err
}

// check reads all that a schedule leans on, as it is now.
func (s *Service) check(ctx context.Context, sch Schedule) (*hosted.Checked, error) {
	job, err := sch.Job.Check()
	if err != nil {
		return nil, err
	}
	if err := s.Manage.Eligible(ctx, sch.Person, sch.Job.Agent, job.Access); err != nil {
		return nil, err
	}
	for _, folder := range slices.Concat(job.Access.Read, job.Access.Write) {
		if _, err := os.Stat(folder); err != nil {
			return nil, tool.Fail("destination_unavailable", "the folder %s is not there. Mount or restore it, or add the schedule again with another.", folder)
		}
	}
	if err := s.Connected(ctx, job.Access); err != nil {
		return nil, because("connection_unavailable", err)
	}
	return job, nil
}

func because(reason string, err error) error {
	return tool.Fail(reason, "%s", tool.ReplyTo(err).Summary)
}
