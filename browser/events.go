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
	tab                    *tab
	session                devtools.Session
	kind, text, suggestion string
}

// chooser is a page's request for files.
type chooser struct {
	session devtools.Session
	input   cdp.BackendNodeID
	many    bool
	folder  bool
}

// on decodes an event and handles it. One that cannot be decoded is dropped.
func on[E any](params jsonv2.Value, handle func(*E)) {
	var event E
	if devtools.Decode(params, &event) == nil {
		handle(&event)
	}
}

func (ts *tabs) onEvent(s devtools.Session, method string, params jsonv2.Value) {
	if strings.HasSuffix(method, "ExtraInfo") { // cookies and raw headers, of which nothing is kept
		return
	}
	ts.tracer.OnEvent(s, method, params)
	ts.update(func() {
		from := ts.sessions[s]
		switch domain, _, _ := strings.Cut(method, "."); {
		case method == "Target.attachedToTarget":
			on(params, func(e *target.EventAttachedToTarget) { ts.attached(from, e) })
		case method == "Target.detachedFromTarget":
			on(params, func(e *target.EventDetachedFromTarget) { ts.detached(ts.conn.Session(e.SessionID)) })
		case domain == "Browser":
			ts.downloads.onEvent(method, params)
		case domain == "Fetch":
			answerBlank(s, params)
		case from == nil:
		case domain == "Network":
			from.tab.onNetwork(method, params)
		case domain == "Runtime":
			from.tab.onRuntime(s, method, params)
		case method == "Inspector.targetCrashed":
			from.tab.onCrash(s)
		case method == "Input.dragIntercepted":
			on(params, func(e *input.EventDragIntercepted) { from.tab.dragged = e.Data })
		default:
			ts.onNavigation(from, method, params)
			from.tab.onPrompt(s, method, params)
		}
	})
}

func (t *tab) onRuntime(s devtools.Session, method string, params jsonv2.Value) {
	switch method {
	case "Runtime.executionContextCreated":
		on(params, func(e *runtime.EventExecutionContextCreated) { t.contextCreated(s, e.Context) })
	case "Runtime.executionContextDestroyed":
		on(params, func(e *runtime.EventExecutionContextDestroyed) {
			t.forget(func(doc *document) bool { return doc.world.UniqueID == e.ExecutionContextUniqueID })
		})
	case "Runtime.executionContextsCleared":
		t.forget(func(doc *document) bool { return doc.session == s })
	case "Runtime.bindingCalled":
		on(params, func(e *runtime.EventBindingCalled) {
			if e.Name == printBinding {
				t.tabs.downloads.printing()
			}
		})
	case "Runtime.consoleAPICalled":
		on(params, t.tabs.logConsole)
	case "Runtime.exceptionThrown":
		on(params, func(e *runtime.EventExceptionThrown) {
			text := describeException(e.ExceptionDetails)
			if t.tabs.record("uncaught", text); t.tabs.act != nil && t.tabs.act.thrown == "" {
				t.tabs.act.thrown = t.tabs.quoted(text)
			}
		})
	}
}

func (t *tab) onCrash(s devtools.Session) {
	t.forget(func(doc *document) bool { return doc.session == s })
	if s != t.session {
		return
	}
	t.crashed = true
	t.main.stop()
	t.tabs.notify(screen.Notice{Kind: "crash", Failure: true, Text: "window " + t.id + " crashed. Open its address again."})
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

func (ts *tabs) onNavigation(from *session, method string, params jsonv2.Value) {
	t := from.tab
	if method == "Page.frameNavigated" {
		on(params, func(e *cdppage.EventFrameNavigated) { ts.committed(from, e.Frame) })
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
		ts.expect()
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
		if ts.act != nil && f.url != e.URL {
			ts.act.effect = true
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

func (ts *tabs) committed(from *session, e *cdp.Frame) {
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
	if strings.HasPrefix(e.SecurityOrigin, "http") && len(ts.origins) < maxOrigins {
		ts.origins[e.SecurityOrigin] = true
	}
	t.traffic.moves++
	if f != t.main {
		return
	}
	t.crashed = false
	t.traffic.newPage(e.LoaderID)
	if ts.act != nil {
		ts.act.effect = true
	}
	if e.URL != "about:blank" {
		t.announce()
	}
}

// onPrompt handles what a page asks of the person.
func (t *tab) onPrompt(s devtools.Session, method string, params jsonv2.Value) {
	switch method {
	case "Page.javascriptDialogOpening":
		on(params, func(e *cdppage.EventJavascriptDialogOpening) {
			t.tabs.dialogs = append(t.tabs.dialogs, &dialog{tab: t, session: s, kind: string(e.Type), text: e.Message, suggestion: e.DefaultPrompt})
		})
	case "Page.javascriptDialogClosed":
		on(params, func(e *cdppage.EventJavascriptDialogClosed) {
			t.tabs.dialogs = slices.DeleteFunc(t.tabs.dialogs, func(d *dialog) bool {
				if d.tab == t && d.kind == "beforeunload" && !e.Result {
					t.main.stop()
				}
				return d.tab == t
			})
		})
	case "Page.fileChooserOpened":
		on(params, func(e *cdppage.EventFileChooserOpened) {
			t.chooser = &chooser{session: s, input: e.BackendNodeID, many: e.Mode == "selectMultiple"}
			if t.tabs.act != nil && t.tabs.act.verb != "upload" {
				t.tabs.notify(screen.Notice{Kind: "info", Effect: true, Text: "the page asks for a file. Use upload on this element."})
			}
		})
	}
}
