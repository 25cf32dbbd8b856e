package browser

import (
	"slices"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/browser/internal/trace"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
)

const (
	worldName = "belay"
	maxTabs   = 24
)

// tabs is what the browser has open, as its events tell. One monitor guards it,
// with every tab, frame, document and action, since a wait looks at them together.
type tabs struct {
	monitor
	journal
	conn     *devtools.Conn
	root     devtools.Session
	tracer   *trace.Tracer
	patience time.Duration // with a page that does not answer

	refs      *screen.Refs
	all       []*tab
	current   *tab
	sessions  map[devtools.Session]*session
	dialogs   []*dialog
	downloads downloads
	act       *action         // nil between actions
	acted     time.Time       // when the last one ended
	parked    string          // a request that the proxy told of before Chromium did
	origins   map[string]bool // that may hold storage
	serial    uint32          // of the last document
	actions   int             // begun, so far
	opened    int             // tabs, so far
}

func newTabs(conn *devtools.Conn, box *sandbox.Box) *tabs {
	ts := &tabs{conn: conn, root: conn.Session(""), patience: answerPatience, refs: new(screen.Refs), sessions: map[devtools.Session]*session{}, origins: map[string]bool{}}
	ts.tracer, ts.exceeded = trace.New(worldName), box.Cause
	ts.wake, ts.downloads = make(chan struct{}), downloads{tabs: ts, box: box, byID: map[string]*download{}}
	return ts
}

// attachTo asks for the new targets of one kind, or with "" of all kinds.
func attachTo(kind string) target.SetAutoAttachParams {
	filter := make(target.Filter, 1)
	filter[0].Type = kind
	return target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: filter}
}

// attached sets up a new tab, or a frame in another process, before it runs.
func (ts *tabs) attached(parent *session, e *target.EventAttachedToTarget) {
	s, info := ts.conn.Session(e.SessionID), e.TargetInfo
	defer devtools.Start(s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	if info == nil {
		return
	}
	id := cdp.FrameID(info.TargetID)
	switch {
	case parent != nil && info.Type == "iframe":
		ts.sessions[s] = &session{Session: s, tab: parent.tab, root: id}
		// The frame's new process takes calls now, but has yet to commit.
		if f := parent.tab.frame(id, info.ParentFrameID); f.navigating != "" {
			f.navigating, f.requested = "", time.Now()
		}
	case parent == nil && info.Type == "page" && len(ts.all) < maxTabs:
		ts.sessions[s] = &session{Session: s, tab: ts.addTab(s, info), root: id}
		devtools.Start(s, inspector.Enable, cdp.Empty{})
		devtools.Start(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	case parent == nil && info.Type == "page":
		devtools.Start(ts.root, target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
		ts.notify(screen.Notice{Kind: "popup", Failure: true, Text: "A new window was closed: " + strconv.Itoa(maxTabs) + " are open already."})
		return
	default:
		if parent != nil && info.Type == "service_worker" { // it could neither idle nor be replaced while attached
			devtools.Start(s, runtime.RunIfWaitingForDebugger, cdp.Empty{}, func(*devtools.Reply[cdp.Empty]) {
				devtools.Start(parent.Session, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.ID})
			})
		}
		return
	}
	devtools.Start(s, cdppage.Enable, cdppage.EnableParams{})
	devtools.Start(s, cdppage.SetLifecycleEventsEnabled, cdppage.SetLifecycleEventsEnabledParams{Enabled: true})
	devtools.Start(s, runtime.Enable, cdp.Empty{})
	devtools.Start(s, runtime.AddBinding, runtime.AddBindingParams{Name: printBinding, ExecutionContextName: worldName})
	devtools.Start(s, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(1)), MaxResourceBufferSize: new(int64(1)), MaxPostDataSize: new(int64(1))})
	devtools.Start(s, cdppage.SetInterceptFileChooserDialog, cdppage.SetInterceptFileChooserDialogParams{Enabled: true})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.World, WorldName: worldName, RunImmediately: new(true)})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.Hook, RunImmediately: new(true)})
	devtools.Start(s, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: languages()[0]})
	ts.tracer.Attach(s, id)
	// Workers and worklets start paused whatever the filter says, so they must be attached to be let go.
	devtools.Start(s, target.SetAutoAttach, attachTo(""))
}

func (ts *tabs) addTab(s devtools.Session, info *target.Info) *tab {
	ts.opened++
	t := &tab{tabs: ts, id: "w" + strconv.Itoa(ts.opened), target: info.TargetID, session: s, frames: map[cdp.FrameID]*frame{}, traffic: traffic{open: map[string]*request{}}}
	t.main = t.frame(cdp.FrameID(info.TargetID), "")
	t.main.url = info.URL
	ts.all = append(ts.all, t)
	if ts.current == nil {
		ts.current = t
		return t
	}
	t.opener, t.unannounced = ts.current, true
	if ts.act != nil {
		ts.act.expected = time.Time{}
	}
	return t
}

func (ts *tabs) detached(s devtools.Session) {
	gone := ts.sessions[s]
	s.Abandon()
	ts.tracer.Detach(s)
	if gone == nil {
		return
	}
	delete(ts.sessions, s)
	t := gone.tab
	t.forget(func(doc *document) bool { return doc.session == s })
	if s != t.session {
		return
	}
	t.closed = true
	for other, part := range ts.sessions {
		if part.tab == t {
			delete(ts.sessions, other)
			other.Abandon()
			ts.tracer.Detach(other)
		}
	}
	ts.all = slices.DeleteFunc(ts.all, func(other *tab) bool { return other == t })
	ts.dialogs = slices.DeleteFunc(ts.dialogs, func(d *dialog) bool { return d.tab == t })
	if ts.current != t {
		return
	}
	ts.current = nil
	if len(ts.all) > 0 {
		next := ts.all[len(ts.all)-1]
		if t.opener != nil && !t.opener.closed {
			next = t.opener
		}
		next.show()
		ts.notify(screen.Notice{Kind: "info", Effect: true, Text: "window " + t.id + " closed; this is " + next.id + "."})
	}
}
