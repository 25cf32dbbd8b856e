package proxy

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
)

const (
	maxMessage  = 16 << 20
	queuedLimit = 16 // messages read ahead while one is held
)

// heartbeat matches the keep-alives of the usual libraries, which carry nothing.
var heartbeat = regexp.MustCompile(`(?i)^\s*("?p[io]ng"?|\{\}|\{\s*"(type|op|event|action)"\s*:\s*("(p[io]ng|heartbeat|keepalive)"|6)\s*\}\x1e?)?\s*$`)

// enginePacket matches those of Engine.IO, which under any other protocol may be an answer or a bid.
var enginePacket = regexp.MustCompile(`^([235]|2probe)$`)

func isHeartbeat(u *url.URL, data []byte) bool {
	return heartbeat.Match(data) || u.Query().Has("EIO") && enginePacket.Match(data)
}

// handshake is the transport of one WebSocket's opening request.
type handshake struct {
	door     *door
	exchange *exchange
	err      error
}

func (h *handshake) RoundTrip(r *http.Request) (resp *http.Response, _ error) {
	h.exchange, resp, h.err = h.door.exchange(r, true)
	return resp, h.err
}

// webSocket ends a WebSocket on both sides, so that it sees whole messages.
// Opening one is a read.
func (s *server) webSocket(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	h := &handshake{door: s.door}
	options := &websocket.DialOptions{HTTPHeader: r.Header.Clone(), HTTPClient: &http.Client{
		Transport: h, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	options.HTTPHeader.Del("Sec-Websocket-Extensions")
	for _, offered := range r.Header.Values("Sec-Websocket-Protocol") {
		options.Subprotocols = append(options.Subprotocols, strings.Fields(strings.ReplaceAll(offered, ",", " "))...)
	}
	far, resp, err := websocket.Dial(ctx, r.URL.String(), options) //nolint:bodyclose // Dial owns it
	switch {
	case h.err != nil:
		h.exchange.refuse(w, h.err)
		return
	case err != nil && resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		w.WriteHeader(resp.StatusCode)
		return
	case err != nil:
		http.Error(w, "Belay: the site did not open a WebSocket.", http.StatusBadGateway)
		return
	}
	defer func() { _ = far.CloseNow() }()
	maps.Copy(w.Header(), http.Header{"Set-Cookie": resp.Header["Set-Cookie"]})
	// Checking the origin is the far end's business, and it has done so.
	near, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: strings.Fields(far.Subprotocol())})
	if err != nil {
		return
	}
	defer func() { _ = near.CloseNow() }()
	near.SetReadLimit(maxMessage)
	far.SetReadLimit(maxMessage)
	go func() {
		defer cancel()
		closeLike(near, h.exchange.download(ctx, far, near))
	}()
	err = h.exchange.upload(ctx, near, far)
	closeLike(near, err)
	closeLike(far, err)
}

// closeLike passes on the way in which the other side closed.
func closeLike(conn *websocket.Conn, cause error) {
	if closed, ok := errors.AsType[websocket.CloseError](cause); ok {
		_ = conn.Close(closed.Code, closed.Reason)
	}
	_ = conn.CloseNow()
}

func (e *exchange) download(ctx context.Context, far, near *websocket.Conn) error {
	for {
		kind, data, err := far.Read(ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok {
			return websocket.CloseError{Code: closed.Code, Reason: e.scrubber().Redact(closed.Reason)}
		}
		if err != nil {
			return err
		}
		if err := e.markMessage(ctx, data); err != nil {
			return err
		}
		if r := e.scrubber(); r != nil {
			data = []byte(r.Redact(string(data)))
		}
		if err := near.Write(ctx, kind, data); err != nil {
			return err
		}
	}
}

type message struct {
	kind    websocket.MessageType
	data    []byte
	steered bool // the agent may have caused it
}

// upload sends the sandbox's messages on, in order. It reads ahead, so that a
// held message goes stale when its sender leaves.
func (e *exchange) upload(ctx context.Context, near, far *websocket.Conn) error {
	var fresh time.Time // input before this was to some earlier page
	if opened := e.traffic.opened.Load(); opened != nil {
		fresh = *opened
	}
	sender, gone := context.WithCancelCause(ctx)
	defer gone(nil)
	messages := make(chan message, queuedLimit)
	go func() {
		defer close(messages)
		for {
			kind, data, err := near.Read(ctx)
			if closed, ok := errors.AsType[websocket.CloseError](err); ok {
				err = websocket.CloseError{Code: closed.Code} // its reason is text that nobody approved
			}
			if err != nil {
				gone(err)
				return
			}
			select {
			case messages <- message{kind: kind, data: data}:
			case <-sender.Done():
				return
			}
		}
	}()
	for m := range messages {
		input, _ := e.run.LastInput(e.surface)
		m.steered = !e.browser() || input.At.After(fresh)
		if err := e.sendMessage(sender, ctx, far, m); err != nil {
			if sender.Err() != nil {
				break
			}
			e.traffic.refused(err)
			return websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "refused by Belay"}
		}
	}
	return context.Cause(sender)
}

// sendMessage decides and sends one message. What a page sends before the agent
// has touched it is the page's own talk with its server; after that it is a write.
func (e *exchange) sendMessage(sender, socket context.Context, far *websocket.Conn, m message) error {
	one := e.begin(e.in)
	one.audit.Method, one.audit.Host, one.audit.URL = request.WebSocket, e.in.URL.Host, auditURL(e.in.URL)
	if secrets := e.proxy.config.Secrets; secrets != nil {
		if err := secrets.CheckMessage(e.run, e.in.URL, m.data); err != nil {
			one.record(err)
			return err
		}
	}
	if err := e.markMessage(socket, m.data); err != nil {
		return err
	}
	if m.steered && !isHeartbeat(e.in.URL, m.data) {
		u := *e.in.URL
		u.RawQuery = ""
		one.req = request.Parse(request.WebSocket, &u, http.Header{"Cookie": e.in.Header["Cookie"]}, request.Bytes(m.data))
		one.class = request.Classify(one.req, e.rules())
	}
	if one.class.Read {
		if visit := one.visit(false); !one.manual && !e.run.Allows(socket, visit) && e.permit == nil {
			if err := one.ask(sender, visit); err != nil {
				return err
			}
		}
		return far.Write(socket, m.kind, m.data)
	}
	err := one.decide(sender)
	if err == nil {
		one.audit.Sent = int64(len(m.data))
		if err = far.Write(socket, m.kind, m.data); err != nil {
			err = one.settle(gate.Unknown, err)
		} else if one.permit != nil {
			err = one.permit.Settle(context.WithoutCancel(socket), gate.Done, "sent")
		}
	}
	one.record(err)
	return err
}
