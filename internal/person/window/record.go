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
	"github.com/belay-host/belay/tool"
)

const (
	frameInterval = 400 * time.Millisecond
	frameTimeout  = 3 * time.Second // a picture asked for during a navigation may never come
)

// recorder is the switch of one run's recording.
type recorder struct {
	mu   sync.Mutex
	stop context.CancelFunc // set while it records

	shooting sync.Mutex // guards last
	last     string     // the newest frame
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
	return api.None{}, s.Record(ctx, who, r, in.Body.On)
}

// Record switches a run's recording on or off.
func (s *Service) Record(ctx context.Context, who api.Person, r *run.Run, on bool) error {
	rec, err := s.recorders.Get(r, func() (*recorder, error) { return &recorder{}, nil })
	if err != nil {
		return err
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if on == (rec.stop != nil) {
		return nil
	}
	entry := ledger.Event{Run: r.ID(), Project: r.Info().Project, Actor: who.Actor()}
	if _, err := s.config.Ledger.Record(ctx, entry, event.Recording{On: on}); err != nil {
		return err
	}
	if on {
		ctx, rec.stop = context.WithCancel(r.Context())
		go s.record(ctx, r, rec)
	} else {
		rec.stop()
		rec.stop = nil
	}
	return nil
}

// record stores a frame whenever the screen has changed.
func (s *Service) record(ctx context.Context, r *run.Run, rec *recorder) {
	for tick := time.Tick(frameInterval); ; {
		s.keepFrame(ctx, r, rec)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// afterStep takes the frame of a step that is being answered, if its run is
// recorded. The reply waits for it, or a short run would end before its first frame.
func (s *Service) afterStep(e ledger.Event) {
	if e.Kind != event.Kind(event.Reply{}) {
		return
	}
	r, live := s.config.Runs.Get(e.Run)
	if !live {
		return
	}
	if rec, ok := s.recorders.Peek(r); ok && rec.running() {
		// While a navigation is held, the page gives no picture.
		if data, _ := e.Decode(); data.(event.Reply).Outcome != tool.Pending {
			s.keepFrame(r.Context(), r, rec)
		}
	}
}

// keepFrame records the screen unless it is as it was. Frames come from the
// surface and not from its display, because the surface masks secret fields.
func (s *Service) keepFrame(ctx context.Context, r *run.Run, rec *recorder) {
	id := s.frame(ctx, r)
	rec.shooting.Lock()
	defer rec.shooting.Unlock()
	if id != "" && id != rec.last {
		if recorded, _ := r.Gate.Frame(ctx, id); recorded { // the run's next step reports a ledger that fails
			rec.last = id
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
	if err != nil || r.Gate.Control() == event.TakenOver {
		return ""
	}
	picture, err := surface.Screenshot(ctx, screen.Shot{Evidence: true})
	if err != nil || ctx.Err() != nil || r.Gate.Control() == event.TakenOver {
		return ""
	}
	id, err := s.config.Ledger.Put(ctx, picture.MediaType, picture.Data)
	if err != nil {
		return ""
	}
	return id
}
