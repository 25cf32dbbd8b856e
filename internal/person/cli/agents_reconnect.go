package cli

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// connection is the run of an MCP client, which may outlive the host. It then
// gets a new run, which inherits its marks and keeps the person's hold on the
// old one: a stopped run stays stopped, and a paused one comes back paused.
type connection struct {
	request client.StartRequest

	mu      sync.Mutex // guards the rest, and is held while a run is replaced
	session *client.Session
	stopped bool
}

func (c *connection) current() *client.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// Call implements [mcp.Run]. A call is never sent again to the new run: its refs
// mean nothing there, and it may have taken effect in the old one.
func (c *connection) Call(ctx context.Context, call tool.Call) (tool.Reply, error) {
	session, outcome := c.current(), "This call may have taken effect, so look before you send it again."
	select {
	case <-session.Ended():
		outcome = "This call was not made."
	default:
		reply, err := session.Call(ctx, call)
		if reason := tool.Reason(err); reason != "host_gone" && reason != "run_ended" {
			return reply, err
		}
	}
	if err := c.replace(ctx, session); err != nil {
		return tool.Reply{}, err
	}
	return tool.Reply{}, tool.Fail("run_replaced", "Belay's host was restarted, and you have a new run, with the same marks. %s "+
		"Windows, sign-ins, refs and approvals are gone: start again with open. Staged files stay with %s, for the person to apply.", outcome, session.ID)
}

func (c *connection) replace(ctx context.Context, old *client.Session) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	stopped := tool.Deny("run_ended", "the person stopped this run, so nothing more can be done in it. They can restart this client for a new one.")
	if c.stopped {
		return stopped
	} else if c.session != old {
		return nil // another call has seen to it
	}
	host, err := daemon.Connect(ctx)
	if err != nil {
		return err
	}
	var was event.Run
	if err := host.Do(ctx, http.MethodGet, runPath(old.ID, ""), nil, &was); err != nil {
		return err
	}
	if c.stopped = was.Status == gate.Stopped; c.stopped {
		return stopped
	}
	_ = old.Close() // if only its socket was away for a moment, this ends it
	next, err := host.Start(ctx, c.request)
	if err != nil {
		return err
	}
	if was.Control != event.Agent {
		if err := host.Do(ctx, http.MethodPost, runPath(next.ID, "/pause"), nil, nil); err != nil {
			return errors.Join(err, next.Close())
		}
	}
	c.session = next
	return nil
}
