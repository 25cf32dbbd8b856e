package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// A message stays under what both services show as text: 3,000 characters, and 4,096 bytes.
const (
	maxLine = 400
	maxText = 2800
)

type message struct {
	title   string // always Belay's own words
	lines   []string
	buttons []button
}

type button struct{ label, ticket string }

func (m message) text() string { return strings.Join(m.lines, "\n") }

// linkLike finds what a phone would turn into a link or a mention, even in plain text.
var linkLike = regexp.MustCompile(`://|@|\.\pL`)

// safe returns m with no secret, and with what pages and agents wrote as mere text.
func (m message) safe(redact func(string) string) message {
	var lines []string
	room := maxText
	for i, line := range m.lines {
		line = linkLike.ReplaceAllStringFunc(inert.Line(redact(line)), func(s string) string { return "[" + s[:1] + "]" + s[1:] })
		if len(line) > maxLine {
			line = strings.ToValidUTF8(line[:maxLine], "") + "… (cut short)"
		}
		if room -= len(line) + 1; room < 0 {
			lines = append(lines, fmt.Sprintf("%d more lines are in the window.", len(m.lines)-i))
			break
		}
		lines = append(lines, line)
	}
	m.lines = lines
	return m
}

func (q *question) message(values bool, t *tickets) message {
	var m message
	var choices []choice
	switch {
	case q.Approval != nil:
		m, choices = card(*q.Approval, values)
	case q.Proposal != nil:
		m, choices = proposal(*q.Proposal)
	case q.Write != nil:
		m = message{title: "Did this write arrive?", lines: []string{
			q.Write.Verb + " " + withoutValues(q.Write.Target), "Belay sent it and saw no answer. Check, then say what you found in the window.",
		}}
	}
	for _, c := range choices {
		m.buttons = append(m.buttons, t.issue(q, c))
	}
	return m
}

func card(a event.Approval, values bool) (message, []choice) {
	m := message{title: "A run needs your approval (" + a.Risk.String() + ")"}
	if values || a.Capability == policy.External { // other summaries may quote a command or a query
		m.lines = append(m.lines, a.Summary)
	}
	m.lines = append(m.lines, strings.Join(strings.Fields(cmp.Or(a.Verb, "use "+string(a.Capability))+" "+withoutValues(a.Target)), " "))
	for _, also := range a.Also {
		m.lines = append(m.lines, "and "+also.Verb+" "+withoutValues(also.Target))
	}
	path := "/api/approvals/" + a.ID
	var choices []choice
	switch {
	case a.Capability == policy.Question:
		m = message{title: "An agent has a question", lines: []string{a.Summary, "Answer it in the window."}}
	case a.Capability == policy.Takeover:
		m = message{title: "An agent needs you to take over", lines: []string{"Do that in the window."}}
	case a.Risk >= tool.R4:
		m.lines = append(m.lines, "This one can be approved only in the window.")
	default:
		choices = append(choices, choice{"Approve", []post{{path + "/approve", event.Answer{Digest: a.Digest}}}})
	}
	m.lines = append(m.lines, "Run: "+cmp.Or(a.RunName, a.RunID), a.Why)
	if values {
		m.lines = append(m.lines, contents(a)...)
	} else if len(a.Fields) > 0 {
		m.lines = append(m.lines, "The window shows what it sends.")
	}
	return m, append(choices,
		choice{"Deny", []post{{path + "/deny", map[string]bool{}}}},
		choice{"Deny and stop", []post{{path + "/deny", map[string]bool{"stop": true}}}})
}

// contents says what a card would change, or failing that what it would send.
func contents(a event.Approval) []string {
	lines := slices.Clone(a.Context)
	for _, edit := range a.Changes {
		lines = append(lines, edit.String())
	}
	for _, r := range append([]event.Request{{Fields: a.Fields}}, a.Also...) {
		for _, f := range r.Fields {
			if !a.Folded {
				lines = append(lines, f.Name+" = "+f.Value)
			}
		}
	}
	return lines
}

func proposal(p event.Proposal) (message, []choice) {
	m := message{title: "An agent proposes a change to Belay"}
	for _, op := range p.Operations {
		m.lines = append(m.lines, op.Summary)
	}
	path := "/api/proposals/" + p.ID
	reject := post{path + "/reject", nil}
	choices := []choice{{"Reject", []post{reject}}}
	if p.Class == settings.AtOnce {
		choices = append([]choice{{"Confirm", []post{{path + "/confirm", nil}}}}, choices...)
	} else {
		m.lines = append(m.lines, "It widens access or cannot be undone, so it can be confirmed only in the window.")
	}
	if strings.HasPrefix(p.Origin, "run_") {
		choices = append(choices, choice{"Reject and stop", []post{reject, {"/api/runs/" + p.Origin + "/stop", nil}}})
	}
	return m, choices
}

func scheduleFailed(s event.Schedule, values bool) message {
	m := message{title: "A scheduled run failed", lines: []string{s.Name + ": " + strings.ReplaceAll(s.Reason, "_", " ")}}
	if values { // it may quote what a step typed
		m.lines = append(m.lines, s.Detail)
	}
	return m
}

// withoutValues drops an address's query, which holds the fields of a GET.
func withoutValues(target string) string {
	address, _, _ := strings.Cut(target, "?")
	return address
}
