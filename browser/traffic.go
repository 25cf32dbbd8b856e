package browser

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/trace"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/screen"
)

const maxRequests = 2000 // in flight, and addresses counted, in one tab

// refusalHeader marks an answer that the proxy made itself, as it does for a tracker.
const refusalHeader = "Belay-Refusal"

// traffic is a tab's requests.
type traffic struct {
	open   map[string]*request
	polls  map[string]int // how often each address has been asked for between actions
	moves  int            // counts the starts and ends of what actions wait for
	socket bool           // the page has opened a WebSocket
}

type request struct {
	method, url, kind string
	frame             cdp.FrameID
	loader            cdp.LoaderID
	started           time.Time
	act               *action // the one that waits for it, if any
	during            *action // the one under way when it started, if any
	polled            bool    // the page asks for its address by itself too
	itself            bool    // it is a write that no input led to
	left              int     // bytes still to come, if known
	status            int
}

func (r *request) writes() bool {
	return r.method != "GET" && r.method != "HEAD" && r.method != "OPTIONS"
}

func (r *request) key() string { return r.method + trace.Canonical(r.url) }

// String leaves out the query, which may hold a token.
func (r *request) String() string {
	address, _, _ := strings.Cut(r.url, "?")
	return r.method + " " + address
}

// newPage forgets the requests of the page that a tab has left.
func (t *traffic) newPage(loader cdp.LoaderID) {
	t.polls, t.socket = nil, false
	maps.DeleteFunc(t.open, func(_ string, r *request) bool { return r.loader != loader })
}

// release stops waiting for a request.
func (t *traffic) release(r *request) {
	if r.act != nil {
		r.act = nil
		t.moves++
	}
}

// tracer is a browser's [screen.Tracer].
type tracer struct {
	*trace.Tracer
	tabs *tabs
}

// Parked implements [screen.Tracer].
func (t tracer) Parked(method, url string) {
	t.tabs.update(func() {
		parked := method + trace.Canonical(url)
		t.tabs.parked = parked
		for _, tab := range t.tabs.all {
			for _, r := range tab.traffic.open {
				if r.key() == parked {
					t.tabs.parked = ""
					tab.traffic.release(r)
				}
			}
		}
	})
}

// networkEvent has the few fields that are read of the Network events.
type networkEvent struct {
	ID      string       `json:"requestId"`
	Loader  cdp.LoaderID `json:"loaderId"`
	Frame   cdp.FrameID  `json:"frameId"`
	Type    string       `json:"type"`
	Request struct {
		URL    string `json:"url"`
		Method string `json:"method"`
	} `json:"request"`
	Response struct {
		Status   int               `json:"status"`
		MimeType string            `json:"mimeType"`
		Headers  map[string]string `json:"headers"`
	} `json:"response"`
	Length   int    `json:"dataLength"`
	Error    string `json:"errorText"`
	Canceled bool   `json:"canceled"`
}

func (e *networkEvent) header(wanted string) string {
	for name, value := range e.Response.Headers {
		if strings.EqualFold(name, wanted) {
			return value
		}
	}
	return ""
}

func (t *tab) onNetwork(method string, params jsonv2.Value) {
	var e networkEvent
	if devtools.Decode(params, &e) != nil {
		return
	}
	r := t.traffic.open[e.ID]
	switch {
	case method == "Network.requestWillBeSent":
		t.requested(&e)
	case method == "Network.webSocketCreated":
		t.traffic.socket = true
	case r == nil:
	case method == "Network.responseReceived":
		t.answered(r, &e)
	case method == "Network.dataReceived":
		// A fetch whose body the page never reads is never reported as finished.
		if r.kind == "Fetch" && r.left > 0 && r.left <= e.Length {
			t.traffic.release(r)
		}
		r.left -= e.Length
	case method == "Network.loadingFailed":
		t.failed(r, &e)
		fallthrough
	case method == "Network.loadingFinished":
		t.traffic.release(r)
		delete(t.traffic.open, e.ID)
	}
}

func (t *tab) requested(e *networkEvent) {
	tr := &t.traffic
	if !strings.HasPrefix(e.Request.URL, "http") || len(tr.open) >= maxRequests {
		return
	}
	r := &request{method: e.Request.Method, url: e.Request.URL, kind: e.Type, frame: e.Frame, loader: e.Loader, started: awake.Now()}
	tr.open[e.ID] = r
	// A worker's script has no loader, and its end is reported to the worker.
	if r.loader == "" || !slices.Contains([]string{"Document", "XHR", "Fetch", "Script", "Stylesheet"}, r.kind) {
		return
	}
	if t.tabs.parked != "" && t.tabs.parked == r.key() {
		t.tabs.parked = ""
		return
	}
	const pollAfter = 2
	r.itself = r.writes() && r.kind != "Document" && t.tabs.tracer.Itself(r.method, r.url)
	address := r.String()
	if t.tabs.act == nil {
		if tr.polls == nil || len(tr.polls) > maxRequests {
			tr.polls = map[string]int{}
		}
		tr.polls[address]++
		return
	}
	// Some apps poll and save at one address, so the first writes to it are waited for.
	key := r.url
	if r.during, r.polled = t.tabs.act, r.itself || r.kind != "Document" && tr.polls[address] >= pollAfter; r.polled {
		key = address
	}
	t.tabs.act.asked[key]++
	if r.kind == "Document" || (!r.polled || r.writes()) && t.tabs.act.asked[key] <= pollAfter {
		r.act = t.tabs.act
		tr.moves++
	}
}

func (t *tab) answered(r *request, e *networkEvent) {
	r.status = e.Response.Status
	if f := t.frames[r.frame]; f != nil && f != t.main && r.kind == "Document" && e.Response.MimeType == "application/pdf" {
		t.tabs.notify(screen.Notice{Kind: "info", Text: "A frame holds a PDF. Read its address: " + t.tabs.quoted(r.url)})
	}
	isPage := r.kind == "Document" && r.frame == t.main.id && t == t.tabs.current
	caused := t.tabs.act != nil && !r.itself && (r.act == t.tabs.act || r.during == t.tabs.act && r.writes()) && t.tabs.act.verb != "open"
	if r.status >= 400 {
		t.tabs.record("request", r.String()+" answered "+strconv.Itoa(r.status))
	}
	text := fmt.Sprintf("%s answered %d.", t.tabs.quoted(r.String()), r.status)
	if r.status == 401 && isPage {
		text += howToSignIn(e.header("WWW-Authenticate"))
	}
	switch {
	case r.status >= 400 && (isPage || caused && r.kind != "Script" && r.kind != "Stylesheet"):
		t.tabs.notify(screen.Notice{Kind: "request_failed", Text: text, Failure: r.writes() && (t.isOwn(r) || e.header(refusalHeader) == "") || isPage && r.status >= 500})
	case caused && r.act != nil && !r.polled && r.writes() && t.isOwn(r):
		t.tabs.act.sent = text
	}
	r.left = -1
	if length := e.header("Content-Length"); length != "" && e.header("Content-Encoding") == "" {
		r.left, _ = strconv.Atoi(length) // a bad one counts as empty
	}
	if r.left == 0 || r.status == 204 || r.kind == "Document" || e.Response.MimeType == "text/event-stream" {
		t.traffic.release(r)
	}
}

// isOwn reports whether a request is the page's own work and not a tracker's
// beacon, which the proxy drops: it goes to the frame's host, or one beside it.
func (t *tab) isOwn(r *request) bool {
	f := t.frames[r.frame]
	return r.kind == "Document" || f != nil && siteOf(f.url) == siteOf(r.url)
}

func (t *tab) failed(r *request, e *networkEvent) {
	f := t.frames[r.frame]
	if r.kind == "Document" && f != nil && string(f.navigating) == e.ID && e.Canceled {
		f.navigating = ""
		if r.status != 204 {
			t.tabs.expect() // it may have become a download
		}
	}
	if e.Canceled {
		return
	}
	t.tabs.record("request", r.String()+" failed: "+e.Error)
	if r.kind == "Document" && f == t.main || r.act != nil && !r.itself && r.act.verb != "open" && r.writes() && t.isOwn(r) {
		t.tabs.notify(screen.Notice{Kind: "request_failed", Failure: true, Text: fmt.Sprintf("%s failed: %s.", t.tabs.quoted(r.String()), t.tabs.quoted(e.Error))})
	}
}
