package trace

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
)

const (
	maxReports = 2000
	maxStored  = 200 // texts of one origin
	reportLife = time.Minute
	// patience is how far a report may lag behind its request. A page that can
	// answer says much sooner that none is coming.
	patience = time.Second
)

// report is a page's word that it is sending a request.
type report struct {
	screen.Sent
	trace screen.Trace
	at    time.Time
}

// Canonical returns an address as the proxy will see it.
func Canonical(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return strings.Replace(u.Scheme, "ws", "http", 1) + "://" + u.Host + u.RequestURI()
}

// hear takes in what a document's script says. The caller holds mu.
func (t *Tracer) hear(d *document, payload string) {
	var said struct {
		Kind       string           `json:"kind"`
		Text       string           `json:"text"`
		Cause      int              `json:"cause"`
		Method     string           `json:"method"`
		URL        string           `json:"url"`
		Size       int64            `json:"size"`
		Navigation bool             `json:"navigation"`
		Controls   []screen.Control `json:"controls"`
	}
	if devtools.Decode([]byte(payload), &said) != nil {
		return
	}
	from := d.context.Origin
	o := t.origin(from)
	switch said.Kind {
	case "touched":
		d.touched, o.touched = true, said.Cause
	case "stored":
		if !slices.Contains(o.stored, said.Text) {
			o.stored = append(o.stored[max(0, len(o.stored)-maxStored):], said.Text)
		}
	case "sent":
		trace := screen.Trace{
			Hand: max(said.Cause, -1-said.Cause), Sure: said.Cause >= 0 && !t.scripted(from), Scripted: t.scripted(from),
			Origin: from, Document: d.context.UniqueID, Untouched: t.untouched(from), Controls: said.Controls, Stored: o.stored,
		}
		trace.Fresh, trace.Handled = trace.Untouched && !o.planted, trace.Hand > 0 && o.touched >= trace.Hand
		sent := screen.Sent{Method: said.Method, URL: Canonical(said.URL), Size: said.Size, Navigation: said.Navigation}
		for len(t.reports) > 0 && (len(t.reports) >= maxReports || time.Since(t.reports[0].at) > reportLife) {
			t.reports = t.reports[1:]
		}
		t.reports = append(t.reports, report{sent, trace, time.Now()})
		if len(t.itself) >= maxReports {
			clear(t.itself)
		}
		t.itself[sent.Method+sent.URL] = said.Cause == 0
		close(t.reported)
		t.reported = make(chan struct{})
	}
}

// Itself reports whether a page has just said that it sends such a request by itself. It is only a hint.
func (t *Tracer) Itself(method, address string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.itself[method+Canonical(address)]
}

// untouched reports whether an origin has pages open, and no input has reached any.
func (t *Tracer) untouched(origin string) (open bool) {
	for _, d := range t.docs {
		if d.context.Origin == origin {
			if open = true; d.touched {
				return false
			}
		}
	}
	return open
}

// matches reports whether s may be the request that r announced.
func (r report) matches(s screen.Sent) bool {
	switch {
	case r.Method != s.Method || r.Navigation != s.Navigation:
		return false
	case s.Origin != "" && s.Origin != r.trace.Origin:
		return false
	case s.Navigation && s.Method != http.MethodGet: // a form, whose report has no address
		return s.Origin != "" || strings.HasPrefix(s.URL, r.trace.Origin+"/")
	}
	return r.URL == s.URL && (r.Size < 0 || s.Size < 0 || r.Size == s.Size) && (s.Origin != "" || s.Navigation || strings.HasPrefix(s.URL, r.trace.Origin+"/"))
}

// claim takes the request's report. A navigation replaces any before it, and the rest come in order.
func (t *Tracer) claim(s screen.Sent) (trace screen.Trace, found bool, more <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reports = slices.DeleteFunc(t.reports, func(r report) bool {
		if found && !s.Navigation || !r.matches(s) {
			return false
		}
		trace, found = r.trace, true
		return true
	})
	if !found {
		trace = screen.Trace{Origin: s.Origin, Scripted: t.scripted("")}
		// A worker has no script of ours. Its socket, unlike a beacon, cannot be that of a page that has gone.
		if s.Method == "WEBSOCKET" && !trace.Scripted && t.untouched(s.Origin) {
			trace.Sure, trace.Untouched = true, true
		}
	}
	return trace, found, t.reported
}

// Trace implements [screen.Tracer].
func (t *Tracer) Trace(ctx context.Context, s screen.Sent) screen.Trace {
	s.URL = Canonical(s.URL)
	trace, found, more := t.claim(s)
	if found {
		return trace
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() {
		t.catchUp(ctx)
		cancel()
	}()
	for !found && ctx.Err() == nil {
		select {
		case <-more:
		case <-ctx.Done():
		}
		trace, found, more = t.claim(s)
	}
	if !found {
		trace, _, _ = t.claim(s)
	}
	return trace
}

// catchUp returns once all that the pages have reported so far has been heard.
func (t *Tracer) catchUp(ctx context.Context) {
	var asked []<-chan struct{}
	t.mu.Lock()
	for s := range t.roots {
		asked = append(asked, devtools.Start(s, runtime.Evaluate, runtime.EvaluateParams{Expression: "0", Silent: new(true)}).Done)
	}
	t.mu.Unlock()
	for _, done := range asked {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// Announced reports whether a write that goes back to an input has yet to reach the proxy.
func (t *Tracer) Announced(hand int, method string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.reports, func(r report) bool {
		return r.trace.Hand == hand && r.Method != http.MethodGet && (method == "" || r.Method == method) && !r.Navigation && time.Since(r.at) < patience
	})
}
