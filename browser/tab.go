package browser

import (
	"slices"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
)

const (
	worldName = "belay"
	maxTabs   = 24
)

// tab is a window, as the agent knows it.
type tab struct {
	id      string // "w1"
	target  target.ID
	session devtools.Session
	opener  *tab
	main    *frame
	frames  map[cdp.FrameID]*frame
	traffic traffic
	shown   *screen.Screen // the last capture

	unannounced bool // a popup that the agent has not been told of
	opening     int  // navigations that the host has asked for, and that have not committed
	crashed     bool
	closed      bool
	chooser     *chooser // the file chooser that the page last asked for
	dragged     *input.DragData
}

// session is the connection to one renderer's part of a tab.
type session struct {
	tab  *tab
	root cdp.FrameID
	hung bool // a call is overdue
}

// frame outlives the documents that it shows.
type frame struct {
	id     cdp.FrameID
	tab    *tab
	parent *frame
	owner  int // its element's item in the parent's document; 0 until it has been looked up
	url    string
	doc    *document                           // nil between documents
	world  runtime.ExecutionContextDescription // the page's own

	requested  time.Time    // when the page asked for a navigation that has not begun
	navigating cdp.LoaderID // set from the start of a navigation until it commits or fails
	parsing    bool
	loading    bool
}

// document is a frame's content, with the script that runs in it.
type document struct {
	frame   *frame
	session devtools.Session
	world   runtime.ExecutionContextDescription
	serial  uint32
	tree    *page.Tree
	fresh   bool // its loading has not been settled
	acting  bool
	late    bool // its last capture came too late to wait for

	quieted time.Time // when it last reported, unless a capture or an action has come since
	ending  ending    // as of then

	sighted  bool // its canvases, and those of its frames, are to be read
	unread   bool // the agent has been told that they cannot be
	drawings map[int]*drawing
}

func attachTo(kind string) target.SetAutoAttachParams {
	filter := make(target.Filter, 1)
	filter[0].Type = kind
	return target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: filter}
}

// attached sets up a new tab, or a frame in another process, before it runs.
func (b *Browser) attached(parent *session, e *target.EventAttachedToTarget) {
	s, info := b.conn.Session(e.SessionID), e.TargetInfo
	defer devtools.Start(s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	if info == nil {
		return
	}
	id := cdp.FrameID(info.TargetID)
	switch {
	case parent != nil && info.Type == "iframe":
		b.sessions[s] = &session{tab: parent.tab, root: id}
		// The frame's new process takes calls now, but has yet to commit.
		if f := parent.tab.frame(id, info.ParentFrameID); f.navigating != "" {
			f.navigating, f.requested = "", time.Now()
		}
	case parent == nil && info.Type == "page" && len(b.tabs) < maxTabs:
		b.sessions[s] = &session{tab: b.addTab(s, info), root: id}
		devtools.Start(s, inspector.Enable, cdp.Empty{})
		devtools.Start(s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	case parent == nil && info.Type == "page":
		devtools.Start(b.root(), target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
		b.notify(screen.Notice{Kind: "popup", Failure: true, Text: "A new window was closed: " + strconv.Itoa(maxTabs) + " are open already."})
		return
	default:
		return
	}
	devtools.Start(s, cdppage.Enable, cdppage.EnableParams{})
	devtools.Start(s, cdppage.SetLifecycleEventsEnabled, cdppage.SetLifecycleEventsEnabledParams{Enabled: true})
	devtools.Start(s, runtime.Enable, cdp.Empty{})
	devtools.Start(s, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(1)), MaxResourceBufferSize: new(int64(1)), MaxPostDataSize: new(int64(1))})
	devtools.Start(s, cdppage.SetInterceptFileChooserDialog, cdppage.SetInterceptFileChooserDialogParams{Enabled: true})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.World, WorldName: worldName, RunImmediately: new(true)})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.Hook, RunImmediately: new(true)})
	devtools.Start(s, target.SetAutoAttach, attachTo("iframe"))
}

func (b *Browser) addTab(s devtools.Session, info *target.Info) *tab {
	b.opened++
	t := &tab{id: "w" + strconv.Itoa(b.opened), target: info.TargetID, session: s, frames: map[cdp.FrameID]*frame{}}
	t.main = t.frame(cdp.FrameID(info.TargetID), "")
	t.main.url = info.URL
	b.tabs = append(b.tabs, t)
	if b.current == nil {
		b.current = t
		return t
	}
	t.opener, t.unannounced = b.current, true
	if b.act != nil {
		b.act.expected = time.Time{}
	}
	return t
}

// announce tells the agent of a popup.
func (b *Browser) announce(t *tab) {
	if !t.unannounced {
		return
	}
	t.unannounced = false
	b.notify(screen.Notice{Kind: "popup", Effect: true, Text: "window " + t.id + " opened at " + b.quoted(t.main.url) + ". To use it, switch to it with the windows tool."})
}

func (b *Browser) detached(s devtools.Session) {
	gone := b.sessions[s]
	s.Abandon()
	if gone == nil {
		return
	}
	delete(b.sessions, s)
	t := gone.tab
	t.forget(s)
	if s != t.session {
		return
	}
	t.closed = true
	for other, part := range b.sessions {
		if part.tab == t {
			delete(b.sessions, other)
			other.Abandon()
		}
	}
	b.tabs = slices.DeleteFunc(b.tabs, func(other *tab) bool { return other == t })
	b.dialogs = slices.DeleteFunc(b.dialogs, func(d *dialog) bool { return d.tab == t })
	if b.current != t {
		return
	}
	b.current = nil
	if len(b.tabs) > 0 {
		next := b.tabs[len(b.tabs)-1]
		if t.opener != nil && !t.opener.closed {
			next = t.opener
		}
		b.show(next)
		b.notify(screen.Notice{Kind: "info", Effect: true, Text: "window " + t.id + " closed; this is " + next.id + "."})
	}
}

// show makes a tab the current one, on the display too.
func (b *Browser) show(t *tab) {
	b.current, t.unannounced = t, false
	devtools.Start(b.root(), target.ActivateTarget, target.ActivateTargetParams{TargetID: t.target})
}

// frame returns the frame with an id, making it if it is new.
func (t *tab) frame(id, parent cdp.FrameID) *frame {
	f := t.frames[id]
	if f == nil {
		f = &frame{id: id, tab: t}
		t.frames[id] = f
	}
	if p := t.frames[parent]; f.parent == nil && f != t.main && p != nil && !p.within(f) {
		f.parent = p
	}
	return f
}

func (f *frame) within(outer *frame) bool {
	for ; f != nil; f = f.parent {
		if f == outer {
			return true
		}
	}
	return false
}

// prune forgets the frames inside one.
func (t *tab) prune(outer *frame) {
	for id, f := range t.frames {
		if f != outer && f.within(outer) {
			f.doc = nil
			delete(t.frames, id)
		}
	}
}

// forget drops the documents of a session.
func (t *tab) forget(s devtools.Session) {
	for _, f := range t.frames {
		if f.doc != nil && f.doc.session == s {
			f.doc = nil
		}
	}
}

// contextCreated notes a new document's worlds.
func (b *Browser) contextCreated(s devtools.Session, t *tab, c *runtime.ExecutionContextDescription) {
	var about struct {
		FrameID   cdp.FrameID `json:"frameId"`
		IsDefault bool        `json:"isDefault"`
	}
	if c == nil || devtools.Decode(c.AuxData, &about) != nil {
		return
	}
	f := t.frame(about.FrameID, "")
	if about.IsDefault {
		f.world = *c
	} else if c.Name == worldName {
		b.serial++
		f.doc = &document{frame: f, session: s, world: *c, serial: b.serial, tree: page.NewTree(b.serial, &b.secrets), fresh: true, acting: true}
	}
}
