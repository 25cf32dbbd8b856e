package gate

import (
	"strings"
	"sync"

	"github.com/belay-host/belay/policy"
)

// maxLinks bounds the addresses that a run remembers having been shown.
const maxLinks = 50_000

// links tracks the addresses that a run may follow for free. Following one
// verbatim tells its server nothing but that it was picked; the budget bounds
// what a series of picks can spell.
type links struct {
	mu        sync.Mutex // guards the fields below
	state     map[string]linkState
	followed  int
	authored  authored
	evaluated bool // a script of the agent's has run
}

type linkState int

const (
	shown    linkState = iota + 1
	followed           // paid for: the proxy's own decision and a reload are free
	composed           // the agent wrote it, so an echo of it in a reply is not a link
)

// Shown notes the absolute web addresses in text that the agent is given.
// After `evaluate` none counts, since a script can make a page say anything.
func (l *links) Shown(text string) {
	var found []string
	for rest := text; ; {
		start := strings.Index(rest, "http")
		if start < 0 {
			break
		}
		rest = rest[start:]
		end := strings.IndexAny(rest, " \t\r\n\"<>`")
		if end < 0 {
			end = len(rest)
		}
		address := rest[:end]
		if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
			rest = rest[len("http"):]
			continue
		}
		// Prose and Markdown put punctuation after an address, and an address may end in it too.
		address, _, _ = strings.Cut(address, "](")
		bare := strings.TrimRight(address, ".,;:!?'*]")
		found = append(found, address, bare, strings.TrimSuffix(bare, ")"))
		rest = rest[len(address):]
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, address := range found {
		if l.get(address) == 0 && len(l.state) < maxLinks && !l.evaluated && !l.authored.covers(address) {
			l.set(address, shown)
		}
	}
}

// linkKey drops what is not sent to the server, and the slash a browser adds.
func linkKey(address string) string {
	address, _, _ = strings.Cut(address, "#")
	if strings.Count(address, "/") == 3 {
		return strings.TrimSuffix(address, "/")
	}
	return address
}

func (l *links) get(address string) linkState { return l.state[linkKey(address)] }

func (l *links) set(address string, state linkState) {
	if l.state == nil {
		l.state = map[string]linkState{}
	}
	l.state[strings.Clone(linkKey(address))] = state
}

// standing says whether address may be followed for free, and whether a script has run.
func (l *links) standing(address string, budget int) (free, evaluated bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.get(address)
	return state == followed || state == shown && l.followed < budget, l.evaluated
}

// Evaluated reports whether a script of the agent's has run in the browser.
func (l *links) Evaluated() bool {
	_, evaluated := l.standing("", 0)
	return evaluated
}

// forget starts afresh, when the pages that were read are gone.
func (l *links) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.evaluated = nil, false
}

// note updates the budget after a decision.
func (l *links) note(a Action, d policy.Decision, outside bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.evaluated = l.evaluated || a.Capability == policy.Site && a.Verb == "evaluate" && d.Decision == policy.Allow
	if a.Capability != policy.Site || a.Verb != "read" {
		return
	}
	switch state := l.get(a.Target); {
	case state == shown && d.Decision == policy.Allow && outside && (d.Action == policy.LabelFollowLink || d.Action == policy.LabelFollowBack):
		l.followed++
		l.set(a.Target, followed)
	case state == 0 && d.Decision != policy.Allow && !a.Held:
		l.set(a.Target, composed)
	}
}
