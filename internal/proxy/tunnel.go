package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const tlsHandshake = 0x16 // the first byte of TLS

// tunnel is a connection after its CONNECT.
type tunnel struct {
	net.Conn
	buffered *bufio.Reader
	name     string
	hello    []byte // the browser's first TLS record, which is sent on to the site
}

// helloKey carries a tunnel's hello to the requests that come through it.
type helloKey struct{}

func withHello(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		if t, ok := secure.NetConn().(*tunnel); ok && t.hello != nil {
			return context.WithValue(ctx, helloKey{}, t.hello)
		}
	}
	return ctx
}

// peekRecord returns a copy of the next TLS record, or nil, and leaves it to be read.
func (t *tunnel) peekRecord() []byte {
	const head = 5 // bytes, of which the last two are the length
	record, err := t.buffered.Peek(head)
	if err == nil {
		size := head + int(binary.BigEndian.Uint16(record[3:]))
		t.buffered = bufio.NewReaderSize(t.buffered, size)
		record, err = t.buffered.Peek(size)
	}
	if err != nil {
		return nil
	}
	return slices.Clone(record)
}

// Read reports a deadline as the standard library does. net/http ends reads with
// one all the time, and TLS takes a multiplexer's own error for a broken connection.
func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.buffered.Read(p)
	if os.IsTimeout(err) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// tunnels is a listener of intercepted tunnels.
type tunnels struct {
	config *tls.Config
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newTunnels(ca *authority, addr net.Addr) *tunnels {
	return &tunnels{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{}), config: &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"h2", "http/1.1"}, // over HTTP/1, six held requests stall a site
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			t, ok := hello.Conn.(*tunnel)
			if !ok {
				return nil, errors.New("not a tunnel")
			}
			return ca.leaf(t.name)
		},
	}}
}

func (l *tunnels) Addr() net.Addr { return l.addr }

func (l *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnels) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// connect accepts a CONNECT. It contacts nobody: the requests inside are decided
// one by one. Whatever is not HTTP gets no further.
func (s *server) connect(w http.ResponseWriter, r *http.Request) {
	u := &url.URL{Scheme: "https", Host: r.Host, Path: "/"}
	var err error
	if u.Host, err = request.Host(u); err != nil || r.TLS != nil {
		http.Error(w, "Belay: CONNECT needs a host and port, outside any other tunnel.", http.StatusBadRequest)
		return
	}
	if s.run.PassThrough(u.String()) && !strings.HasSuffix(r.Host, ":80") {
		s.passThrough(w, r, u)
		return
	}
	t, err := establish(w, u.Hostname())
	if err != nil {
		return
	}
	_ = t.SetReadDeadline(time.Now().Add(headerTimeout))
	first, err := t.buffered.Peek(1)
	secure := err == nil && first[0] == tlsHandshake
	if secure && s.browser() {
		t.hello = t.peekRecord()
	}
	if err = errors.Join(err, t.SetReadDeadline(time.Time{})); err != nil {
		_ = t.Close()
		return
	}
	var conn net.Conn = t
	if secure {
		conn = tls.Server(t, s.tunnels.config)
	}
	select {
	case s.tunnels.conns <- conn:
	case <-s.tunnels.closed:
		_ = t.Close()
	}
}

func establish(w http.ResponseWriter, name string) (*tunnel, error) {
	conn, rw, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &tunnel{Conn: conn, buffered: rw.Reader, name: name}, nil
}

// passThrough carries TLS that it cannot read, to a site that the person chose.
// In a browser the gate asks about each acting step instead. Nothing else has
// steps to ask about, so there each connection is a write.
func (s *server) passThrough(w http.ResponseWriter, r *http.Request, u *url.URL) {
	e := s.begin(r.Clone(r.Context()))
	e.in.URL, e.audit.Host, e.audit.URL, e.audit.Class = u, u.Host, auditURL(u), "tunnel"
	far, err := e.openTunnel(r.Context())
	if err != nil {
		e.record(err)
		e.refuse(w, err)
		return
	}
	m := duplex{&meter{e: e, body: far, url: u.String(), done: func() {}}}
	near, err := establish(w, u.Hostname())
	if err != nil {
		_ = m.Close()
		return
	}
	ctx, end := context.WithCancel(r.Context())
	context.AfterFunc(ctx, func() { _, _ = near.Close(), m.Close() })
	defer end()
	go func() {
		defer end()
		_, _ = io.Copy(near.Conn, m)
	}()
	_, _ = io.Copy(whileGranted{e, m}, near)
}

func (e *exchange) openTunnel(ctx context.Context) (conn net.Conn, err error) {
	u := e.in.URL
	if e.setup, err = e.proxy.current(); err != nil {
		return nil, err
	}
	if err = e.proxy.refuseOwn(u); err != nil {
		return nil, err
	}
	switch {
	case e.takenOver(): // nothing in it can be traced
		e.theirs, e.unseen = true, true
		err = e.letPass(ctx)
	case e.browser():
		err = e.run.Check(ctx, e.wholeSite())
	default:
		e.permit, err = e.run.Authorize(ctx, gate.Action{
			Action:  policy.Action{Capability: policy.External, Verb: http.MethodConnect, Target: u.Host + "/", Risk: tool.R3},
			Surface: e.surface, Held: true, Summary: "Open a connection to " + u.Host,
			Consequences: []string{"This site is set to pass through, so Belay cannot see or hold what is sent on the connection."},
		})
	}
	if err != nil {
		return nil, err
	}
	to, err := e.reach(ctx)
	if err == nil {
		err = e.run.Count(ctx, u.String(), 1, 0)
	}
	if err == nil {
		// Nobody can tell whether what comes back is behind a login.
		err = errors.Join(e.run.Mark(ctx, policy.Outside, u.String()), e.run.Mark(ctx, policy.Private, u.String()))
	}
	if err != nil {
		return nil, e.settle(event.NotSent, err)
	}
	if conn, err = e.setup.tunnel(ctx, u, to); err != nil {
		return nil, e.settle(event.NotSent, unreachable(u, err))
	}
	if e.permit != nil {
		if err := e.permit.Settle(ctx, event.Done, "connected"); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// wholeSite returns a tunnel as a read of documents, since it may carry any.
func (e *exchange) wholeSite() gate.Action {
	a := e.visit(false)
	a.Verb = "read"
	return a
}

// whileGranted ends a tunnel once its grant is revoked.
type whileGranted struct {
	e *exchange
	w io.Writer
}

func (g whileGranted) Write(p []byte) (int, error) {
	e, visit := g.e, g.e.wholeSite()
	// Any of these bytes may be a write.
	if err := e.run.AwaitResume(e.in.Context()); err != nil {
		return 0, err
	}
	if !e.run.PassThrough(visit.Target) || e.permit == nil && !e.takenOver() && !e.run.Allows(e.traffic.ctx, visit) {
		return 0, net.ErrClosed
	}
	return g.w.Write(p)
}
