package proxytest

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Request is one that a site received.
type Request struct {
	Method, URI, Proto, Body string
	Header                   http.Header
}

// Site is a server on loopback that remembers its requests.
type Site struct {
	*httptest.Server
	Host string

	mu       sync.Mutex // guards requests
	requests []Request
}

// Site serves plain HTTP. With a nil handler it answers "ok".
func (h *Host) Site(handler http.HandlerFunc) *Site {
	s := h.site(handler)
	s.Start()
	return s
}

// SecureSite serves HTTPS and HTTP/2, with a certificate that it writes to ca.pem.
// If instead is given, that chooses the protocols.
func (h *Host) SecureSite(handler http.HandlerFunc, instead ...func(*Site)) *Site {
	s := h.site(handler)
	s.EnableHTTP2 = instead == nil
	for _, setUp := range instead {
		setUp(s)
	}
	s.StartTLS()
	Must(h.t, os.WriteFile(filepath.Join(h.Dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	return s
}

func (h *Host) site(handler http.HandlerFunc) *Site {
	s := &Site{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body shows in what is remembered
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method, r.RequestURI, r.Proto, string(body), r.Header})
		s.mu.Unlock()
		if r.Body = io.NopCloser(bytes.NewReader(body)); handler == nil {
			_, _ = io.WriteString(w, "ok")
			return
		}
		handler(w, r)
	}))
	s.Host, s.Config.ErrorLog = s.Listener.Addr().String(), log.New(io.Discard, "", 0)
	h.t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// Requests returns what the site has received.
func (s *Site) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the newest request, or an empty one.
func (s *Site) Last() Request {
	all := append([]Request{{}}, s.Requests()...)
	return all[len(all)-1]
}
