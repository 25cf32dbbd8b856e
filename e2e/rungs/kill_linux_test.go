package rungs_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

var kills = flag.Int("kills", 7, "how many times to kill the host during a write")

// The moments of a write that can be seen from outside the host. A seeded delay
// after each reaches the steps between them.
var moments = []string{"call", "baseline", "write arrives", "write applied", "readback", "readback answered", "reply"}

// relay stands between the host and Gitea, and reports the moments of a write.
type relay struct {
	*httptest.Server
	busy sync.RWMutex // held for reading by each request

	mu      sync.Mutex
	at      func(moment string) (drop bool)
	written bool
}

func newRelay(t *testing.T, forge *testapp.Forge) *relay {
	t.Helper()
	target, _ := url.Parse(forge.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	r := &relay{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/user/events" { // a stream, which would keep the relay busy for good
			w.WriteHeader(http.StatusNoContent)
			return
		}
		r.busy.RLock()
		defer r.busy.RUnlock()
		body, err := io.ReadAll(req.Body)
		at, before, after := r.momentsOf(req)
		if err != nil || at(before) {
			return
		}
		req.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder() // a server goes on with a request whose sender has died
		proxy.ServeHTTP(answer, req.WithContext(t.Context()))
		at(after)
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *relay) momentsOf(req *http.Request) (at func(string) bool, before, after string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.at == nil || !strings.HasSuffix(strings.TrimSuffix(req.URL.Path, "/new"), "/issues"):
		return func(string) bool { return false }, "", ""
	case req.Method == http.MethodPost:
		r.written = true
		return r.at, "write arrives", "write applied"
	case r.written:
		return r.at, "readback", "readback answered"
	}
	return r.at, "", "baseline"
}

// watch sets who is told of moments, once no request is under way.
func (r *relay) watch(at func(string) bool) {
	r.busy.Lock()
	defer r.busy.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at, r.written = at, false
}

func TestKillingTheHostDuplicatesAndLosesNoWrite(t *testing.T) {
	forge, host := testapp.Gitea(t), newHost(t)
	relay := newRelay(t, forge)
	grants := append(connectGitea(t, host, forge, relay.URL), "--allow", "issue.create "+forge.Repo)
	for _, rung := range []string{"api", "mcp", "dom"} {
		host.Belay("ladder", "prefer", "--project", rung, "--order", rung)
	}
	outcomes, ran := map[string]int{}, 0
	for seed := range *kills {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		moment, project := moments[seed%len(moments)], "api"
		switch {
		case seed%29 == 28:
			project = "dom"
		case seed%4 == 3:
			project = "mcp"
		}
		delay, lose := time.Duration(random.IntN(3))*time.Duration(random.Int64N(int64(4*time.Millisecond))), random.IntN(2) == 0
		t.Run(fmt.Sprintf("%d %s %s", seed, project, moment), func(t *testing.T) {
			h, flags := host.In(t), append(slices.Clone(grants), "--project", project)
			issue := args{"repo": forge.Repo, "title": fmt.Sprint("Seed ", seed)}
			count := func() int {
				var newest []testapp.Issue
				forge.API(http.MethodGet, "/repos/"+forge.Repo+"/issues?limit=5", nil, &newest)
				return len(slices.DeleteFunc(newest, func(i testapp.Issue) bool { return i.Title != issue["title"] }))
			}
			ran++
			first := h.Agent(flags...)
			killDuring(t, h, relay, first, issue, moment, delay, lose)

			second := h.Agent(flags...)
			repeat := call(second, "issue.create", issue)
			outcome, writer := "the repeat sent it", second
			switch {
			case strings.Contains(repeat.Text, "already done"):
				outcome, writer = "found done", first
			case repeat.Outcome == tool.Pending:
				equal(t, "writes shown as unknown", len(unknownWrites(h)), 1)
				equal(t, "issues before the person answers", count(), 0)
				h.Belay("approve", repeat.Has("unknown_fate").Pending())
				repeat = second.Do("wait", "approval", repeat.Approval)
				outcome = "put to the person"
			}
			repeat.Has("verified")
			outcomes[outcome]++
			equal(t, "issues", count(), 1)
			equal(t, "unknown writes", len(unknownWrites(h)), 0)
			if got := events[event.Write](t, h, writer.Run, "write"); len(got) < 2 || got[0].Fate != event.InFlight || got[len(got)-1].Fate != event.Done {
				t.Fatalf("the ledger has %v of the write", got)
			}
		})
	}
	equal(t, "issues in the end", len(forge.Issues(forge.Repo)), ran)
	host.Belay("ledger", "verify")
	t.Log(outcomes)
}

// killDuring makes a call, and kills the host a delay after a moment of it. With
// no delay, nothing goes on until the host is dead, and lose drops a write that
// has only arrived.
func killDuring(t *testing.T, h *testenv.Host, r *relay, a *testenv.Agent, issue args, moment string, delay time.Duration, lose bool) {
	t.Helper()
	var once sync.Once
	reached, dead := make(chan struct{}), make(chan struct{})
	at := func(now string) bool {
		if now != moment {
			return false
		}
		once.Do(func() { close(reached) })
		drop := lose && moment == "write arrives"
		if delay == 0 || drop {
			<-dead
		}
		return drop
	}
	r.watch(at)
	defer r.watch(nil)
	defer close(dead)
	answered := make(chan tool.Reply, 1)
	go func() {
		if moment == "call" {
			close(reached)
		}
		reply, _ := a.Session.Call(context.Background(), tool.Call{Tool: "call", Args: args{"capability": "issue.create", "args": issue}})
		if moment == "reply" {
			close(reached)
		}
		answered <- reply
	}()
	select {
	case <-reached:
	case <-time.After(2 * time.Minute):
		t.Fatalf("the write never came to %q: %v", moment, <-answered)
	}
	time.Sleep(delay)
	h.Kill()
	<-answered
}
