package window

import (
	"context"
	"log/slog"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/ledger/event"
)

// showTray gives the owner of this desktop a tray icon, until ctx ends.
func (s *Service) showTray(ctx context.Context) {
	owner := func() api.Person {
		who, _ := s.config.People.Person(ctx, gate.Owner) // nobody, if it fails
		return who
	}
	post := func(path string) {
		if err := s.config.API.Post(ctx, owner(), path, nil); err != nil {
			slog.Error("act from the tray", "error", err)
		}
	}
	desktopapp.Tray{
		Waiting: func() int {
			inbox, _ := s.config.Inbox(ctx, api.Person{Name: gate.Owner}, "") // the window reports a fault
			return len(inbox)
		},
		Open:    func() { s.open(ctx, "/") },
		StopAll: func() { post("/api/stop") },
		PauseAll: func() {
			for _, r := range s.config.Runs.All() {
				if r.Gate.Control() == event.Agent && owner().Sees(r.Info().Person) {
					post("/api/runs/" + r.ID() + "/pause")
				}
			}
		},
	}.Show(ctx, s.inboxChanged)
}
