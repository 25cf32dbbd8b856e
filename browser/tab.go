package browser

import (
	"cmp"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
)

// tab is a window, as the agent knows it.
type tab struct {
	tabs    *tabs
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
	shooting    bool // a picture is being taken
	crashed     bool
	closed      bool
	chooser     *chooser // the file chooser that the page last asked for
	dragged     *input.DragData
}

// session is the connection to one renderer's part of a tab.
type session struct {
	devtools.Session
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
	tabs    *tabs
	frame   *frame
	session devtools.Session
	world   runtime.ExecutionContextDescription
	serial  uint32
	tree    *page.Tree
	fresh   bool // its loading has not been settled
	acting  bool
	late    bool // its last capture came too late to wait for

	abridged bool      // its tree lacks the end of a long list
	quieted  time.Time // when it last reported, unless a capture or an action has come since
	ending   ending    // as of then

	sighted  bool // its canvases, and those of its frames, are to be read
	unread   bool // the agent has been told that they cannot be
	drawings map[int]*drawing
}

// announce tells the agent of a popup.
func (t *tab) announce() {
	if !t.unannounced {
		return
	}
	t.unannounced = false
	t.tabs.notify(screen.Notice{Kind: "popup", Effect: true, Text: "window " + t.id + " opened at " + t.tabs.quoted(t.main.url) + ". To use it, switch to it with the windows tool."})
}

// show makes a tab the current one, on the display too.
func (t *tab) show() {
	t.tabs.current, t.unannounced = t, false
	devtools.Start(t.tabs.root, target.ActivateTarget, target.ActivateTargetParams{TargetID: t.target})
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

// items returns those that each document's tree lists. The caller holds the monitor.
func (t *tab) items(list func(*page.Tree) []int) (found []item) {
	for _, f := range cmp.Or(t, &tab{}).frames {
		if f.doc != nil {
			for _, id := range list(f.doc.tree) {
				found = append(found, item{f.doc, id})
			}
		}
	}
	return found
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

// forget drops the documents that have gone.
func (t *tab) forget(gone func(*document) bool) {
	for _, f := range t.frames {
		if f.doc != nil && gone(f.doc) {
			f.doc = nil
		}
	}
}

// contextCreated notes a new document's worlds.
func (t *tab) contextCreated(s devtools.Session, c *runtime.ExecutionContextDescription) {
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
		t.tabs.serial++
		f.doc = &document{frame: f, session: s, world: *c, tabs: t.tabs, serial: t.tabs.serial, tree: page.NewTree(t.tabs.serial, &t.tabs.secrets), drawings: map[int]*drawing{}, fresh: true, acting: true}
	}
}
