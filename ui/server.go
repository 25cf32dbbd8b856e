package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
)

// contentPolicy lets the page run its own bundle and talk to its own origin.
// Trusted Types with no policy means that no string can ever become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; " +
	"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Config says what a [Server] serves, and where.
type Config struct {
	// Address is HOST:PORT. The default is the port of 127.0.0.1 that State
	// names, or a free one.
	Address string
	// Name is the HOST[:PORT] that browsers use, where that is not Address.
	Name string
	// TLS is required for any address but loopback.
	TLS *tls.Config

	// API answers a request under /api/ for the person who sent it.
	API func(w http.ResponseWriter, r *http.Request, person string)
	// Join, if set, redeems an invitation for a lasting credential.
	Join func(ctx context.Context, code string) (credential string, err error)
	// Identify, if set, says whose lasting credential this is.
	Identify func(ctx context.Context, credential string) (person string, ok bool)
	// State is what the last server kept, and Keep, if set, stores it anew.
	State State
	Keep  func(State) error
	// Now is the clock. The default is [time.Now].
	Now func() time.Time
}

// Server serves the window.
type Server struct {
	config   Config
	origin   url.URL
	addr     net.Addr
	server   *http.Server
	end      context.CancelFunc // of every request
	key      string             // see [Server.prove]
	keeping  sync.Mutex         // keeps the stored states in order
	links    tickets
	sessions tickets
}

// Listen starts a server.
func Listen(ctx context.Context, c Config) (*Server, error) {
	anyPort := c.Address == ""
	if anyPort {
		c.Address = fmt.Sprint("127.0.0.1:", c.State.Port)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if at, err := netip.ParseAddrPort(c.Address); c.TLS == nil && (err != nil || !at.Addr().IsLoopback()) {
		return nil, fmt.Errorf("%s is not a loopback address and port, so it needs a TLS certificate", c.Address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Address)
	if err != nil && anyPort { // whoever has the old port may have been shown the old credentials
		c.State = State{}
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, err
	}
	s := &Server{config: c, addr: listener.Addr(), origin: url.URL{Scheme: "http", Host: listener.Addr().String()}}
	s.key, s.sessions.issued = cmp.Or(c.State.Key, rand.Text()), c.State.Sessions
	if err := s.keep(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if c.Name != "" {
		s.origin.Host = strings.ToLower(c.Name)
		if _, _, err := net.SplitHostPort(c.Name); err != nil {
			_, port, _ := net.SplitHostPort(s.addr.String())
			s.origin.Host = net.JoinHostPort(strings.Trim(s.origin.Host, "[]"), port)
		}
	}
	if c.TLS != nil {
		s.origin.Scheme, s.origin.Host = "https", strings.TrimSuffix(s.origin.Host, ":443")
		listener = tls.NewListener(listener, c.TLS)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", assets(embedded))
	mux.Handle("GET /{file}", assets(embedded))
	mux.HandleFunc("GET /proof", s.prove)
	mux.HandleFunc("POST /session", s.signIn)
	mux.HandleFunc("/api/{path...}", s.api)
	s.server = &http.Server{Handler: s.guard(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	life, end := context.WithCancel(context.Background())
	s.end, s.server.BaseContext = end, func(net.Listener) context.Context { return life }
	go func() { _ = s.server.Serve(listener) }() // until Close
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.addr }

// URL returns the page's address, which by itself lets nobody in.
func (s *Server) URL() string { return s.origin.String() + "/" }

// Link returns an address that signs person in, once, within ten minutes. The
// code is in the fragment, so that fetching the link does not spend or log it.
func (s *Server) Link(person string) string {
	return s.URL() + "#code=" + s.links.issue(person, s.config.Now(), linkLife)
}

// Close stops the server.
func (s *Server) Close() error {
	s.end() // the server does not close a WebSocket
	return s.server.Close()
}

// guard refuses what a page of another origin could make a browser send.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		switch {
		case !strings.EqualFold(r.Host, s.origin.Host):
			refuse(w, http.StatusMisdirectedRequest, "wrong_host", "Belay answers only at "+s.URL())
		case origin != "" && origin != s.origin.String(),
			site != "" && site != "same-origin" && site != "none" && r.URL.Path != "/":
			refuse(w, http.StatusForbidden, "wrong_origin", "Only Belay's own page may use this address.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// signIn exchanges a link's code, or an invitation, for a credential.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	var in struct{ Code, Invite string }
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&in); err != nil {
		refuse(w, http.StatusBadRequest, "bad_request", `Send {"code": "..."}, with the code of a link from "belay url".`)
		return
	}
	credential, err := "", errors.New("this link was used already, or is over ten minutes old: run `belay url` for another")
	if person, ok := s.links.find(in.Code, s.config.Now(), true); ok {
		credential = s.sessions.issue(person, s.config.Now(), sessionLife)
		err = s.keep()
	} else if in.Invite != "" && s.config.Join != nil {
		credential, err = s.config.Join(r.Context(), in.Invite)
	}
	if err != nil {
		refuse(w, http.StatusUnauthorized, "bad_link", err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"credential": credential})
}

func (s *Server) api(w http.ResponseWriter, r *http.Request) {
	secret := credential(r)
	person, ok := s.sessions.find(secret, s.config.Now(), false)
	if !ok && secret != "" && s.config.Identify != nil {
		person, ok = s.config.Identify(r.Context(), secret)
	}
	if !ok {
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, "not_signed_in", "This needs a person's credential. Open a link from `belay url`.")
		return
	}
	r.Header.Del("Authorization")
	s.config.API(w, r, person)
}

// credential returns a request's bearer token. A browser cannot set a header on
// a WebSocket, so there it is offered as the subprotocol "bearer.TOKEN".
func credential(r *http.Request) string {
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if token, ok := strings.CutPrefix(strings.TrimSpace(protocol), "bearer."); ok {
			return token
		}
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func refuse(w http.ResponseWriter, status int, reason, message string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"status": status, "outcome": "denied", "reason": reason, "detail": message})
}
