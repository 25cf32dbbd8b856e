package ports

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// front stands before the proxy for one sandbox.
type front struct {
	*Service
	run     *run.Run
	surface tool.Surface
	proxy   http.Handler
}

// Front returns what serves a sandbox: the run's own servers, and else the proxy.
func (s *Service) Front(g *gate.Run, surface tool.Surface, proxy http.Handler) http.Handler {
	r, live := s.Runs.Get(g.ID())
	if !live || !sandboxes.Workplace(surface) && surface != tool.BrowserSurface {
		return proxy
	}
	return &front{s, r, surface, proxy}
}

func addressOf(req *http.Request) *url.URL {
	u := *req.URL
	if !u.IsAbs() {
		if u.Scheme, u.Host = "http", req.Host; req.TLS != nil {
			u.Scheme = "https"
		}
	}
	return &u
}

func (f *front) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	ctx, u := req.Context(), addressOf(req)
	port, browser := loopbackPort(u), f.surface == tool.BrowserSurface
	// The proxy opens a browser's tunnels, and their requests come back here. A page
	// of the agent's must not pass for one into which a secret is typed.
	if port == 0 || browser && (req.Method == http.MethodConnect || f.HasSecret(ctx, f.run.Gate, u)) {
		f.proxy.ServeHTTP(w, req)
		return
	}
	if conn := f.dial(ctx, f.run, f.surface, port); conn != nil {
		defer conn.Close()
		f.serve(w, req, u, conn)
		return
	}
	granted := func() bool {
		return f.run.Gate.Allows(ctx, gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: u.String()}, Surface: f.surface, Held: true})
	}
	_, shown := f.state(f.run).shown.Load(port) // then a page of the agent's has that origin, and must not pass for the person's site
	switch _, served := f.state(f.run).served.Load(port); {
	case browser && (shown || served && !granted()):
		http.Error(w, fmt.Sprintf("Nothing listens on this run's port %d now. Start its server again.", port), http.StatusBadGateway)
	case browser || granted():
		f.proxy.ServeHTTP(w, req)
	case served || !sandbox.HostListens(port):
		panic(http.ErrAbortHandler) // as a refused connection would, this keeps a script that waits for its server waiting
	default:
		ctx, withdraw := context.WithCancel(ctx)
		defer withdraw()
		go func() { // the person need not answer if the run's own server was only starting
			for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil && !granted(); <-tick {
				if slices.Contains(f.Listening(ctx, f.run), port) {
					withdraw()
				}
			}
		}()
		f.proxy.ServeHTTP(w, req.WithContext(ctx))
	}
}

func (f *front) serve(w http.ResponseWriter, req *http.Request, u *url.URL, conn net.Conn) {
	if req.Method == http.MethodConnect {
		if near, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
			_, _ = io.CopyN(conn, buffered, int64(buffered.Reader.Buffered()))
			sandbox.Join(near, conn)
		}
		return
	}
	if f.surface != tool.BrowserSurface {
		relay(w, req, u, conn, nil)
		return
	}
	if err := f.admitPage(req, u); err != nil {
		http.Error(w, "Belay: "+tool.ReplyTo(err).Summary, http.StatusForbidden)
		return
	}
	relay(w, req, u, conn, func(resp *http.Response) {
		for _, cookie := range resp.Cookies() {
			f.state(f.run).cookies.Store(cookie.Name, true)
		}
	})
}

// admitPage readies a browser's request for the run's own server.
func (f *front) admitPage(req *http.Request, u *url.URL) error {
	if origin, err := url.Parse(req.Header.Get("Origin")); err != nil || origin.String() != "" && loopbackPort(origin) == 0 {
		return tool.Deny("not_granted", "A page from outside cannot use the run's own server.")
	}
	// A browser sends localhost's cookies to every port, those of a login too.
	if slices.ContainsFunc(f.run.Info().Causes, func(c event.Cause) bool {
		return c.Mark == policy.Private && loopbackPort(&url.URL{Scheme: "http", Host: c.Site}) != 0
	}) {
		cookies := req.Cookies()
		req.Header.Del("Cookie")
		for _, cookie := range cookies {
			if _, own := f.state(f.run).cookies.Load(cookie.Name); own {
				req.AddCookie(cookie)
			}
		}
	}
	_, shown := f.state(f.run).shown.Load(loopbackPort(u))
	if dest := req.Header.Get("Sec-Fetch-Dest"); shown && dest != "" && dest != "document" && !strings.HasSuffix(dest, "frame") {
		return nil
	}
	// What the agent serves runs in its browser, just as a script that it evaluates does.
	err := f.run.Gate.Check(req.Context(), gate.Action{
		Action: policy.Action{Capability: policy.Site, Verb: "evaluate", Target: u.Scheme + "://" + u.Host + "/", Own: true}, Surface: f.surface,
	})
	if err == nil {
		f.state(f.run).shown.Store(loopbackPort(u), true)
	}
	return err
}

// over returns a transport for one request on a connection to a run's own server,
// which no certificate vouches for.
func over(conn net.Conn) http.RoundTripper {
	return &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true, DisableCompression: true,
	}
}

func relay(w http.ResponseWriter, req *http.Request, u *url.URL, conn net.Conn, amend func(*http.Response)) {
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = u
			for name, values := range r.In.Header { // the server is meant to see what it would without Belay
				if name == "Forwarded" || strings.HasPrefix(name, "X-Forwarded-") {
					r.Out.Header[name] = values
				}
			}
		},
		Transport: over(conn), FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(resp *http.Response) error {
			if amend != nil {
				amend(resp)
			}
			return nil
		},
	}).ServeHTTP(w, req)
}

// Fetcher returns a transport that tries the run's own servers before next.
func (s *Service) Fetcher(g *gate.Run, next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if r, live := s.Runs.Get(g.ID()); live && loopbackPort(req.URL) != 0 {
			if conn := s.dial(req.Context(), r, "", loopbackPort(req.URL)); conn != nil {
				return over(conn).RoundTrip(req)
			}
		}
		return next.RoundTrip(req)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
