// Package modeltest stands in for a model's HTTP API: a loopback server that
// streams scripted turns in each wire format, faults included. Like the real
// ones, it refuses a history in which a call has no answer.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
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

// Turn is one scripted answer.
type Turn struct {
	Text  string
	Calls []model.Call

	Status    int  // an HTTP error to send instead, with Text as its message
	Cut       bool // the stream stops before its end
	Overload  bool // the stream ends with an error event
	Truncated bool // the turn ends at its length limit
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
	Header  http.Header
	Body    gjson.Result
	Results []string // of every call so far
}

// Last returns the latest result.
func (r Request) Last() string { return strings.Join(r.Results[max(0, len(r.Results)-1):], "") }

// Server is a scripted model.
type Server struct {
	URL string

	mu       sync.Mutex // guards requests
	requests []Request
}

// Script serves the given turns in order. Each is a [Turn], or a function from
// the [Request] to one. The last is repeated.
func Script(t testing.TB, turns ...any) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body) // a short body fails the checks below
		req := Request{Header: r.Header, Body: gjson.ParseBytes(data)}
		f, known := formats()[r.URL.Path]
		if !known {
			http.NotFound(w, r)
			return
		}
		var asked, answered []string
		asked, answered, req.Results = f.history(req.Body)
		if !slices.Equal(asked, answered) || !req.Body.Get("stream").Bool() {
			t.Errorf("the calls %v have the answers %v in: %.2000s", asked, answered, data)
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		n := len(s.requests)
		s.mu.Unlock()
		turn, fixed := turns[min(n, len(turns))-1].(Turn)
		if next, ok := turns[min(n, len(turns))-1].(func(Request) Turn); !fixed && ok {
			turn = next(req)
		}
		respond(w, f, turn, n)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns what the server has received.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func respond(w http.ResponseWriter, f format, turn Turn, n int) {
	if turn.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "0")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(turn.Status)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": "api_error", "message": turn.Text}})
		return
	}
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		turn.Calls[i].ID = fmt.Sprintf("call_%d_%d", n, i)
	}
	events := f.stream(turn)
	if turn.Cut || turn.Overload {
		events = events[:len(events)-f.closing]
	}
	if turn.Overload {
		events = append(events, object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}})
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, _ := json.Marshal(event) // a bad script fails its test
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		if event == nil {
			data = []byte("[DONE]")
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
}
