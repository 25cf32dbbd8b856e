package browser

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	// framePatience is how long a capture waits for a frame before it shows
	// what it had of it, so that a stuck advertisement costs little.
	framePatience = 2 * time.Second
	// passingNavigation is how long a capture waits for a page on its way to
	// another, before it shows the old one.
	passingNavigation = 3 * time.Second
	// recheck is how often a waiting caller looks for changes that no mutation tells of.
	recheck = 250
)

// Capture returns the current tab's tree, frames included. While a dialog or a
// held navigation stops the page, that is the tree as it last was.
func (b *Browser) Capture(ctx context.Context) (*screen.Screen, error) { return b.capture(ctx, true) }

// Glance is Capture for a first look at a new page. It may leave the ends of
// long lists unread, so nothing can be judged by it.
func (b *Browser) Glance(ctx context.Context) (*screen.Screen, error) { return b.capture(ctx, false) }

func (b *Browser) capture(ctx context.Context, whole bool) (*screen.Screen, error) {
	const attempts = 4
	for range attempts {
		var doc *document
		ready, err := b.tabs.until(ctx, passingNavigation, func() bool {
			t := b.tabs.current
			if b.tabs.unusable() != nil {
				return true
			}
			doc = t.main.doc
			return doc != nil && !doc.blocked() && !t.main.parsing
		})
		if err != nil {
			return nil, err
		}
		if doc == nil || locked(b.tabs, doc.blocked) && !ready {
			break
		}
		if err := doc.sync(ctx, whole); err == nil {
			break
		} else if !errors.Is(err, errInterrupted) {
			return nil, err
		}
	}
	b.camera.see(ctx)
	b.tabs.Lock()
	defer b.tabs.Unlock()
	if b.tabs.dead || b.tabs.current == nil {
		return nil, b.tabs.errDead()
	}
	return b.tabs.current.compose(), nil
}

// sync brings the trees of a document and its visible frames up to date.
func (doc *document) sync(ctx context.Context, whole bool) error {
	if locked(doc.tabs, doc.blocked) {
		return errInterrupted
	}
	current := locked(doc.tabs, func() bool {
		defer func() { doc.quieted = time.Time{} }()
		return doc.justQuieted() && (!whole || !doc.abridged)
	})
	if !current {
		if _, err := doc.poseSync().wait(ctx); err != nil {
			return err
		}
	}
	for level := []*document{doc}; len(level) > 0; {
		var asked []*question[page.Delta]
		for _, outer := range level {
			for _, inner := range outer.visibleFrames(ctx) {
				asked = append(asked, inner.poseSync())
			}
		}
		level = nil
		deadline := time.Now().Add(framePatience)
		for _, q := range asked {
			err := doc.tabs.race(ctx, q.done, time.Until(deadline), func() bool { return q.doc.blocked() })
			if err == nil {
				level = append(level, q.doc)
			} else if errors.Is(err, errOverdue) {
				doc.tabs.update(func() { q.doc.late = true })
			}
		}
	}
	return ctx.Err()
}

func (doc *document) poseSync() *question[page.Delta] {
	return pose(doc, func(d *page.Delta) {
		doc.tree.Apply(d)
		doc.tree.Root(doc.tabs.refs) // a picture may be taken between a capture and the aim that relies on its nodes
		doc.late, doc.abridged = false, false
	}, "sync")
}

// visibleFrames returns the documents that a document shows and that can answer.
func (doc *document) visibleFrames(ctx context.Context) []*document {
	children := locked(doc.tabs, func() (frames []*frame) {
		for _, f := range doc.frame.tab.frames {
			if f.parent == doc.frame && f.owner == 0 {
				frames = append(frames, f)
			}
		}
		return frames
	})
	for _, f := range children {
		if id, err := doc.findOwner(ctx, f); err == nil {
			doc.tabs.update(func() { f.owner = id })
		}
	}
	return locked(doc.tabs, func() (docs []*document) {
		for _, f := range doc.frame.tab.frames {
			if f.parent == doc.frame && f.doc != nil && !f.doc.late && !f.doc.blocked() && doc.tree.Has(f.owner) {
				docs = append(docs, f.doc)
			}
		}
		return docs
	})
}

// findOwner returns the item of the element that holds a frame.
func (doc *document) findOwner(ctx context.Context, f *frame) (id int, err error) {
	owner, err := command(ctx, doc, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: f.id})
	if err != nil {
		return 0, err
	}
	element, err := doc.resolve(ctx, owner.BackendNodeID, doc.world.ID)
	if err != nil {
		return 0, err
	}
	defer devtools.Start(doc.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: element})
	found, err := command(ctx, doc, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID: element, FunctionDeclaration: "function () { return belay.page.idOf(this) }",
	})
	if err != nil || found.Result == nil {
		return 0, cmp.Or(err, errInterrupted)
	}
	return id, devtools.Decode(found.Result.Value, &id)
}

// compose puts a tab's trees together. The caller holds the monitor.
func (t *tab) compose() *screen.Screen {
	s := &screen.Screen{Window: t.id, URL: t.tabs.mask(t.main.url), Rung: tool.DOM}
	switch doc := t.main.doc; {
	case t.crashed:
		s.Root, s.Title = &screen.Node{Role: "document"}, "This window has crashed. Open its address again."
	case doc != nil:
		s.Root, s.Title = doc.graft(), doc.tree.Title
		if n := doc.tree.Modal(); n != nil {
			s.Modal = &screen.Modal{Kind: "dialog", Node: n}
			s.Modal.Title, s.Modal.Text = summarize(n)
		}
	case t.shown != nil:
		s.Root, s.Title = t.shown.Root, t.shown.Title
	default:
		s.Root = &screen.Node{Role: "document"}
	}
	if len(t.tabs.dialogs) > 0 {
		d := t.tabs.dialogs[0]
		s.Modal = &screen.Modal{Kind: d.kind, Text: t.tabs.mask(d.text)}
		if d.kind == "beforeunload" {
			s.Modal.Text = "Leave this page? Changes may not be saved."
		}
	}
	t.shown = s
	return s
}

func (doc *document) graft() *screen.Node {
	for _, f := range doc.frame.tab.frames {
		if f.parent == doc.frame && f.doc != nil && doc.tree.Has(f.owner) {
			doc.tree.Graft(f.owner, f.doc.graft())
		}
	}
	return doc.tree.Root(doc.tabs.refs)
}

// summarize returns a dialog's title and its first words.
func summarize(dialog *screen.Node) (title, text string) {
	const enough = 300
	title = dialog.Name
	for n := range dialog.All() {
		if n.Role == "heading" && title == "" {
			title = n.Name
		} else if n.Role == "text" {
			text += " " + n.Name
		}
		if len(text) > enough {
			break
		}
	}
	return title, strings.TrimSpace(text)
}

// Changed waits until the page may have changed.
func (b *Browser) Changed(ctx context.Context) error {
	var doc *document
	var notices int
	b.tabs.update(func() {
		if notices = b.tabs.waiting(); b.tabs.current != nil && b.tabs.current.main.doc != nil && !b.tabs.current.main.doc.blocked() {
			doc = b.tabs.current.main.doc
		}
	})
	var done <-chan struct{}
	if doc != nil {
		done = pose[struct{}](doc, nil, "changed", recheck).done
	}
	err := b.tabs.race(ctx, done, 2*recheck*time.Millisecond, func() bool { return b.tabs.waiting() != notices || doc != nil && doc.blocked() })
	if errors.Is(err, errInterrupted) || errors.Is(err, errOverdue) {
		return nil
	}
	return err
}
