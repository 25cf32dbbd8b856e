package testenv

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/tool"
)

// Agent calls tools in one run.
type Agent struct {
	Run, Token string
	Session    *client.Session

	t          testing.TB
	mu         sync.Mutex // guards transcript
	transcript strings.Builder
}

// Agent starts a run with the given grant flags, which ends with the test. Its
// calls answer `pending` at once, unless the flags have a --wait.
func (h *Host) Agent(flags ...string) *Agent {
	h.t.Helper()
	var started client.Started
	h.JSON(&started, append([]string{"start", "--wait", "0s"}, flags...)...)
	h.t.Cleanup(func() { _, _ = h.Try("", "stop", started.ID) }) // it may have ended
	return &Agent{Run: started.ID, Token: started.Token, Session: client.At(h.Dirs().AgentSocket(), started.Token), t: h.t}
}

// Page serves html, grants its site and opens it. {host} in a flag stands for the site.
func (h *Host) Page(html string, flags ...string) (*Agent, *Site) {
	h.t.Helper()
	site := NewSite(h.t, Pages{"/": html})
	return h.Visit(site, flags...), site
}

// Visit grants a site and opens it. {host} in a flag stands for the site.
func (h *Host) Visit(site *Site, flags ...string) *Agent {
	h.t.Helper()
	all := []string{"--site", site.Host}
	for _, flag := range flags {
		all = append(all, strings.ReplaceAll(flag, "{host}", site.Host))
	}
	a := h.Agent(all...)
	a.Do("open", "target", site.URL+"/").Worked()
	return a
}

// Do calls a tool with arguments given as name, value, name, value.
func (a *Agent) Do(name string, args ...any) Reply {
	a.t.Helper()
	call := tool.Call{Tool: name, Args: map[string]any{}}
	for pair := range slices.Chunk(args, 2) {
		key, _ := pair[0].(string)
		call.Args[key] = pair[1]
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	reply, err := a.Session.Call(ctx, call)
	if err != nil {
		reply = tool.ReplyTo(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transcript.WriteString(reply.String() + "\n")
	return Reply{Reply: reply, Text: reply.String(), t: a.t}
}

// On acts on the first element whose snapshot line holds label.
func (a *Agent) On(label, name string, args ...any) Reply {
	a.t.Helper()
	return a.Do(name, append([]any{"target", a.Do("snapshot").Ref(label)}, args...)...)
}

// Transcript returns every reply so far.
func (a *Agent) Transcript() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.transcript.String()
}

// Reply is a reply that can be asserted on. A failed assertion ends the test.
type Reply struct {
	tool.Reply
	Text string
	t    testing.TB
}

// Among asserts the outcome.
func (r Reply) Among(outcomes ...tool.Outcome) Reply {
	r.t.Helper()
	if !slices.Contains(outcomes, r.Outcome) {
		r.t.Fatalf("want %v, got:\n%.3000s", outcomes, r.Text)
	}
	return r
}

// Worked asserts ok, verified or changed.
func (r Reply) Worked() Reply {
	r.t.Helper()
	return r.Among(tool.OK, tool.Verified, tool.Changed)
}

// Has asserts that the text holds each part.
func (r Reply) Has(parts ...string) Reply {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.Text, part) {
			r.t.Fatalf("%q is missing from:\n%.3000s", part, r.Text)
		}
	}
	return r
}

// Lacks asserts that the text holds none of the parts.
func (r Reply) Lacks(parts ...string) Reply {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.Text, part) {
			r.t.Fatalf("%q is in:\n%.3000s", part, r.Text)
		}
	}
	return r
}

var refPattern = regexp.MustCompile(`\[ref=(\w+)\]`)

// Ref returns the ref on the first line that holds label.
func (r Reply) Ref(label string) string {
	r.t.Helper()
	for line := range strings.Lines(r.Text) {
		if at := strings.Index(line, label); at >= 0 {
			for _, part := range []string{line[at:], line} {
				if found := refPattern.FindStringSubmatch(part); found != nil {
					return found[1]
				}
			}
		}
	}
	r.t.Fatalf("no ref for %q in:\n%.3000s", label, r.Text)
	return ""
}

// Pending asserts that the call waits for the person, and returns the approval.
func (r Reply) Pending() string {
	r.t.Helper()
	return r.Among(tool.Pending).Approval
}

// In returns the same agent, reporting its failures to a subtest.
func (a *Agent) In(t testing.TB) *Agent {
	return &Agent{Run: a.Run, Token: a.Token, Session: a.Session, t: t}
}

// Begin makes a call in the background, and returns what waits for its reply.
func (a *Agent) Begin(name string, args ...any) func() Reply {
	reply := make(chan Reply, 1)
	go func() { reply <- a.Do(name, args...) }()
	return func() Reply { return <-reply }
}
