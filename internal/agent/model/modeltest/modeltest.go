// Package modeltest stands in for a model's HTTP API: a loopback server that
// streams scripted turns in each wire format, faults included.
//
// It refuses what the real ones refuse: a call with no answer, reasoning that
// was not handed back or whose history has changed, a field that the model does
// not take, and a prompt that outgrows the context.
package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
)

// What every turn reports having used.
const (
	InputTokens  = 1000 // of which CachedTokens came from the cache
	CachedTokens = 600
	OutputTokens = 50
)

// Window is the most tokens that a prompt may have.
const Window = 100_000

// Plain names a model that does not reason, at a server that takes no extra field.
const Plain = "plain"

// Turn is one scripted answer.
type Turn struct {
	Text  string
	Calls []model.Call

	Status    int    // an HTTP error to send instead, with Text as its message
	Cut       bool   // the stream stops before its end
	Fails     string // the type of an error that ends the stream, with Text as its message
	Freeform  bool   // its calls hold code, not JSON
	Truncated bool   // the turn ends at its length limit
}

// Call returns a turn that calls one tool. Args are name, value, name, value.
func Call(name string, args ...any) Turn {
	input := map[string]any{}
	for pair := range slices.Chunk(args, 2) {
		input[fmt.Sprint(pair[0])] = pair[1]
	}
	data, _ := json.Marshal(input) // a bad script fails its test
	return Turn{Calls: []model.Call{{Name: name, Input: string(data)}}}
}

// Request is one that the server received.
type Request struct {
	Path    string
	Header  http.Header
	Body    gjson.Result
	Results []string // of every call so far

	number, seal string
}

// Last returns the latest result.
func (r Request) Last() string { return strings.Join(r.Results[max(0, len(r.Results)-1):], "") }

// Server is a scripted model.
type Server struct {
	URL string

	turns []any

	mu       sync.Mutex // guards the rest
	requests []Request
	refused  []string
}

// Script serves the given turns in order. Each is a [Turn], or a function from
// the [Request] to one. The last is repeated. A refused request takes no turn.
func Script(t testing.TB, turns ...any) *Server {
	s := &Server{turns: turns}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body) // a short body is refused below
	req := Request{Path: r.URL.Path, Header: r.Header, Body: gjson.ParseBytes(data)}
	f, known := formatOf(r.URL.Path)
	if !known || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	no, refused := errors.AsType[refusal](f.read(&req))
	s.mu.Lock()
	if refused {
		s.refused = append(s.refused, no.message)
	} else {
		s.requests = append(s.requests, req)
	}
	n := len(s.requests)
	s.mu.Unlock()
	req.number = strconv.Itoa(n)
	switch {
	case refused && no.inStream:
		f.respond(w, req, Turn{Fails: no.code, Text: no.message})
	case refused:
		f.respond(w, req, Turn{Status: http.StatusBadRequest, Text: no.message})
	default:
		turn, fixed := s.turns[min(n, len(s.turns))-1].(Turn)
		if next, ok := s.turns[min(n, len(s.turns))-1].(func(Request) Turn); !fixed && ok {
			turn = next(req)
		}
		f.respond(w, req, turn)
	}
}

// Requests returns what the server has accepted.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refused returns why the server refused each of the other requests.
func (s *Server) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}
