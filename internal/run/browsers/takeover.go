package browsers

import (
	"context"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
)

// FollowControl tells a run's browser when a takeover begins and ends.
func (s *Service) FollowControl(n gate.Notice) {
	r, live := s.Runs.Get(n.Run)
	if !n.Control || !live {
		return
	}
	if in, live := s.live(r); live && r.Gate.Control() == event.TakenOver {
		in.TakeOver()
	} else if live {
		in.HandBack(r.Context())
	}
}

// Typing returns the address at which a person who has taken over is typing, if it is known.
func (s *Service) Typing(ctx context.Context, r *run.Run) string {
	if in, live := s.live(r); live {
		return in.Typing(ctx)
	}
	return ""
}
