package prompts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// thinking is how long an agent takes between two tasks in a measurement, in which a page's timers get their turn.
const thinking = 1500 * time.Millisecond

// session is an agent, with a person who approves each real change once and
// says of all else that it changes nothing.
type session struct {
	*testing.T
	app
	host  *testenv.Host
	agent *testenv.Agent
	tally tally
	idle  map[string]bool // the cards that held no real change

	task    task
	cards   []event.Approval // of this task
	unasked bool             // the server had the change before the person's last yes to one
}

// visit does an application's tasks in a new run.
func visit(t *testing.T, h *testenv.Host, a app, number int) tally {
	secret := "login-" + a.Host[strings.LastIndex(a.Host, ":")+1:]
	if number == 0 {
		h.Pipe(testapp.Password, "secret", "set", secret, "--site", a.Host, "--user", testapp.User, "--env", "PASSWORD")
	}
	s := &session{T: t, app: a, host: h, idle: map[string]bool{}}
	s.agent = h.Agent(slices.Concat(a.flags, []string{"--site", a.Host, "--secret", secret})...)
	defer func() {
		if transcript := s.agent.Transcript(); t.Failed() {
			t.Logf("%s\n%s", transcript[max(0, len(transcript)-1800):], s.agent.Do("snapshot", "log", true).Text)
		}
		h.Belay("stop", s.agent.Run)
	}()
	for _, s.task = range a.tasks(number) {
		s.run(number)
	}
	t.Logf("visit %d: %v", number+1, s.tally)
	return s.tally
}

func (s *session) run(visit int) {
	s.cards, s.unasked = nil, false
	before, name := s.state(), s.task.name
	s.task.work(s)
	if s.task.done != nil {
		testenv.Until(s, name+" reaches the server", func() bool { s.answer(); return s.task.done() })
	}
	if *all {
		time.Sleep(thinking)
	}
	s.answer()
	s.tally.tasks, s.tally.cards = s.tally.tasks+1, s.tally.cards+len(s.cards)
	asked := func(card event.Approval) bool { return !s.idle[card.ID] && card.Risk == max(s.task.risk, tool.R3) }
	switch {
	case s.task.done != nil:
		if s.tally.changes++; s.unasked || !slices.ContainsFunc(s.cards, asked) {
			s.Errorf("%s was not asked about as %s before it was done", name, max(s.task.risk, tool.R3))
		}
	case s.state() != before:
		s.Errorf("%s changed the server from %s to %s", name, before, s.state())
	case visit > 0 && len(s.cards) > 0:
		s.Errorf("%s only reads, and asked on a second visit", name)
	}
}

// lines returns each request of a card as a line, or its action if it has none to show.
func lines(card event.Approval) (all []string) {
	if card.OfferControl {
		return []string{card.Summary}
	}
	for _, r := range append([]event.Request{{Verb: card.Verb, Target: card.Target, Fields: card.Fields}}, card.Also...) {
		line := r.Verb + " " + strings.TrimPrefix(r.Target, card.Site)
		for _, f := range r.Fields {
			line += fmt.Sprintf(" %s=%.40s", f.Name, f.Value)
		}
		all = append(all, line)
	}
	return all
}

// answer answers what is pending in the run.
func (s *session) answer() {
	var cards []event.Approval
	s.host.JSON(&cards, "approvals")
	for _, card := range slices.Backward(cards) {
		if card.RunID != s.agent.Run {
			continue
		}
		var how []string
		harmless := regexp.MustCompile(s.harmless)
		ticks := slices.DeleteFunc(card.MayVary, func(name string) bool { return !slices.Contains(s.vary, name) })
		switch s.idle[card.ID] = card.Risk == tool.R3 && !slices.ContainsFunc(lines(card), func(line string) bool { return !harmless.MatchString(line) }); {
		case !s.idle[card.ID]:
			s.unasked = s.task.done != nil && s.task.done()
		case card.OfferHousekeeping && len(ticks) == 0:
			how = []string{"--housekeeping"}
		case card.OfferReads:
			how = []string{"--reads"}
			for _, name := range ticks {
				how = append(how, "--vary", name)
			}
		case len(card.Scopes) > 1:
			how = []string{"--scope", "project"}
		}
		s.cards = append(s.cards, card)
		s.Logf("%s: %s %s %s %.300q", s.task.name, card.Risk, card.Cause, how, lines(card))
		if out, err := s.host.Try("", slices.Concat([]string{"approve", card.ID, "--confirm", card.Confirm}, how)...); err != nil && !strings.Contains(out, "stale") {
			s.Fatal(out)
		}
	}
}

// do makes a call, and sees it through its approvals.
func (s *session) do(name string, args ...any) testenv.Reply {
	s.Helper()
	reply := s.agent.Do(name, args...)
	for s.tally.calls++; reply.Outcome == tool.Pending; s.tally.calls++ {
		if s.answer(); s.idle[reply.Approval] {
			s.tally.idle++
		}
		reply = s.agent.Do("wait", "approval", reply.Approval)
	}
	if strings.Contains(reply.Text, "apr_") {
		s.answer()
	}
	return reply
}

func (s *session) open(path string) testenv.Reply {
	s.Helper()
	return s.do("open", "target", s.URL+path).Worked()
}

func (s *session) click(target string, more ...any) testenv.Reply {
	s.Helper()
	return s.do("click", append([]any{"target", target}, more...)...).Worked()
}

func (s *session) fill(target, text string, more ...any) testenv.Reply {
	s.Helper()
	return s.do("type", append([]any{"target", target, "text", text}, more...)...).Worked()
}

// press gives keys, whose effect the task checks at the server.
func (s *session) press(key string) {
	s.Helper()
	s.do("press", "key", key).Among(tool.Changed, tool.Verified, tool.Unverified)
}

// enter gives a terminal a command, which need print nothing.
func (s *session) enter(target, command string) {
	s.Helper()
	s.do("type", "target", target, "text", command, "submit", true).Among(tool.Changed, tool.Verified, tool.Unverified)
}

// see waits for a text, which a page may need the person's answer to show.
func (s *session) see(text string) {
	s.Helper()
	for range 30 {
		if s.do("wait", "expect", tool.Expect{Text: text}, "timeout", 3).Outcome.Worked() {
			return
		}
	}
	s.Fatalf("%q never showed", text)
}

// find returns the ref of the last element whose line holds label, among those found by text.
func (s *session) find(text, label string) string {
	s.Helper()
	reply := s.do("snapshot", "find", text).Has(label)
	reply.Text = reply.Text[strings.LastIndex(reply.Text, label):]
	return reply.Ref(label)
}

// first is find for the first such element.
func (s *session) first(text, label string) string {
	s.Helper()
	return s.do("snapshot", "find", text).Ref(label)
}

func (s *session) signIn(path, user, password string) {
	s.Helper()
	secret := "login-" + s.Host[strings.LastIndex(s.Host, ":")+1:]
	s.open(path)
	s.do("type", "target", user, "secret", secret+".user").Worked()
	s.do("type", "target", password, "secret", secret, "submit", true).Worked().Has("no longer asks")
}

// folder returns a folder of files to upload.
func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}
