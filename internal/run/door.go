package run

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/belay-host/belay/internal/run/catalog"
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
	route("GET /agent/tools", func(w http.ResponseWriter, _ *http.Request, _ *Run) {
		respond(w, http.StatusOK, catalog.Contracts())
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
		reply := r.Do(req.Context(), call)
		r.endIfDone(req.Context(), call)
		respond(w, http.StatusOK, reply)
	})
	route("GET /agent/lease", func(w http.ResponseWriter, req *http.Request, r *Run) {
		r.leased.Store(true)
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

// What one run's door takes in. An agent in a loop would otherwise fill the
// ledger's disk, and calls that wait for the run's turn the host's memory.
const (
	callRate  = 100 // a second, once the burst is spent
	callBurst = 5000
	maxQueued = 64 << 20  // bytes of calls that have no answer yet
	leastCall = 256 << 10 // what the smallest of them counts as
)

type intake struct {
	pace   *rate.Limiter
	queued *semaphore.Weighted
}

func newIntake() intake {
	return intake{rate.NewLimiter(callRate, callBurst), semaphore.NewWeighted(maxQueued)}
}

// admit takes a call of size bytes, or of unknown size if that is negative,
// before any of it is read. done is called once it has been answered.
func (i intake) admit(size int64) (done func(), err error) {
	switch {
	case size > maxCall:
		return nil, tool.Fail("too_large", "a call has at most %d MB. Send less at a time.", maxCall>>20)
	case size < 0:
		size = maxCall
	}
	size = max(size, leastCall)
	if !i.pace.Allow() {
		return nil, tool.Fail("too_many_calls", "this run makes more than %d calls a second, and this one did not run. Slow down.", callRate)
	}
	if !i.queued.TryAcquire(size) {
		return nil, tool.Fail("too_many_calls", "too many of this run's calls have no answer yet, and this one did not run. Wait for them.")
	}
	return func() { i.queued.Release(size) }, nil
}
