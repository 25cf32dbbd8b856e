package window

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/window/internal/rfb"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// View is what there is to watch of a run.
type View struct {
	Displays  []string `json:"displays" doc:"browser, or app:NAME"`
	Recording bool     `json:"recording"`
	Address   string   `json:"address,omitempty" doc:"Of the page in front, while the run is taken over"`
}

func (s *Service) view(ctx context.Context, _ api.Person, in *api.Run) (View, error) {
	v := View{Displays: []string{}}
	r, ok := s.config.Runs.Get(in.ID)
	if !ok {
		return v, nil
	}
	for surface := range s.config.Boxes.Boxes(r) {
		if surface.IsScreen() {
			v.Displays = append(v.Displays, string(surface))
		}
	}
	slices.Sort(v.Displays)
	if rec, ok := s.recorders.Peek(r); ok {
		v.Recording = rec.running()
	}
	if surface, err := s.config.Surface(r); err == nil && r.Gate.Control() == gate.TakenOver && r.Live().Surface == tool.BrowserSurface {
		windows, _ := surface.Windows(ctx, "list", "") // with none, no address is shown
		for _, w := range windows {
			if w.Current {
				v.Address = w.URL
			}
		}
	}
	return v, nil
}

// bridge joins a viewer to one of a run's displays. Pictures flow freely, and
// input only while the run is taken over.
func (s *Service) bridge(w http.ResponseWriter, req *http.Request, who api.Person) error {
	r, err := s.config.Runs.Find(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	surface := tool.Surface(req.PathValue("surface"))
	box, ok := s.config.Boxes.Box(r, surface)
	if !ok || !surface.IsScreen() {
		return tool.Fail("no_such_display", "the run has no display %q. Its view lists them.", surface)
	}
	display, err := box.Dial(req.Context(), sandbox.VNC)
	if err != nil {
		return err
	}
	defer display.Close()
	socket, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{"binary"}})
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	viewer := websocket.NetConn(ctx, socket, websocket.MessageBinary)
	go func() {
		defer cancel()
		_, _ = io.Copy(viewer, display)
	}()
	// When control returns, a viewer that used it is cut off, and connects again.
	// That makes the display let go of its keys and forget its clipboard.
	var used atomic.Bool
	defer s.config.Gate.Subscribe(func(n gate.Notice) {
		if n.Control && n.Run == r.ID() && used.Load() {
			_ = display.Close()
		}
	})()
	go func() {
		defer cancel()
		_ = rfb.Filter(display, viewer, func() bool {
			inControl := r.Gate.Control() == gate.TakenOver
			used.CompareAndSwap(false, inControl)
			return inControl && r.Gate.Control() == gate.TakenOver // in case it returned before the flag was set
		})
	}()

	// Watching ends with the right to watch, and every change of role is a change.
	watcher, stop := s.changes.watch()
	defer stop()
	for s.changes.next(ctx, watcher) != nil {
		if member, err := s.config.People.Person(ctx, who.Name); err != nil || !s.sees(ctx, member, r.ID()) {
			break
		}
	}
	return nil
}
