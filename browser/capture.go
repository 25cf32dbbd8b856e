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
func (b *Browser) Capture(ctx context.Context) (*screen.Screen, error) {
	const attempts = 4
	for range attempts {
		var doc *document
		ready, err := b.until(ctx, passingNavigation, func() bool {
			t := b.current
			if b.unusable() != nil {
				return true
			}
			doc = t.main.doc
			return doc != nil && !b.blocked(doc) && !t.main.parsing
		})
		if err != nil {
			return nil, err
		}
		if doc == nil || locked(b, func() bool { return b.blocked(doc) }) && !ready {
			break
		}
		if err := b.sync(ctx, doc); err == nil {
			break
		} else if !errors.Is(err, errInterrupted) {
			return nil, err
		}
	}
	b.see(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dead || b.current == nil {
		return nil, errDead()
	}
	return b.compose(b.current), nil
}

// sync brings the trees of a document and its visible frames up to date.
func (b *Browser) sync(ctx context.Context, main *document) error {
	if locked(b, func() bool { return b.blocked(main) }) {
		return errInterrupted
	}
	current := locked(b, func() bool {
		defer func() { main.quieted = time.Time{} }()
		return main.justQuieted()
	})
	if !current {
		if _, err := b.poseSync(main).wait(ctx, b); err != nil {
			return err
		}
	}
	for level := []*document{main}; len(level) > 0; {
		var asked []*question[page.Delta]
		for _, doc := range level {
			for _, inner := range b.visibleFrames(ctx, doc) {
				asked = append(asked, b.poseSync(inner))
			}
		}
		level = nil
		deadline := time.Now().Add(framePatience)
		for _, q := range asked {
			err := b.race(ctx, q.done, time.Until(deadline), func() bool { return b.blocked(q.doc) })
			if err == nil {
				level = append(level, q.doc)
			} else if errors.Is(err, errOverdue) {
				b.update(func() { q.doc.late = true })
			}
		}
	}
	return ctx.Err()
}

func (b *Browser) poseSync(doc *document) *question[page.Delta] {
	return pose(b, doc, func(d *page.Delta) {
		doc.tree.Apply(d)
		doc.late = false
	}, "sync")
}

// visibleFrames returns the documents that a document shows and that can answer.
func (b *Browser) visibleFrames(ctx context.Context, outer *document) []*document {
	children := locked(b, func() (frames []*frame) {
		for _, f := range outer.frame.tab.frames {
			if f.parent == outer.frame && f.owner == 0 {
				frames = append(frames, f)
			}
		}
		return frames
	})
	for _, f := range children {
		if id, err := b.findOwner(ctx, outer, f); err == nil {
			b.update(func() { f.owner = id })
		}
	}
	return locked(b, func() (docs []*document) {
		for _, f := range outer.frame.tab.frames {
			if f.parent == outer.frame && f.doc != nil && !f.doc.late && !b.blocked(f.doc) && outer.tree.Has(f.owner) {
				docs = append(docs, f.doc)
			}
		}
		return docs
	})
}

// findOwner returns the item of the element that holds a frame.
func (b *Browser) findOwner(ctx context.Context, outer *document, f *frame) (id int, err error) {
	s := outer.session
	owner, err := reply(ctx, b, outer, devtools.Start(s, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: f.id}))
	if err != nil {
		return 0, err
	}
	element, err := reply(ctx, b, outer, devtools.Start(s, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: owner.BackendNodeID, ExecutionContextID: outer.world.ID}))
	if err != nil || element.Object == nil {
		return 0, cmp.Or(err, errInterrupted)
	}
	defer devtools.Start(s, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: element.Object.ObjectID})
	found, err := reply(ctx, b, outer, devtools.Start(s, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID: element.Object.ObjectID, FunctionDeclaration: "function () { return belay.page.idOf(this) }",
	}))
	if err != nil || found.Result == nil {
		return 0, cmp.Or(err, errInterrupted)
	}
	return id, devtools.Decode(found.Result.Value, &id)
}

// compose puts a tab's trees together. The caller holds mu.
func (b *Browser) compose(t *tab) *screen.Screen {
	s := &screen.Screen{Window: t.id, URL: b.secrets.Mask(t.main.url), Rung: tool.DOM}
	switch doc := t.main.doc; {
	case t.crashed:
		s.Root, s.Title = &screen.Node{Role: "document"}, "This window has crashed. Open its address again."
	case doc != nil:
		s.Root, s.Title = b.graft(doc), doc.tree.Title
		if n := doc.tree.Modal(); n != nil {
			s.Modal = &screen.Modal{Kind: "dialog", Node: n}
			s.Modal.Title, s.Modal.Text = summarize(n)
		}
	case t.shown != nil:
		s.Root, s.Title = t.shown.Root, t.shown.Title
	default:
		s.Root = &screen.Node{Role: "document"}
	}
	if len(b.dialogs) > 0 {
		d := b.dialogs[0]
		s.Modal = &screen.Modal{Kind: d.kind, Text: b.secrets.Mask(d.text)}
		if d.kind == "beforeunload" {
			s.Modal.Text = "Leave this page? Changes may not be saved."
		}
	}
	t.shown = s
	return s
}

func (b *Browser) graft(doc *document) *screen.Node {
	for _, f := range doc.frame.tab.frames {
		if f.parent == doc.frame && f.doc != nil && doc.tree.Has(f.owner) {
			doc.tree.Graft(f.owner, b.graft(f.doc))
		}
	}
	return doc.tree.Root(b.refs)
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
	b.update(func() {
		if notices = len(b.notices); b.current != nil && b.current.main.doc != nil && !b.blocked(b.current.main.doc) {
			doc = b.current.main.doc
		}
	})
	var done <-chan struct{}
	if doc != nil {
		done = pose[struct{}](b, doc, nil, "changed", recheck).done
	}
	err := b.race(ctx, done, 2*recheck*time.Millisecond, func() bool { return len(b.notices) != notices || doc != nil && b.blocked(doc) })
	if errors.Is(err, errInterrupted) || errors.Is(err, errOverdue) {
		return nil
	}
	return err
}
