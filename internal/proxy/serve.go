package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/tool"
)

const (
	maxConnections = 512 // from one sandbox
	headerTimeout  = time.Minute
)

// RefusalHeader names the reason in a response that the proxy made itself.
const RefusalHeader = "Belay-Refusal"

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// server speaks the proxy protocol to one sandbox. Connections that come out of
// a CONNECT are served by the same http.Server as those that arrive directly.
type server struct {
	*door
	tunnels *tunnels
}

// Serve proxies the connections of a run's surface until l closes or the run ends.
func (p *Proxy) Serve(l net.Listener, r *gate.Run, surface tool.Surface) {
	s := &server{door: p.door(r, surface), tunnels: newTunnels(p.ca, l.Addr())}
	ctx, cancel := context.WithCancel(s.traffic.ctx)
	defer cancel()
	srv := &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, Protocols: new(http.Protocols),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: withHello,
		ErrorLog:    log.New(io.Discard, "", 0), // a guest's broken handshakes are not the host's errors
	}
	srv.Protocols.SetHTTP1(true)
	srv.Protocols.SetHTTP2(true)
	if p.Front != nil {
		srv.Handler = p.Front(r, surface, s)
	}
	context.AfterFunc(ctx, func() { _ = srv.Close() })
	go func() { _ = srv.Serve(s.tunnels) }()
	_ = srv.Serve(netutil.LimitListener(l, maxConnections)) // it ends only by closing
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		s.connect(w, r)
		return
	}
	// The request is decided by, and sent to, the host that it names itself, so
	// what a CONNECT said before it does not matter.
	if !r.URL.IsAbs() {
		if r.URL.Scheme, r.URL.Host = "http", r.Host; r.TLS != nil {
			r.URL.Scheme = "https"
		}
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && r.Method == http.MethodGet {
		s.webSocket(w, r)
		return
	}
	e, resp, err := s.exchange(r, false) //nolint:bodyclose // relay closes it
	if err != nil {
		e.refuse(w, err)
		return
	}
	relay(w, resp)
}

// relay streams a response to the sandbox, and closes it.
func relay(w http.ResponseWriter, resp *http.Response) {
	defer func() { _ = resp.Body.Close() }()
	maps.Copy(w.Header(), resp.Header)
	w.Header().Del(RefusalHeader)
	if resp.Header["Content-Type"] == nil {
		w.Header()["Content-Type"] = nil // no sniffing
	}
	w.WriteHeader(resp.StatusCode)
	flush := http.NewResponseController(w).Flush
	if resp.ContentLength < 0 {
		_ = flush() // a stream may say nothing for a long time
	}
	buffer, _ := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := resp.Body.Read(buffer[:])
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return
			}
		}
		if flushed := flush(); errors.Is(err, io.EOF) || flushed != nil {
			return
		}
		if err != nil {
			// The headers are out, so the client will not take this for a request that was lost.
			panic(http.ErrAbortHandler)
		}
	}
}

// refuse answers in the server's place. A navigation gets 204, which leaves the
// page and its filled form as they are. To a script that would look like success.
func (e *exchange) refuse(w http.ResponseWriter, err error) {
	reply := tool.ReplyTo(err)
	navigation := e.browser() && isNavigation(e.in.Header)
	wanted := !e.browser() || !e.class.Read || isDocument(e.in.Header) || reply.Reason == "limit_reached"
	if wanted && reply.Reason != dropped && e.in.Context().Err() == nil {
		e.refused(err)
	}
	status := http.StatusForbidden
	switch {
	case reply.Reason == "fate_unknown", reply.Outcome == tool.Error && (!navigation || e.unseen):
		status = http.StatusBadGateway
	case navigation:
		status = http.StatusNoContent
	}
	h := w.Header()
	h.Set(RefusalHeader, reply.Reason)
	h.Set("Content-Type", "text/plain; charset=utf-8")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "Belay: "+reply.Reason+": "+reply.Summary+"\n") // a 204 takes no body
}
