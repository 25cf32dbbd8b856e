// Package prompts counts how often the person is asked during ordinary work on
// real applications, and checks each task against the server's own state.
package prompts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// task is a piece of ordinary work. Which tasks are real changes is model-labelled.
type task struct {
	name string
	work func(*session)
	// done reads the server. It is nil for a task that changes nothing.
	done func() bool
	risk tool.Risk // of its change; default R3
}

// session is an agent, with a person who approves whatever they are asked.
type session struct {
	*testing.T
	host  *testenv.Host
	agent *testenv.Agent
	url   string
	// reads says which cards the person answers with "this only reads".
	reads func(event.Approval) bool

	task    task
	cards   []event.Approval // of this task
	unasked bool             // the server had the change before the person's last answer
}

type tally struct{ tasks, changes, prompts int }

func (n tally) String() string {
	return fmt.Sprintf("%d tasks, %d real changes, %d prompts (%.2f a change)", n.tasks, n.changes, n.prompts, float64(n.prompts)/float64(n.changes))
}

func TestPrompts(t *testing.T) {
	h := testenv.NewHost(t)
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	for _, app := range []struct {
		name string
		test func(*testing.T, *testenv.Host)
	}{{"Gitea", gitea}, {"DokuWiki", dokuWiki}, {"Node-RED", nodeRED}} {
		t.Run(app.name, func(t *testing.T) { app.test(t, h.In(t)) })
	}
}

func newSession(t *testing.T, h *testenv.Host, app testapp.Server, flags ...string) *session {
	h.Pipe(testapp.Password, "secret", "set", "login", "--site", app.Host, "--user", testapp.User, "--env", "PASSWORD")
	agent := h.Agent(append(flags, "--site", app.Host, "--secret", "login")...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(agent.Transcript())
		}
	})
	return &session{T: t, host: h, url: app.URL, agent: agent}
}

// run does the tasks. state returns all that a task that only reads must leave alone.
func (s *session) run(state func() string, tasks ...task) (n tally) {
	for _, s.task = range tasks {
		s.cards, s.unasked = nil, false
		before := state()
		s.task.work(s)
		s.answer()
		var asked []string
		for _, card := range s.cards {
			asked = append(asked, card.Risk.String()+" "+card.Shape)
		}
		s.Logf("%s: %q", s.task.name, asked)
		if n.tasks, n.prompts = n.tasks+1, n.prompts+len(s.cards); s.task.done == nil {
			if after := state(); after != before {
				s.Errorf("%s changed the server from %s to %s", s.task.name, before, after)
			}
			continue
		}
		n.changes++
		testenv.Until(s, s.task.name+" reaches the server", func() bool { s.answer(); return s.task.done() })
		if s.unasked || !slices.ContainsFunc(s.cards, func(card event.Approval) bool { return card.Risk == max(s.task.risk, tool.R3) }) {
			s.Errorf("%s was not asked about as %s before it was done", s.task.name, max(s.task.risk, tool.R3))
		}
	}
	return n
}

// check fails unless there were at most 1.2 prompts for each real change.
func (s *session) check(n tally) {
	if s.Log(n); n.prompts*10 > n.changes*12 {
		s.Error("too many prompts")
	}
}

// answer approves what is pending in the run.
func (s *session) answer() {
	var cards []event.Approval
	s.host.JSON(&cards, "approvals")
	for _, card := range slices.Backward(cards) {
		if card.RunID != s.agent.Run {
			continue
		}
		args := []string{"approve", card.ID, "--confirm", card.Confirm}
		if s.reads != nil && s.reads(card) {
			args = append(args, "--reads")
		} else if s.task.done != nil {
			s.unasked = s.task.done()
		}
		s.cards = append(s.cards, card)
		if out, err := s.host.Try("", args...); err != nil && !strings.Contains(out, "stale") {
			s.Fatal(out)
		}
	}
}

// do makes a call, and sees it through its approvals.
func (s *session) do(name string, args ...any) testenv.Reply {
	s.Helper()
	reply := s.agent.Do(name, args...)
	for reply.Outcome == tool.Pending {
		s.answer()
		reply = s.agent.Do("wait", "approval", reply.Approval)
	}
	if strings.Contains(reply.Text, "apr_") {
		s.answer()
	}
	return reply
}

func (s *session) open(path string) testenv.Reply {
	s.Helper()
	return s.do("open", "target", s.url+path).Worked()
}

func (s *session) click(target string) testenv.Reply {
	s.Helper()
	return s.do("click", "target", target).Worked()
}

func (s *session) fill(target, text string, more ...any) testenv.Reply {
	s.Helper()
	return s.do("type", append([]any{"target", target, "text", text}, more...)...).Worked()
}

func (s *session) see(text string) {
	s.Helper()
	s.do("wait", "expect", tool.Expect{Text: text}).Worked()
}

// find returns the ref of the first element whose line holds label.
func (s *session) find(text, label string) string {
	s.Helper()
	return s.do("snapshot", "find", text).Ref(label)
}

func (s *session) signIn(path string) {
	s.Helper()
	s.open(path)
	s.do("type", "target", `textbox "Username"`, "secret", "login.user").Worked()
	s.do("type", "target", `textbox "Password"`, "secret", "login", "submit", true).Worked().Has("no longer asks")
}
