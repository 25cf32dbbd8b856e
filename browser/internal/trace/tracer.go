// Package trace says which input led to each request of a browser's.
//
// A script in each document reports a request just before it is sent, and the
// proxy claims that report when the request arrives. A report counts only for
// the origin that Chromium says made it, and not at all where a script of the
// agent's may have run. A request with no report, such as a worker's, has no
// known cause.
package trace

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
)

const binding = "belayReport"

// Tracer follows one browser. It is most of a [screen.Tracer].
type Tracer struct {
	world string // the name of the isolated world

	mu       sync.Mutex // guards the fields below
	roots    map[devtools.Session]cdp.FrameID
	docs     map[cdp.FrameID]*document
	origins  map[string]*origin
	served   map[cdp.FrameID]cdp.LoaderID // the last document that came from the network
	reports  []report
	itself   map[string]bool // whether the last report of each request was the page's own
	reported chan struct{}   // closed and replaced after each report
	hand     int
	person   bool
}

// document is what a frame shows. That of a session's root stays until the next
// takes its place, so that nothing is forgotten between the two.
type document struct {
	session devtools.Session
	context runtime.ExecutionContextDescription
	touched bool
}

type origin struct {
	scripted bool
	planted  bool     // a script has run in it, and may have stored anything
	stored   []string // what input has left in its storage
	touched  int      // the last hand under which it had real input
}

// New returns a tracer whose script shares the named isolated world.
func New(world string) *Tracer {
	return &Tracer{
		world: world, roots: map[devtools.Session]cdp.FrameID{}, docs: map[cdp.FrameID]*document{},
		origins: map[string]*origin{}, served: map[cdp.FrameID]cdp.LoaderID{}, itself: map[string]bool{}, reported: make(chan struct{}),
	}
}

// Attach sets up a page, or a frame in another process, before it runs.
func (t *Tracer) Attach(s devtools.Session, root cdp.FrameID) {
	t.mu.Lock()
	t.roots[s] = root
	t.mu.Unlock()
	devtools.Start(s, runtime.AddBinding, runtime.AddBindingParams{Name: binding, ExecutionContextName: t.world})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.Witness, WorldName: t.world, RunImmediately: new(true)})
	devtools.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: page.Trace, RunImmediately: new(true)})
}

// Detach forgets a session that has gone.
func (t *Tracer) Detach(s devtools.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.served, t.roots[s])
	delete(t.roots, s)
	t.forget(s, "")
}

// forget drops a session's document, or with no id all of them, but not that of its root.
func (t *Tracer) forget(s devtools.Session, id string) {
	maps.DeleteFunc(t.docs, func(frame cdp.FrameID, d *document) bool {
		return d.session == s && frame != t.roots[s] && (id == "" || d.context.UniqueID == id)
	})
}

// event has the fields that are read of the events that tell of documents.
type event struct {
	Context  *runtime.ExecutionContextDescription `json:"context"`
	UniqueID string                               `json:"executionContextUniqueId"`
	ID       runtime.ExecutionContextID           `json:"executionContextId"`
	Payload  string                               `json:"payload"`
	Type     string                               `json:"type"`
	FrameID  cdp.FrameID                          `json:"frameId"`
	LoaderID cdp.LoaderID                         `json:"loaderId"`
	Response struct {
		URL               string `json:"url"`
		FromServiceWorker bool   `json:"fromServiceWorker"`
	} `json:"response"`
	Frame struct {
		ID       cdp.FrameID  `json:"id"`
		LoaderID cdp.LoaderID `json:"loaderId"`
	} `json:"frame"`
}

// OnEvent takes in one of the browser's events.
func (t *Tracer) OnEvent(s devtools.Session, method string, params jsonv2.Value) {
	if !strings.HasPrefix(method, "Runtime.execution") && method != "Runtime.bindingCalled" && method != "Network.responseReceived" && method != "Page.frameNavigated" {
		return
	}
	var e event
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.roots[s] == "" || devtools.Decode(params, &e) != nil {
		return
	}
	switch method {
	case "Runtime.executionContextCreated":
		t.created(s, e.Context)
	case "Runtime.executionContextDestroyed", "Runtime.executionContextsCleared":
		t.forget(s, e.UniqueID)
	case "Runtime.bindingCalled":
		for _, d := range t.docs {
			if d.session == s && d.context.ID == e.ID {
				t.hear(d, e.Payload)
			}
		}
	case "Network.responseReceived":
		if e.Type == "Document" && e.FrameID == t.roots[s] && strings.HasPrefix(e.Response.URL, "http") && !e.Response.FromServiceWorker {
			t.served[e.FrameID] = e.LoaderID
		}
	case "Page.frameNavigated":
		if loader, ok := t.served[e.Frame.ID]; ok && loader == e.Frame.LoaderID {
			t.renewed(s, e.Frame.ID)
		}
	}
}

func (t *Tracer) created(s devtools.Session, c *runtime.ExecutionContextDescription) {
	var about struct {
		FrameID   cdp.FrameID `json:"frameId"`
		IsDefault bool        `json:"isDefault"`
	}
	if c == nil || devtools.Decode(c.AuxData, &about) != nil {
		return
	}
	d := t.docs[about.FrameID]
	switch {
	case about.IsDefault: // it alone tells the origin
		t.docs[about.FrameID] = &document{session: s, context: runtime.ExecutionContextDescription{Origin: c.Origin}}
	case c.Name == t.world && d != nil:
		if d.context.ID, d.context.UniqueID = c.ID, c.UniqueID; t.person {
			t.tell(d)
		}
	}
}

// renewed notes that a server's own page has replaced a frame's. A script can
// outlive its document in one that it generates, or in another of its origin,
// so this is the only thing that ends it.
func (t *Tracer) renewed(s devtools.Session, frame cdp.FrameID) {
	t.forget(s, "")
	delete(t.served, frame)
	delete(t.docs, frame)
	open := map[string]bool{}
	for _, d := range t.docs {
		open[d.context.Origin] = true
	}
	for name, o := range t.origins {
		o.scripted = o.scripted && open[name]
	}
}

func (t *Tracer) origin(name string) *origin {
	if t.origins[name] == nil {
		t.origins[name] = &origin{}
	}
	return t.origins[name]
}

// Script notes that a script of the agent's is about to run in an origin.
func (t *Tracer) Script(origin string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.origin(origin)
	o.scripted, o.planted = true, true
}

// Scripted implements [screen.Tracer].
func (t *Tracer) Scripted(origin string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.scripted(origin)
}

// scripted reports whether the agent's script may run in an origin. Any script can make a page with none.
func (t *Tracer) scripted(origin string) bool {
	for name, o := range t.origins {
		if o.scripted && (name == origin || !strings.HasPrefix(origin, "http")) {
			return true
		}
	}
	return false
}

// Hand implements [screen.Tracer].
func (t *Tracer) Hand(n int, person bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hand, t.person = n, person
	for _, d := range t.docs {
		d.touched = d.touched || !person
		t.tell(d)
	}
}

func (t *Tracer) tell(d *document) {
	if d.context.UniqueID != "" {
		devtools.Start(d.session, runtime.Evaluate, runtime.EvaluateParams{
			Expression: fmt.Sprintf("belayHand(%d,%t)", t.hand, t.person), UniqueContextID: d.context.UniqueID, Silent: new(true),
		})
	}
}
