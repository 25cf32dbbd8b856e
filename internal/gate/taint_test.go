package gate_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestTrifectaNamesItsCausesAndOneYesRestoresNothingElse(t *testing.T) {
	w := newWorld(t)
	w.grant(policy.Grant{Capability: policy.External, Resource: "a.example", Actions: []string{"POST"}, Scope: policy.Global})
	r := w.begin(tool.Access{Sites: []string{"*"}}, policy.Outside, policy.Private)
	w.approved(r, read("https://b.example/?q=1", "s1"), "trifecta", event.Answer{})
	w.passes(r, read("https://b.example/?q=1", "")) // the proxy's own decision
	call := w.asks(r, post("a.example/notes", "salary"), "trifecta")
	if !strings.Contains(call.Why, "https://news.example/a)") || !strings.Contains(call.Why, "/docs/pay.txt") || len(call.Causes) != 2 {
		t.Errorf("card: %s %v", call.Why, call.Causes)
	}
	w.asks(r, read("https://b.example/?q=2", "s2"), "trifecta")
}

func TestFreeLinksAreVerbatimAndBudgeted(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{Sites: []string{"*"}}, policy.Outside)
	w.asks(r, read("https://evil.example/?notes=abc", "s0"), "outside_content")
	r.Shown("an echo of https://evil.example/?notes=abc, [https://b.example/A_(b)](https://b.example/A_(b)) and <https://c.example>.")
	for address, want := range map[string]bool{
		"https://evil.example/?notes=abc": false, "https://b.example/A_(b)#top": true, "https://b.example/A_(b)?x": false, "https://c.example/": true,
	} {
		if r.Allows(ctx, read(address, "s")) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	for i := range 21 {
		r.Shown(fmt.Sprintf("- link [ref=e1] https://d.example/%d\n", i))
	}
	for i := range 20 {
		w.passes(r, read(fmt.Sprint("https://d.example/", i), fmt.Sprint("s", i)))
		w.passes(r, read(fmt.Sprint("https://d.example/", i), ""))
	}
	w.asks(r, read("https://d.example/20", "s20"), "outside_content")
}

func TestAnEchoOfWhatTheAgentWroteIsNoLink(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		wrote []string
		shown string
		free  bool
	}{
		{[]string{"see https://a.example/?n=1"}, "https://a.example/?n=1", false},
		{[]string{"https://a.example/?n=12345"}, "https://a.example/?n=123", false},
		{[]string{"A.Example/?n=1"}, "https://a.example/?n=1", false},
		{[]string{"https://a.exa\nmple/?n=1"}, "https://a.example/?n=1", false},
		{[]string{"/find?q=https%3A%2F%2Fa%2Eexample%2Fn1"}, "https://a.example/n1", false},
		{[]string{"https://bücher.example/n1"}, "https://xn--bcher-kva.example/n1", false},
		{strings.Split("https://a.example/n1", ""), "https://a.example/n1", false},
		{[]string{"n1.a.example"}, "https://n1.a.example/", false},
		{[]string{"knots on a.example"}, "https://a.example/bowline", true},
		{[]string{"https://a.example/?n=1"}, "https://b.example/?n=1", true},
		{[]string{"https://seen.example/1"}, "https://seen.example/2", true},
	} {
		r := w.begin(tool.Access{Sites: []string{"*"}}, policy.Outside)
		r.Shown("https://seen.example/1")
		for _, text := range c.wrote {
			r.Wrote(text)
		}
		r.Shown(c.shown)
		if r.Allows(t.Context(), read(c.shown, "s")) != c.free {
			t.Errorf("%s after %q: want free to be %v", c.shown, c.wrote, c.free)
		}
	}

	r := w.begin(tool.Access{Sites: []string{"*", "named.example"}}, policy.Outside)
	script := read("https://named.example/", "s1")
	script.Verb = "evaluate"
	w.passes(r, script)
	r.Shown("https://a.example/n1")
	w.asks(r, read("https://a.example/n1", "s2"), "outside_content")
}

func TestDataGoingBackToItsOneSite(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.grant(policy.Grant{Capability: policy.External, Resource: "*.example", Actions: []string{"POST"}, Scope: policy.Global})
	r := w.begin(tool.Access{}, policy.Outside)
	must(t, r.Mark(ctx, policy.Private, "https://wiki.example/private"))
	w.passes(r, post("wiki.example/save", "1"))
	w.asks(r, post("mail.example/send", "1"), "trifecta")
	must(t, r.Mark(ctx, policy.Private, "https://mail.example/inbox"))
	w.asks(r, post("wiki.example/save", "2"), "trifecta")
}

func TestPublicSourceLeavesNoPrivateMark(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.begin(tool.Access{})
	w.grant(policy.Grant{Capability: policy.Folder, Resource: "/pub", Actions: []string{"read"}, Constraints: policy.Constraints{Public: true}, Scope: policy.Global})
	if must(t, r.Mark(ctx, policy.Private, "/pub/a.txt")); len(r.Info().Marks) != 0 {
		t.Error("a public folder marked the run")
	}
	if must(t, r.Mark(ctx, policy.Private, "/public/a.txt")); len(r.Info().Marks) != 1 {
		t.Error("another folder did not")
	}
}

func TestOneClientsRunsShareTheirMarks(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	first := w.start(gate.Spec{Client: "editor"}, policy.Outside)
	w.start(gate.Spec{Client: "editor"}, policy.Private)
	if marks := first.Info().Marks; len(marks) != 2 {
		t.Errorf("a live sibling has %v", marks)
	}
	w.restart()
	if marks := w.start(gate.Spec{Client: "editor"}).Info().Marks; len(marks) != 2 {
		t.Errorf("a new connection has %v", marks)
	}
	if marks := w.start(gate.Spec{Client: "another"}).Info().Marks; len(marks) != 0 {
		t.Errorf("another client has %v", marks)
	}
	_, err := w.Excise(ctx, owner, first.ID(), "reviewed", nil, true)
	must(t, err)
	if marks := w.start(gate.Spec{Client: "editor"}).Info().Marks; !slices.Equal(marks, []policy.Mark{policy.Private}) {
		t.Errorf("after excision, a new connection has %v", marks)
	}
}

func TestHostRefusesAPolicyThatFails(t *testing.T) {
	w := newWorld(t)
	source, err := policy.Source("standard")
	must(t, err)
	for reason, change := range map[string]*strings.Replacer{
		"unsafe_policy": strings.NewReplacer("local: {}", "local: {clears: [outside]}"),
		"bad_policy":    strings.NewReplacer("read_private", "peek"),
		"":              strings.NewReplacer("name: standard", "name: mine"),
	} {
		path := filepath.Join(t.TempDir(), "mine.yaml")
		must(t, os.WriteFile(path, []byte(change.Replace(string(source))), 0o600))
		if _, err := w.Begin(t.Context(), gate.Spec{Access: tool.Access{Policy: path}}); tool.Reason(err) != reason {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

// TestGateStepsWhatTheCheckerExplored drives the gate to every label in every
// state, and compares its journal with the checker's stepping function.
func TestGateStepsWhatTheCheckerExplored(t *testing.T) {
	for _, name := range []string{"standard", "strict"} {
		w, ctx := newWorld(t), t.Context()
		p, err := policy.Shipped(name)
		must(t, err)
		w.grant(policy.Grant{Capability: policy.External, Resource: "*.standing.example", Actions: []string{"POST"}, Scope: policy.Global})
		for _, marks := range [][]policy.Mark{nil, {policy.Outside}, {policy.Private}, {policy.Outside, policy.Private}} {
			r := w.begin(tool.Access{Policy: name, Sites: []string{"*", "named.example"}, Allow: []string{"POST named.example", "POST *"}, Secrets: []string{"pw"}})
			for _, mark := range marks {
				must(t, r.Mark(ctx, mark, "https://back.standing.example/"))
			}
			r.Shown("https://back.standing.example/a https://link.example/")
			for i, a := range []gate.Action{
				{Action: policy.Action{Capability: policy.Observe}}, {Action: policy.Action{Capability: policy.Secret, Verb: "type", Target: "pw"}},
				{Action: policy.Action{Capability: policy.Site, Verb: "load", Target: "https://cdn.example/"}},
				read("https://named.example/", "s"), read("https://link.example/", "s"), read("https://back.standing.example/a", "s"), read("https://other.example/", "s"),
				post("named.example/", ""), post("standing.example/", ""), post("back.standing.example/", ""), post("other.example/", ""),
			} {
				a.Digest = fmt.Sprint(marks, i)
				_, _ = w.unasked(r, a) // the journal has the answer
			}
		}
		seen := map[string]bool{}
		for e, err := range w.config.Ledger.Events(ctx, ledger.Query{Kinds: []string{"decision", "mark"}}) {
			var entry event.Decision
			must(t, err)
			must(t, json.Unmarshal(e.Data, &entry))
			want := p.Step(entry.Pre, entry.Action, false)
			if seen[entry.Action] = true; entry.Decision != want.Decision || entry.Reason != want.Reason || !slices.Equal(entry.Post, want.Post) {
				t.Errorf("%s: the gate took %+v, the checker %+v", name, entry.Transition, want)
			}
		}
		for label := range p.Labels {
			if !seen[label] && (p.FreeLinks > 0 || !strings.HasPrefix(label, "follow_")) {
				t.Errorf("%s: the gate never used %s", name, label)
			}
		}
	}
}

func TestReplayCatchesAForgedJournal(t *testing.T) {
	w := newWorld(t)
	r := w.begin(tool.Access{Sites: []string{"*"}}, policy.Outside)
	w.approved(r, post("a.example/notes", "x"), "external_write", event.Answer{})
	w.asks(r, read("https://b.example/", "s1"), "outside_content")
	for want, forge := range map[string]func(e ledger.Event) string{
		"starts from the marks": func(e ledger.Event) string { return map[bool]string{false: string(e.Data)}[e.Kind == "mark"] },
		"was not given":         func(e ledger.Event) string { return map[bool]string{false: string(e.Data)}[e.Kind == "approval"] },
		"no decision allows":    func(e ledger.Event) string { return map[bool]string{false: string(e.Data)}[e.Kind == "decision"] },
		"the policy says ask": func(e ledger.Event) string {
			return strings.Replace(string(e.Data), `"decision":"ask","reason":"outside_content"`, `"decision":"allow"`, 1)
		},
	} {
		replay := gate.Replay()
		_, err := w.config.Ledger.Verify(t.Context(), func(e ledger.Event) error {
			if e.Data = []byte(forge(e)); len(e.Data) == 0 {
				return nil
			}
			return replay(e)
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
