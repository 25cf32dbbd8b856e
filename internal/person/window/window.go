// Package window is the host's side of the desktop app.
//
// It puts the person's API on a port (see package ui) and adds what only a
// window needs: a stream of changes, a bridge to each sandbox's display, a
// folder picker, recording, notifications and a tray icon. No port is open until
// someone has asked for a link, or an admin has chosen to listen beyond loopback.
package window

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/ui"
)

// People says who is a member.
type People interface {
	// Person is asked at every request, so that removal takes effect at once.
	Person(ctx context.Context, name string) (api.Person, error)
	Redeem(ctx context.Context, code string) (who api.Person, credential string, err error)
	Authenticate(ctx context.Context, credential string) (api.Person, error)
}

// Config is what the service is made of.
type Config struct {
	Dirs   home.Dirs
	API    *api.Server
	Ledger *ledger.Ledger
	Store  *store.Store
	Gate   *gate.Gate
	Runs   *run.Manager
	Boxes  *sandboxes.Launcher
	People People
	Inbox  func(ctx context.Context, who api.Person, run string) ([]client.Waiting, error)
	// Surface returns what a run is working on now.
	Surface func(*run.Run) (screen.Surface, error)
	// Typing returns the address of the page that has the keyboard.
	Typing func(context.Context, *run.Run) string
	// Reserve puts a port out of every sandbox's reach.
	Reserve func(port int)
}

// Service serves the window.
type Service struct {
	config       Config
	notifier     *desktopapp.Notifier
	remotes      *store.Table[event.Listener]
	changes      changes
	inboxChanged chan struct{}
	recorders    run.Slot[*recorder]
	holders      run.Slot[*atomic.Value] // of a person's name
	kept         *store.Table[ui.State]  // by "local" or "remote"
	undo         []func()

	mu            sync.Mutex // guards the servers
	local, remote *ui.Server
}

// New starts the service and registers its routes. It works until ctx ends.
func New(ctx context.Context, c Config) *Service {
	s := &Service{config: c, inboxChanged: make(chan struct{}, 1),
		notifier: desktopapp.NewNotifier(ctx), remotes: store.NewTable[event.Listener](c.Store, "listener"), kept: store.NewTable[ui.State](c.Store, "window")}
	s.undo = []func(){
		c.Ledger.Subscribe(func(e ledger.Event) {
			s.changes.publish(Change{Run: e.Run, Kind: e.Kind})
			s.notify(ctx, e)
			s.noteHolder(e)
			s.afterStep(e)
		}),
		c.Gate.Subscribe(func(n gate.Notice) { s.changes.publish(Change{Run: n.Run, Kind: "live"}) }),
		c.Runs.Subscribe(func(u run.Update) { s.changes.publish(Change{Run: u.Run, Kind: "live"}) }),
	}
	s.routes()
	go s.showTray(ctx)
	// A lapsed certificate or a taken port must not keep the host from starting.
	if err := s.resumeRemote(ctx); err != nil {
		slog.Error("listen beyond loopback", "error", err)
	}
	// Windows and members that were signed in come back to the same address.
	if _, used, _ := s.kept.Get(ctx, local); used {
		if _, err := s.localServer(ctx); err != nil {
			slog.Error("listen on loopback", "error", err)
		}
	}
	return s
}

func (s *Service) routes() {
	a := s.config.API
	api.Handle(a, api.Op{Method: "POST", Path: "/api/links", ID: "make-link", Summary: "Make a one-time link to the window", Who: api.Anyone}, s.makeLink)
	api.Handle(a, api.Op{Method: "DELETE", Path: "/api/links", ID: "sign-out", Summary: "Sign out every window that you opened with a link", Who: api.Anyone}, s.signOut)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/session", ID: "get-session", Summary: "Say who is calling", Who: api.Anyone},
		func(_ context.Context, who api.Person, _ *api.None) (api.Person, error) { return who, nil })
	api.Handle(a, api.Op{Method: "GET", Path: "/api/folders", ID: "list-folder", Summary: "List a folder of this computer"}, listFolder)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/task-file", ID: "read-task-file", Summary: "Read a task file of this computer"}, readTask)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/listener", ID: "get-listener", Summary: "Show the listener beyond loopback"}, s.showRemote)
	api.Handle(a, api.Op{Method: "PUT", Path: "/api/listener", ID: "set-listener", Summary: "Listen beyond loopback, or stop"}, s.setRemote)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/runs/{id}/view", ID: "get-view", Summary: "List a run's displays, and say if it is recorded", Who: api.RunOwner}, s.view)
	api.Handle(a, api.Op{Method: "PUT", Path: "/api/runs/{id}/recording", ID: "set-recording", Summary: "Start or stop recording a run", Who: api.RunOwner}, s.setRecording)
	a.Raw(api.Op{Method: "GET", Path: "/api/events", ID: "stream-events", Summary: "Stream changes as server-sent events", Who: api.Anyone}, s.stream)
	a.Raw(api.Op{Method: "GET", Path: "/api/runs/{id}/displays/{surface}", ID: "view-display", Summary: "VNC over a WebSocket", Who: api.RunOwner}, s.bridge)
}

// Close stops listening.
func (s *Service) Close() (err error) {
	for _, undo := range s.undo {
		undo()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range []*ui.Server{s.local, s.remote} {
		if server != nil {
			err = errors.Join(err, server.Close())
		}
	}
	return err
}

// The two listeners.
const (
	local  = "local"
	remote = "remote"
)

func (s *Service) listen(ctx context.Context, which string, c ui.Config) (_ *ui.Server, err error) {
	if c.State, _, err = s.kept.Get(ctx, which); err != nil {
		return nil, err
	}
	c.Keep = func(state ui.State) error { return s.kept.Put(context.WithoutCancel(ctx), which, state) }
	c.Join = func(ctx context.Context, code string) (string, error) {
		_, credential, err := s.config.People.Redeem(ctx, code)
		if err != nil {
			return "", errors.New(tool.ReplyTo(err).Summary)
		}
		return credential, nil
	}
	c.Identify = func(ctx context.Context, credential string) (string, bool) {
		who, err := s.config.People.Authenticate(ctx, credential)
		return who.Name, err == nil
	}
	c.API = func(w http.ResponseWriter, r *http.Request, name string) {
		s.config.API.Handler(func(r *http.Request) (api.Person, error) {
			return s.config.People.Person(r.Context(), name)
		}).ServeHTTP(w, r)
	}
	server, err := ui.Listen(ctx, c)
	if err != nil {
		return nil, err
	}
	if addr, ok := server.Addr().(*net.TCPAddr); ok {
		s.config.Reserve(addr.Port)
	}
	return server, nil
}

// Link signs one person in to the window, once.
type Link struct {
	URL string `json:"url"`
}

type linkQuery struct {
	To     string `query:"to" doc:"The screen to open, such as /runs/ID"`
	Remote bool   `query:"remote" doc:"On the listener beyond loopback"`
}

func (s *Service) localServer(ctx context.Context) (_ *ui.Server, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.local == nil {
		s.local, err = s.listen(ctx, local, ui.Config{})
	}
	return s.local, err
}

func (s *Service) signOut(_ context.Context, who api.Person, _ *api.None) (_ api.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range []*ui.Server{s.local, s.remote} {
		if server != nil {
			err = errors.Join(err, server.SignOut(who.Name))
		}
	}
	return api.None{}, err
}

func (s *Service) makeLink(ctx context.Context, who api.Person, in *linkQuery) (link Link, err error) {
	s.mu.Lock()
	server := s.remote
	s.mu.Unlock()
	if !in.Remote {
		server, err = s.localServer(ctx)
	} else if server == nil {
		err = errNoRemote()
	}
	if err != nil {
		return link, err
	}
	link.URL = server.Link(who.Name)
	if in.To != "" {
		link.URL += "&to=" + url.QueryEscape(in.To)
	}
	return link, nil
}

// ProfileDir returns the folder of the window's own browser profile.
func ProfileDir(dirs home.Dirs) string { return filepath.Join(dirs.State, "window") }
