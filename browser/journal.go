package browser

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/runtime"
	"golang.org/x/net/publicsuffix"

	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
)

const (
	maxNotices = 32
	maxLog     = 50 // lines
)

// journal is what the agent is told besides the tree, with passwords masked.
type journal struct {
	secrets page.Secrets

	mu      sync.Mutex // guards the fields below
	notices []screen.Notice
	log     []string
	private bool   // the person has taken over
	agents  []*tab // the windows that were open then
}

// Notices returns the popups, downloads, crashes and failures since it was last called.
func (b *Browser) Notices() []screen.Notice {
	notices := b.tabs.swap(nil)
	for i := range notices {
		notices[i].Text = b.tabs.mask(notices[i].Text)
	}
	return notices
}

// Log returns the latest console errors and warnings, uncaught exceptions and
// failed requests. A request is only its method and its address without the query.
func (b *Browser) Log() string {
	return b.tabs.mask(locked(&b.tabs.mu, func() string { return strings.Join(b.tabs.log, "\n") }))
}

// notify adds a notice. The caller holds the monitor.
func (ts *tabs) notify(n screen.Notice) {
	if ts.act != nil && (n.Effect || n.Failure) {
		ts.act.effect = true
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.notices) < maxNotices && !ts.private {
		ts.notices = append(ts.notices, n)
	}
}

// swap replaces the notices that wait, and returns the old ones.
func (j *journal) swap(notices []screen.Notice) []screen.Notice {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notices, notices = notices, j.notices
	return notices
}

func (j *journal) waiting() int { return locked(&j.mu, func() int { return len(j.notices) }) }

func (j *journal) mask(text string) string { return j.secrets.Mask(text) }

// quoted returns a page's text as one short line.
func (j *journal) quoted(text string) string { return fmt.Sprintf("%.300q", j.mask(text)) }

// record adds a line to the log, or moves it to the end.
func (j *journal) record(kind, text string) {
	line := "- " + kind + " " + j.quoted(text)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.private {
		return
	}
	j.log = append(slices.DeleteFunc(j.log, func(old string) bool { return old == line }), line)
	j.log = j.log[max(0, len(j.log)-maxLog):]
}

func (j *journal) logConsole(e *runtime.EventConsoleAPICalled) {
	if e.Type != "error" && e.Type != "warning" && e.Type != "assert" {
		return
	}
	var words []string
	for _, arg := range e.Args {
		if arg != nil {
			words = append(words, cmp.Or(arg.Description, stringOf(arg)))
		}
	}
	j.record("console."+string(e.Type), strings.Join(words, " "))
}

func describeException(e *runtime.ExceptionDetails) string {
	switch {
	case e == nil:
		return ""
	case e.Exception == nil:
		return e.Text
	}
	first, _, _ := strings.Cut(cmp.Or(e.Exception.Description, stringOf(e.Exception)), "\n    at ")
	return first
}

// siteOf returns the registered domain of an address, or else its host.
func siteOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if site, err := publicsuffix.EffectiveTLDPlusOne(u.Hostname()); err == nil {
		return site
	}
	return u.Hostname()
}
