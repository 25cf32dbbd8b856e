package browser

import (
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
)

// dialog is an open alert, confirm, prompt or beforeunload. It stops every
// page of its process, so it is shown whichever tab is current.
type dialog struct {
	tab                         *tab
	session                     devtools.Session
	kind, text, url, suggestion string
}

// chooser is a page's request for files.
type chooser struct {
	session devtools.Session
	input   cdp.BackendNodeID
	many    bool
}

// on decodes an event and handles it. One that cannot be decoded is dropped.
func on[E any](params jsonv2.Value, handle func(*E)) {
	var event E
	if devtools.Decode(params, &event) == nil {
		handle(&event)
	}
}

func (b *Browser) onEvent(s devtools.Session, method string, params jsonv2.Value) {
	if strings.HasSuffix(method, "ExtraInfo") { // cookies and raw headers, of which nothing is kept
		return
	}
	b.update(func() {
		from := b.sessions[s]
		switch domain, _, _ := strings.Cut(method, "."); {
		case method == "Target.attachedToTarget":
			on(params, func(e *target.EventAttachedToTarget) { b.attached(from, e) })
		case method == "Target.detachedFromTarget":
			on(params, func(e *target.EventDetachedFromTarget) { b.detached(b.conn.Session(e.SessionID)) })
		case domain == "Browser":
			b.onDownload(method, params)
		case domain == "Fetch":
			answerBlank(s, params)
		case from == nil:
		case domain == "Network":
			b.onNetwork(from.tab, method, params)
		case domain == "Runtime":
			b.onRuntime(s, from.tab, method, params)
		case method == "Inspector.targetCrashed":
			b.onCrash(s, from.tab)
		case method == "Input.dragIntercepted":
			on(params, func(e *input.EventDragIntercepted) { from.tab.dragged = e.Data })
		default:
			b.onNavigation(from, method, params)
			b.onPrompt(s, from.tab, method, params)
		}
	})
}

func (b *Browser) onRuntime(s devtools.Session, t *tab, method string, params jsonv2.Value) {
	switch method {
	case "Runtime.executionContextCreated":
		on(params, func(e *runtime.EventExecutionContextCreated) { b.contextCreated(s, t, e.Context) })
	case "Runtime.executionContextDestroyed":
		on(params, func(e *runtime.EventExecutionContextDestroyed) {
			for _, f := range t.frames {
				if f.doc != nil && f.doc.world.UniqueID == e.ExecutionContextUniqueID {
					f.doc = nil
				}
			}
		})
	case "Runtime.executionContextsCleared":
		t.forget(s)
	case "Runtime.consoleAPICalled":
		on(params, b.logConsole)
	case "Runtime.exceptionThrown":
		on(params, func(e *runtime.EventExceptionThrown) {
			text := describeException(e.ExceptionDetails)
			if b.record("uncaught", text); b.act != nil && b.act.thrown == "" {
				b.act.thrown = b.quoted(text)
			}
		})
	}
}

func (b *Browser) onCrash(s devtools.Session, t *tab) {
	t.forget(s)
	if s != t.session {
		return
	}
	t.crashed = true
	t.main.stop()
	b.notify(screen.Notice{Kind: "crash", Failure: true, Text: "window " + t.id + " crashed. Open its address again."})
}

func (f *frame) stop() {
	f.requested, f.navigating, f.parsing, f.loading = time.Time{}, "", false, false
}

// frameEvent has the fields of all the events that tell how a frame's loading goes.
type frameEvent struct {
	FrameID        cdp.FrameID  `json:"frameId"`
	ParentFrameID  cdp.FrameID  `json:"parentFrameId"`
	LoaderID       cdp.LoaderID `json:"loaderId"`
	Name           string       `json:"name"`
	URL            string       `json:"url"`
	Reason         string       `json:"reason"`
	Disposition    string       `json:"disposition"`
	NavigationType string       `json:"navigationType"`
}

func (b *Browser) onNavigation(from *session, method string, params jsonv2.Value) {
	t := from.tab
	if method == "Page.frameNavigated" {
		on(params, func(e *cdppage.EventFrameNavigated) { b.committed(from, e.Frame) })
		return
	}
	var e frameEvent
	if devtools.Decode(params, &e) != nil {
		return
	}
	if method == "Page.frameAttached" {
		t.frame(e.FrameID, e.ParentFrameID)
	}
	if method == "Page.windowOpen" || method == "Page.frameRequestedNavigation" && e.Disposition != "currentTab" {
		b.expect()
		return
	}
	f := t.frames[e.FrameID]
	if f == nil {
		return
	}
	switch method {
	case "Page.frameRequestedNavigation":
		if strings.HasPrefix(e.URL, "http") {
			f.requested = time.Now()
		}
	case "Page.frameStartedNavigating":
		f.requested = time.Time{}
		if !strings.HasSuffix(e.NavigationType, "ameDocument") {
			f.navigating = e.LoaderID
		}
	case "Page.navigatedWithinDocument":
		f.requested = time.Time{}
		if b.act != nil && f.url != e.URL {
			b.act.effect = true
		}
		f.url = e.URL
	case "Page.lifecycleEvent":
		f.parsing = f.parsing && e.Name != "DOMContentLoaded"
		f.loading = f.loading && e.Name != "load"
	case "Page.frameStoppedLoading":
		f.navigating, f.parsing, f.loading = "", false, false
	case "Page.frameDetached":
		if t.prune(f); e.Reason != "swap" && f != t.main {
			f.doc = nil
			delete(t.frames, f.id)
		}
	}
}

func (b *Browser) committed(from *session, e *cdp.Frame) {
	if e == nil {
		return
	}
	t := from.tab
	f := t.frame(e.ID, e.ParentID)
	t.prune(f)
	f.stop()
	f.url, f.parsing, f.loading, from.hung = e.URL+e.URLFragment, true, true, false
	if e.UnreachableURL != "" {
		f.url = e.UnreachableURL
	}
	if strings.HasPrefix(e.SecurityOrigin, "http") && len(b.origins) < maxOrigins {
		b.origins[e.SecurityOrigin] = true
	}
	t.traffic.moves++
	if f != t.main {
		return
	}
	t.crashed = false
	t.traffic.newPage(e.LoaderID)
	if b.act != nil {
		b.act.effect = true
	}
	if e.URL != "about:blank" {
		b.announce(t)
	}
}

// onPrompt handles what a page asks of the person.
func (b *Browser) onPrompt(s devtools.Session, t *tab, method string, params jsonv2.Value) {
	switch method {
	case "Page.javascriptDialogOpening":
		on(params, func(e *cdppage.EventJavascriptDialogOpening) {
			b.dialogs = append(b.dialogs, &dialog{tab: t, session: s, kind: string(e.Type), text: e.Message, url: e.URL, suggestion: e.DefaultPrompt})
		})
	case "Page.javascriptDialogClosed":
		on(params, func(e *cdppage.EventJavascriptDialogClosed) {
			b.dialogs = slices.DeleteFunc(b.dialogs, func(d *dialog) bool {
				if d.tab == t && d.kind == "beforeunload" && !e.Result {
					t.main.stop()
				}
				return d.tab == t
			})
		})
	case "Page.fileChooserOpened":
		on(params, func(e *cdppage.EventFileChooserOpened) {
			t.chooser = &chooser{session: s, input: e.BackendNodeID, many: e.Mode == "selectMultiple"}
			if b.act != nil && b.act.verb != "upload" {
				b.notify(screen.Notice{Kind: "info", Effect: true, Text: "the page asks for a file. Use upload on this element."})
			}
		})
	}
}
