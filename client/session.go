package client

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

// Variables that tell a program which run it acts in.
const (
	TokenVariable       = "BELAY_TOKEN"
	AgentSocketVariable = "BELAY_AGENT_SOCKET" // set only inside a sandbox
)

// StartRequest asks for a run.
type StartRequest struct {
	Name   string      `json:"name,omitempty"`
	Door   string      `json:"door,omitempty" doc:"How the agent reaches it: mcp, do, task, model or wrap"`
	Agent  string      `json:"agent,omitempty" doc:"A saved agent"`
	Client string      `json:"client,omitempty" doc:"Runs of one client inherit its marks"`
	Batch  string      `json:"batch,omitempty" doc:"Runs of one batch each have their own work, so one may send what another is sending"`
	Access tool.Access `json:"access,omitzero" required:"false"`
	Wait   string      `json:"wait,omitempty" doc:"How long a call waits for the person, such as 45s"`
	DryRun bool        `json:"dry_run,omitempty" doc:"Gate and show actions, but deliver none"`
	Leased bool        `json:"leased,omitempty" doc:"End the run when its client goes"`
}

// Started is a new run.
type Started struct {
	ID    string `json:"id"`
	Token string `json:"token" doc:"What the agent presents at its door"`
}

// Session is an agent's hold on one run.
type Session struct {
	Started
	door  conn
	lease io.Closer
	ended chan struct{}
}

// Start begins a run. If req.Leased is set, the run ends when the session is
// closed or this process dies.
func (c *Client) Start(ctx context.Context, req StartRequest) (*Session, error) {
	s := &Session{ended: make(chan struct{})}
	if err := c.Do(ctx, http.MethodPost, "/api/runs", req, &s.Started); err != nil {
		return nil, err
	}
	s.door = over(c.dirs.AgentSocket(), s.Token)
	if req.Leased {
		lease, err := s.door.Stream(context.WithoutCancel(ctx), http.MethodGet, "/agent/lease", nil)
		if err != nil {
			return nil, err
		}
		s.lease = lease
		go func() {
			_, _ = io.Copy(io.Discard, lease) // nothing is sent: the end is the message
			close(s.ended)
		}()
	}
	return s, nil
}

// Join returns a session for a run that someone else started. Inside `belay wrap`
// it needs no token.
func Join(token string) (*Session, error) {
	socket := os.Getenv(AgentSocketVariable)
	if own, err := os.ReadFile(home.WrappedToken); err == nil {
		socket, token = home.WrappedSocket, cmp.Or(token, string(own))
	}
	if socket == "" {
		dirs, err := home.Find()
		if err != nil {
			return nil, err
		}
		if !dirs.Await() {
			return nil, tool.Fail("no_such_run", "no run is live. Start one with `belay start`.")
		}
		socket = dirs.AgentSocket()
	}
	return At(socket, token), nil
}

// At returns a session through the agent door at socket.
func At(socket, token string) *Session {
	return &Session{Started: Started{Token: token}, door: over(socket, token)}
}

// Tools returns every tool. The first use of one that is not granted asks the person.
func (s *Session) Tools(ctx context.Context) ([]tool.Contract, error) {
	var tools []tool.Contract
	err := s.door.Do(ctx, http.MethodGet, "/agent/tools", nil, &tools)
	return tools, err
}

// Call makes one call. Whatever the host refuses is a reply, not an error.
func (s *Session) Call(ctx context.Context, call tool.Call) (tool.Reply, error) {
	var reply tool.Reply
	err := s.door.Do(ctx, http.MethodPost, "/agent/call", call, &reply)
	return reply, err
}

// Ended is closed when a leased run is over.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Close lets go of the run, which ends it if it is leased.
func (s *Session) Close() error {
	if s.lease == nil {
		return nil
	}
	return s.lease.Close()
}
