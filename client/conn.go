package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

// conn makes JSON requests over one socket.
type conn struct {
	http  *http.Client
	token string
}

func over(socket, token string) conn {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return home.Dial(ctx, socket)
	}
	return conn{http: &http.Client{Transport: &http.Transport{DialContext: dial}}, token: token}
}

// Do sends in as JSON, unless it is nil, and decodes the answer into out,
// unless that is nil. The host's errors come back as a [*tool.Refusal].
func (c conn) Do(ctx context.Context, method, path string, in, out any) error {
	body, err := c.Stream(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return lost(ctx, err)
	}
	if out == nil || len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, out)
}

// Stream is Do for an answer that the caller reads and closes.
func (c conn) Stream(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var body io.Reader
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://belay"+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, lost(ctx, err)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		defer resp.Body.Close()
		return nil, refusal(resp)
	}
	return resp.Body, nil
}

func lost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return tool.Fail("host_gone", "the host did not answer (%v), and its runs end with it. "+
		"An action under way may have happened: check `belay ledger show`, then start a new run.", err)
}

func refusal(resp *http.Response) error {
	var p struct {
		Detail, Reason string
		Outcome        tool.Outcome
		Errors         []struct{ Message, Location string }
	}
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if json.Unmarshal(data, &p) != nil {
		return tool.Fail("bad_request", "the host answered %q. If Belay was just upgraded, run `belay quit` and try again.",
			strings.TrimSpace(string(data)))
	}
	if p.Reason == "" {
		p.Reason, p.Outcome = "bad_request", tool.Error
	}
	for _, e := range p.Errors {
		p.Detail += fmt.Sprintf("; %s: %s", e.Location, e.Message)
	}
	return &tool.Refusal{Outcome: p.Outcome, Reason: p.Reason, Message: p.Detail}
}
