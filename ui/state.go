package ui

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
)

// State is what lets windows carry on after the host has restarted.
type State struct {
	Port     int               `json:"port"`
	Key      string            `json:"key"`
	Sessions map[string]ticket `json:"sessions,omitempty"` // by the hash of each credential
}

func (s *Server) keep() error {
	if s.config.Keep == nil {
		return nil
	}
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.sessions.mu.Lock()
	state := State{Port: s.addr.(*net.TCPAddr).Port, Key: s.key, Sessions: maps.Clone(s.sessions.issued)}
	s.sessions.mu.Unlock()
	return s.config.Keep(state)
}

// SignOut ends the sessions that a person's links began.
func (s *Server) SignOut(person string) error {
	s.sessions.mu.Lock()
	maps.DeleteFunc(s.sessions.issued, func(_ string, t ticket) bool { return t.Person == person })
	s.sessions.mu.Unlock()
	return s.keep()
}

// prove answers a challenge as only this host can. While the host is away,
// any program may take its port, so a window that has lost it asks a question
// whose answer it knows before it shows its credential again.
func (s *Server) prove(w http.ResponseWriter, r *http.Request) {
	mac := hmac.New(sha256.New, []byte(s.key))
	fmt.Fprint(mac, r.URL.RawQuery)
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintf(w, "%x", mac.Sum(nil))
}
