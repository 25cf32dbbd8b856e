// Package client drives a running Belay host from a Go program.
//
// A [Client] is the person: it starts runs with grants, follows what they do,
// and answers their cards. A [Session] is the agent of one run: it calls tools,
// and can approve nothing. Give a model the session, and keep the client.
//
// Any `belay` command starts the host. What has no method here is a route of
// the HTTP API, which [Client.Do] reaches.
package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Client is the person's connection to the host. It is safe for concurrent use.
type Client struct {
	dirs home.Dirs
	conn
}

// Connect finds the user's host, or that of $BELAY_HOME. It starts none.
func Connect() (*Client, error) {
	dirs, err := home.Find()
	if err != nil {
		return nil, err
	}
	if !dirs.Await() {
		return nil, tool.Fail("host_gone", "no host is running. Any command, such as `belay runs`, starts it.")
	}
	return &Client{dirs: dirs, conn: over(dirs.PersonSocket(), "")}, nil
}

// Waiting is one thing that waits for the person. Kind says which of the last
// three fields is set.
type Waiting struct {
	Kind  string    `json:"kind" enum:"approval,proposal,write"`
	ID    string    `json:"id"`
	Run   string    `json:"run_id,omitempty"`
	Since time.Time `json:"since"`

	Approval *event.Approval `json:"approval,omitempty" doc:"A card: an action, a question or a takeover"`
	Proposal *event.Proposal `json:"proposal,omitempty" doc:"A change to Belay's own settings"`
	Write    *event.Write    `json:"write,omitempty" doc:"A write that was sent and got no answer"`
}

// Inbox returns what waits for the person, oldest first: in one run, or with
// run empty, everywhere.
func (c *Client) Inbox(ctx context.Context, run string) (list []Waiting, err error) {
	err = c.Do(ctx, http.MethodGet, "/api/inbox?run="+url.QueryEscape(run), nil, &list)
	return list, err
}

// Approve answers a card with yes, and returns it as it then stands.
func (c *Client) Approve(ctx context.Context, id string, answer event.Answer) (card event.Approval, err error) {
	err = c.Do(ctx, http.MethodPost, "/api/approvals/"+url.PathEscape(id)+"/approve", answer, &card)
	return card, err
}

// Deny answers a card with no. With stop, it also ends the card's run.
func (c *Client) Deny(ctx context.Context, id string, stop bool) error {
	return c.Do(ctx, http.MethodPost, "/api/approvals/"+url.PathEscape(id)+"/deny", map[string]bool{"stop": stop}, nil)
}
