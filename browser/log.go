package browser

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/runtime"
	"golang.org/x/net/publicsuffix"
)

const maxLog = 50 // lines

// Log returns the latest console errors and warnings, uncaught exceptions and
// failed requests. A request is only its method and its address without the query.
func (b *Browser) Log() string {
	return locked(b, func() string { return b.secrets.Mask(strings.Join(b.log, "\n")) })
}

// record adds a line to the log, or moves it to the end. The caller holds mu.
func (b *Browser) record(kind, text string) {
	line := "- " + kind + " " + b.quoted(text)
	b.log = append(slices.DeleteFunc(b.log, func(old string) bool { return old == line }), line)
	b.log = b.log[max(0, len(b.log)-maxLog):]
}

func (b *Browser) logConsole(e *runtime.EventConsoleAPICalled) {
	if e.Type != "error" && e.Type != "warning" && e.Type != "assert" {
		return
	}
	var words []string
	for _, arg := range e.Args {
		if arg != nil {
			words = append(words, cmp.Or(arg.Description, stringOf(arg)))
		}
	}
	b.record("console."+string(e.Type), strings.Join(words, " "))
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
