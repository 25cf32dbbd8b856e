package plugin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

// remote carries a remote plugin's requests to the proxy, with its credential.
type remote struct {
	plugin  Plugin
	origin  *url.URL
	life    context.Context
	carrier http.RoundTripper
	// credential returns the header's value. Stale is one that was just turned away.
	credential func(ctx context.Context, stale string) (string, error)

	mu   sync.Mutex // guards last
	last error      // why the latest request failed, which the SDK words anew

	reached atomic.Bool // a request may have arrived since the latest call began
}

func (s *Service) openRemote(ctx context.Context, r *run.Run, p Plugin) (*connection, mcp.Transport, error) {
	origin, err := url.Parse(p.URL)
	if err != nil {
		return nil, nil, err
	}
	via := &remote{plugin: p, origin: origin, carrier: s.cfg.Carrier(r.Gate, p.Surface())}
	switch {
	case p.OAuth:
		via.credential = func(ctx context.Context, stale string) (string, error) {
			token, err := s.tokens.access(ctx, p, via.carrier, strings.TrimPrefix(stale, "Bearer "))
			return "Bearer " + token, err
		}
	case len(p.Secrets) > 0:
		value, err := s.cfg.Secrets.Placeholder(ctx, r.Gate, p.Secrets[0])
		if err != nil {
			return nil, nil, err
		}
		if p.Header == "" {
			value = "Bearer " + value
		}
		via.credential = func(context.Context, string) (string, error) { return value, nil }
	}
	var stop context.CancelFunc
	via.life, stop = context.WithCancel(r.Context())
	return &connection{remote: via, stop: stop}, &mcp.StreamableClientTransport{
		Endpoint: p.URL, HTTPClient: &http.Client{Transport: via}, DisableStandaloneSSE: true, MaxRetries: 2, MaxEventSize: MaxMessage,
	}, nil
}

func (t *remote) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = err
}

func (t *remote) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

// RoundTrip implements [http.RoundTripper].
func (t *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, presented, err := t.send(req, "")
	if err == nil && resp.StatusCode == http.StatusUnauthorized && t.plugin.OAuth && req.GetBody != nil {
		_ = resp.Body.Close() // it was turned away unread, so it can be sent again
		req = req.Clone(req.Context())
		if req.Body, err = req.GetBody(); err == nil {
			resp, _, err = t.send(req, presented)
		}
	}
	if err == nil {
		if err = t.turnedAway(resp); err != nil {
			_ = resp.Body.Close()
		}
	}
	if req.Method == http.MethodPost && !errors.Is(err, tool.ErrNotDelivered) {
		t.reached.Store(true)
	}
	if err != nil {
		if tool.Reason(err) != "" && req.Method == http.MethodPost {
			t.note(err)
		}
		return nil, err
	}
	return resp, nil
}

func (t *remote) send(req *http.Request, stale string) (resp *http.Response, presented string, err error) {
	ctx, cancel := context.WithCancel(req.Context())
	unwatch := context.AfterFunc(t.life, cancel)
	done := func() { unwatch(); cancel() }
	req = req.Clone(ctx)
	for name, value := range t.plugin.Headers {
		req.Header.Set(name, value)
	}
	if t.credential != nil && req.URL.Host == t.origin.Host && req.URL.Scheme == t.origin.Scheme {
		if presented, err = t.credential(ctx, stale); err != nil {
			done()
			return nil, "", errors.Join(err, tool.ErrNotDelivered)
		}
		req.Header.Set(t.plugin.credentialHeader(), presented)
	}
	if resp, err = t.carrier.RoundTrip(req); err != nil {
		done()
		return nil, "", err
	}
	resp.Body = &bounded{ReadCloser: resp.Body, left: 2 * MaxMessage, done: done}
	return resp, presented, nil
}

func (s Spec) credentialHeader() string {
	if s.Header == "" || s.OAuth {
		return "Authorization"
	}
	return s.Header
}

func (t *remote) turnedAway(resp *http.Response) error {
	var refusal error
	switch name := t.plugin.Name; {
	case resp.StatusCode == http.StatusTooManyRequests:
		refusal = tool.Fail("rate_limited", "%s has had too many requests (Retry-After: %.40q). Try again later.", name, resp.Header.Get("Retry-After"))
	case resp.StatusCode != http.StatusUnauthorized:
		return nil
	case t.plugin.OAuth:
		refusal = signedOut(name)
	default:
		refusal = tool.Fail("plugin_signed_out", "%s wants a valid credential. The person can add it again with --secret NAME or --oauth.", name)
	}
	return errors.Join(refusal, tool.ErrNotDelivered)
}

// bounded is a response's body that fails once it has given too much.
type bounded struct {
	io.ReadCloser
	left int
	done func()
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; b.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func (b *bounded) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
