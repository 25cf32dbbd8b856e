package window

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/window/internal/rfb"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// View is what there is to watch of a run.
type View struct {
	Displays  []string `json:"displays" doc:"browser, or app:NAME"`
	Recording bool     `json:"recording"`
	Address   string   `json:"address,omitempty" doc:"Of the window that has the keyboard, for the person who has taken over"`
	Holder    string   `json:"holder,omitempty" doc:"Who has taken over"`
}

func (s *Service) view(ctx context.Context, who api.Person, in *api.Run) (View, error) {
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
	if v.Holder = s.holder(r); v.Holder == who.Name {
		v.Address = s.config.Typing(ctx, r)
	}
	return v, nil
}

// noteHolder keeps who has taken a run over. The entry comes before the takeover takes effect.
func (s *Service) noteHolder(e ledger.Event) {
	if e.Kind != event.Kind(event.Handover{}) {
		return
	}
	if r, live := s.config.Runs.Get(e.Run); live {
		holder, _ := s.holders.Get(r, func() (*atomic.Value, error) { return new(atomic.Value), nil })
		if holder != nil {
			holder.Store(strings.TrimPrefix(e.Actor, "person:"))
		}
	}
}

// holder returns who has control of a run, or "" if its agent has.
func (s *Service) holder(r *run.Run) string {
	holder, ok := s.holders.Peek(r)
	if !ok || r.Gate.Control() != event.TakenOver {
		return ""
	}
	name, _ := holder.Load().(string)
	return name
}

// shielded passes a display's pictures on, but not while someone else has
// taken over: what they type and see is theirs.
type shielded struct {
	io.Writer
	others func() bool
}

func (w shielded) Write(p []byte) (int, error) {
	if w.others() {
		return 0, io.ErrClosedPipe
	}
	return w.Writer.Write(p)
}

// bridge joins a viewer to one of a run's displays. Input flows only from the
// person who has taken over.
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
		_, _ = io.Copy(shielded{viewer, func() bool { return cmp.Or(s.holder(r), who.Name) != who.Name }}, display)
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
			inControl := s.holder(r) == who.Name
			used.CompareAndSwap(false, inControl)
			return inControl && s.holder(r) == who.Name // in case it returned before the flag was set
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
