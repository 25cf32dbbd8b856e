package window

import (
	"context"
	"log/slog"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// notify tells the owner of this desktop when something starts to wait for
// them, and takes it back when it is settled. It must not block.
func (s *Service) notify(ctx context.Context, e ledger.Event) {
	if e.Kind != "approval" && e.Kind != "proposal" && e.Kind != "schedule" && e.Kind != "write" {
		return // decoding every entry would slow each step
	}
	select {
	case s.inboxChanged <- struct{}{}:
	default:
	}
	waiting := func(id, person, status, title, body, to string) {
		if status != gate.Pending {
			s.notifier.Withdraw(id)
		} else if person == gate.Owner {
			s.show(ctx, id, title, body, to)
		}
	}
	switch data, _ := e.Decode(); d := data.(type) {
	case event.Schedule:
		if d.Outcome == "failed" {
			s.show(ctx, "schedule "+d.Name, "A schedule could not run", d.Name+": "+d.Detail, "/schedules")
		}
	case event.Proposal:
		if e.Run != "" && len(d.Operations) > 0 {
			waiting(d.ID, d.Person, d.Status, "An agent proposes a change to Belay", d.Operations[0].Summary, "/")
		}
	case event.Approval:
		title := "A run needs your approval"
		switch d.Capability {
		case policy.Question:
			title = "An agent has a question"
		case policy.Takeover:
			title = "An agent needs you to take over"
		}
		waiting(d.ID, d.Person, d.Status, title, d.Summary, "/runs/"+e.Run)
	}
}

// show posts a notice that opens the window at the screen to.
func (s *Service) show(ctx context.Context, key, title, body, to string) {
	s.notifier.Show(desktopapp.Notice{Key: key, Title: title, Body: body, Open: func() { s.open(ctx, to) }})
}

func (s *Service) open(ctx context.Context, to string) {
	link, err := s.makeLink(ctx, api.Person{Name: gate.Owner}, &linkQuery{To: to})
	if err == nil {
		err = desktopapp.Open(ctx, ProfileDir(s.config.Dirs), link.URL)
	}
	if err != nil {
		slog.Error("open the window", "error", err)
	}
}
