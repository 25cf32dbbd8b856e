package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// queuedLimit is how many messages are read ahead while one is held.
const queuedLimit = 32

// heartbeat matches the keep-alives of the usual libraries, which carry nothing.
var heartbeat = regexp.MustCompile(`(?i)^\s*("?p[io]ng"?|\{\}|\{\s*"(type|op|event|action)"\s*:\s*("(p[io]ng|heartbeat|keepalive)"|6)\s*\}\x1e?)?\s*$`)

// enginePacket matches those of Engine.IO, which under any other protocol may be an answer or a bid.
var enginePacket = regexp.MustCompile(`^([235]|2probe)$`)

func isHeartbeat(u *url.URL, data []byte) bool {
	return heartbeat.Match(data) || u.Query().Has("EIO") && enginePacket.Match(data)
}

// message is one WebSocket message on its way out.
type message struct {
	*exchange
	kind    websocket.MessageType
	data    []byte
	opaque  bool
	decided chan error // for one that is judged by itself
}

// upload sends the sandbox's messages on, in order. It reads ahead, so that
// those of one action share a card, and go stale when their sender leaves.
func (e *exchange) upload(ctx context.Context, near, far *websocket.Conn) error {
	var origin string
	if e.browser() {
		origin = e.in.Header.Get("Origin")
	}
	socket := e.causes.Socket(origin, e.req.Target())
	defer socket.Close()
	sender, gone := context.WithCancelCause(ctx)
	messages := make(chan *message, queuedLimit)
	defer func() {
		gone(nil)
		go abandon(messages)
	}()
	go func() {
		defer close(messages)
		for sender.Err() == nil {
			kind, data, err := near.Read(ctx)
			if closed, ok := errors.AsType[websocket.CloseError](err); ok {
				err = websocket.CloseError{Code: closed.Code} // its reason is text that nobody approved
			}
			if err != nil {
				gone(err)
				return
			}
			messages <- e.readMessage(sender, socket, kind, data)
		}
	}()
	for m := range messages {
		if err := e.sendMessage(sender, ctx, socket, far, m); err != nil {
			if sender.Err() != nil {
				break
			}
			m.refused(err)
			return websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "refused by Belay"}
		}
	}
	return context.Cause(sender)
}

// abandon settles the messages that were allowed, but stood behind one that was not.
func abandon(messages <-chan *message) {
	for m := range messages {
		if m.decided != nil && <-m.decided == nil {
			_ = m.settle(event.NotSent, errors.New("its connection had closed")) // nobody is left to tell
		}
	}
}

// readMessage finds what a message is, and starts to decide it if it is a write.
// What a page sends before any input has reached it is its own talk with its server.
func (e *exchange) readMessage(ctx context.Context, socket *cause.Socket, kind websocket.MessageType, data []byte) *message {
	m := &message{exchange: e.begin(e.in), kind: kind, data: data}
	m.setup, m.audit.Method, m.audit.Host, m.audit.URL = e.setup, request.WebSocket, e.in.URL.Host, auditURL(e.in.URL)
	if secrets := e.proxy.config.Secrets; secrets != nil {
		if err := secrets.CheckMessage(e.run, e.in.URL, data); err != nil {
			m.decided = make(chan error, 1)
			m.decided <- err
			return m
		}
	}
	m.req = request.Parse(request.WebSocket, e.in.URL, http.Header{"Cookie": e.in.Header["Cookie"], "Origin": e.in.Header["Origin"]}, request.Bytes(data))
	if !isHeartbeat(e.in.URL, data) && !e.callsModel(ctx, data) {
		m.class = request.Classify(m.req, e.rules())
	}
	if m.class.Read {
		e.causes.Skip(ctx, m.req, int64(len(data)))
		return m
	}
	m.trace(context.WithoutCancel(ctx))
	if m.opaque = socket.Opaque(m.cause); m.opaque || m.cause.Untouched() {
		m.opaque = m.opaque && !m.cause.Untouched()
		return m
	}
	m.decided = make(chan error, 1)
	go func() { m.decided <- m.decide(ctx) }()
	return m
}

// sendMessage sends a message once it is allowed.
func (e *exchange) sendMessage(sender, ctx context.Context, socket *cause.Socket, far *websocket.Conn, m *message) error {
	var err error
	if m.decided != nil {
		err = <-m.decided
	} else {
		err = e.mayTalk(sender, socket, m)
	}
	if err == nil {
		if err = e.markMessage(ctx, m.data); err != nil {
			err = m.settle(event.NotSent, err)
		} else if err = far.Write(ctx, m.kind, m.data); err != nil {
			err = m.settle(event.Unknown, err)
		} else {
			m.audit.Sent = int64(len(m.data))
			err = m.permit.Settle(context.WithoutCancel(ctx), event.Done, "sent")
		}
	}
	if m.decided != nil || m.permit != nil {
		m.record(err)
	}
	return err
}

// mayTalk decides a message that is no write by itself: a read, or one on an
// opaque socket, for which the agent's actions answer.
func (e *exchange) mayTalk(ctx context.Context, socket *cause.Socket, m *message) (err error) {
	if m.cause != nil {
		defer m.cause.Decided(false, "")
	}
	if visit := m.visit(false); (!e.theirs || !e.takenOver()) && e.permit == nil && !e.run.Allows(ctx, visit) {
		if err := m.ask(ctx, visit); err != nil {
			return err
		}
	}
	if !m.opaque {
		return nil
	}
	if a, agreed, open := socket.Unasked(); open {
		a.Surface, a.Private = e.surface, privateLiteral(e.in.URL)
		if m.permit, err = e.run.Authorize(ctx, a); err != nil {
			return err
		}
		agreed()
	}
	if e.run.Prohibits(gate.Action{Action: policy.Action{Capability: policy.External, Verb: request.WebSocket, Target: m.req.Target()}}) {
		return errProhibited(e.in.URL)
	}
	return e.run.AwaitResume(ctx)
}
