package run

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// maxCall is the largest call, set above the largest file that an agent writes.
const maxCall = 16 << 20

// Door serves agents: the tool list, calls, and the lease that ties a run to
// its client. It has no route to a decision. If only is set, no other run's
// token opens it, and whatever it refuses is recorded in that run's ledger.
func (m *Manager) Door(only *Run) http.Handler {
	mux := http.NewServeMux()
	refuse := func(w http.ResponseWriter, req *http.Request, status int, err error) {
		reply := tool.ReplyTo(err)
		if only != nil {
			request := fmt.Sprintf("%.200s", req.Method+" "+req.URL.Path)
			if err := only.Record(req.Context(), event.Refused{Request: request, Reason: reply.Reason}); err != nil {
				slog.Error("record refusal", "error", err)
			}
		}
		respond(w, status, map[string]any{"outcome": reply.Outcome, "reason": reply.Reason, "detail": reply.Summary})
	}
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request, *Run)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			r, ok := m.ByToken(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))
			if !ok || only != nil && r != only {
				refuse(w, req, http.StatusUnauthorized,
					tool.Deny("run_ended", "this token opens no live run here. Only the person can start one."))
				return
			}
			serve(w, req, r)
		})
	}
	route("GET /agent/tools", func(w http.ResponseWriter, req *http.Request, r *Run) {
		respond(w, http.StatusOK, r.Tools(req.Context()))
	})
	route("POST /agent/call", func(w http.ResponseWriter, req *http.Request, r *Run) {
		done, err := r.intake.admit(req.ContentLength)
		if err != nil {
			_, _ = io.Copy(io.Discard, http.MaxBytesReader(w, req.Body, maxQueued)) // most clients read no answer until they have sent it all
			respond(w, http.StatusOK, tool.ReplyTo(err))
			return
		}
		defer done()
		var call tool.Call
		if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxCall)).Decode(&call); err != nil {
			respond(w, http.StatusOK, tool.ReplyTo(tool.Fail("bad_arguments", "the call is not JSON of at most %d MB: %v.", maxCall>>20, err)))
			return
		}
		respond(w, http.StatusOK, r.Do(req.Context(), call))
	})
	route("GET /agent/lease", func(w http.ResponseWriter, req *http.Request, r *Run) {
		r.mu.Lock()
		r.leased = true
		r.mu.Unlock()
		_ = http.NewResponseController(w).Flush()
		select {
		case <-req.Context().Done():
			r.Leave(req.Context(), "agent")
		case <-r.Gate.Done():
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		refuse(w, req, http.StatusForbidden, tool.Deny("person_only", "this is an agent's door, and only calls tools."))
	})
	return mux
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have gone
}
