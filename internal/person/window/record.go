package window

import (
	"context"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
)

const (
	frameInterval = 400 * time.Millisecond
	frameTimeout  = 3 * time.Second // a picture asked for during a navigation may never come
)

// recorder is the switch of one run's recording.
type recorder struct {
	mu   sync.Mutex
	stop context.CancelFunc // set while it records
}

func (r *recorder) running() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stop != nil
}

type recordingInput struct {
	ID   string `path:"id"`
	Body event.Recording
}

func (s *Service) setRecording(ctx context.Context, who api.Person, in *recordingInput) (api.None, error) {
	r, err := s.config.Runs.Find(ctx, in.ID)
	if err != nil {
		return api.None{}, err
	}
	rec, err := s.recorders.Get(r, func() (*recorder, error) { return &recorder{}, nil })
	if err != nil {
		return api.None{}, err
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if in.Body.On == (rec.stop != nil) {
		return api.None{}, nil
	}
	entry := ledger.Event{Run: r.ID(), Project: r.Info().Project, Actor: who.Actor()}
	if _, err := s.config.Ledger.Record(ctx, entry, in.Body); err != nil {
		return api.None{}, err
	}
	if in.Body.On {
		ctx, rec.stop = context.WithCancel(r.Context())
		go s.record(ctx, r)
	} else {
		rec.stop()
		rec.stop = nil
	}
	return api.None{}, nil
}

// record stores a frame whenever the screen has changed. Frames come from the
// surface and not from its display, because the surface masks secret fields.
func (s *Service) record(ctx context.Context, r *run.Run) {
	for last := ""; ; {
		if id := s.frame(ctx, r); id != "" && id != last {
			if recorded, err := r.Gate.Frame(ctx, id); err != nil {
				return
			} else if recorded {
				last = id
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(frameInterval):
		}
	}
}

// frame stores a picture and returns its id, or "" if there is none to take.
func (s *Service) frame(ctx context.Context, r *run.Run) string {
	ctx, cancel := context.WithTimeout(ctx, frameTimeout)
	defer cancel()
	// A picture that a takeover began or ended during is thrown away.
	defer s.config.Gate.Subscribe(func(n gate.Notice) {
		if n.Control && n.Run == r.ID() {
			cancel()
		}
	})()
	surface, err := s.config.Surface(r)
	if err != nil || r.Gate.Control() == gate.TakenOver {
		return ""
	}
	picture, err := surface.Screenshot(ctx, screen.Shot{Evidence: true})
	if err != nil || ctx.Err() != nil || r.Gate.Control() == gate.TakenOver {
		return ""
	}
	id, err := s.config.Ledger.Put(ctx, picture.MediaType, picture.Data)
	if err != nil {
		return ""
	}
	return id
}
