package browser

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"slices"

	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	bareTree = 20  // items; the canvases of a page with no more are read unasked
	maxWords = 100 // phrases on one canvas
)

// leastCanvas leaves out icons, sparklines and editors' minimaps.
var leastCanvas = image.Pt(200, 40)

// drawing is what has been read on one canvas.
type drawing struct {
	labels   ocr.Labels
	words    *screen.Node
	actions  int  // how many the browser had begun when it was read
	restless bool // it changes by itself
}

// isDrawn reports whether a node is a phrase on a canvas.
func isDrawn(n *screen.Node) bool { return n != nil && !n.Box.Empty() }

// canvasOf returns the canvas that a phrase is on. The caller holds the monitor.
func (ts *tabs) canvasOf(n *screen.Node) (item, bool) {
	for _, it := range ts.canvases() {
		if d := it.doc.drawings[it.id]; d != nil && d.words.Contains(n) {
			return it, true
		}
	}
	return item{}, false
}

// ReadCanvases makes later captures of the current page give the words on its
// canvases, by OCR. It reports whether the next capture may differ for that.
func (b *Browser) ReadCanvases() bool {
	b.tabs.Lock()
	defer b.tabs.Unlock()
	if len(b.tabs.canvases()) == 0 || b.tabs.sighted() {
		return false
	}
	b.tabs.current.main.doc.sighted = true
	return true
}

// sighted reports whether the current page's canvases are read. The caller holds the monitor.
func (ts *tabs) sighted() bool {
	doc := ts.current.main.doc
	return doc.sighted || doc.tree.Len() <= bareTree
}

// canvases returns those in view that have no elements to speak for them. The caller holds the monitor.
func (ts *tabs) canvases() []item {
	if ts.unusable() != nil || ts.current.main.doc == nil {
		return nil
	}
	return slices.DeleteFunc(ts.current.items((*page.Tree).Canvases), func(it item) bool { return it.doc.blocked() })
}

// see puts the words on the page's canvases into its tree.
func (c *camera) see(ctx context.Context) {
	canvases := locked(c.tabs, func() []item {
		if found := c.tabs.canvases(); len(found) > 0 && c.tabs.sighted() {
			return found
		}
		return nil
	})
	for _, it := range canvases {
		pieces, err := c.phrases(ctx, it)
		c.tabs.update(func() {
			if reason := tool.Reason(err); reason == "no_ocr" && !it.doc.unread {
				it.doc.unread = true
				c.tabs.notify(screen.Notice{Kind: "info", Text: tool.ReplyTo(err).Summary})
			} else if err == nil {
				it.label(pieces)
			}
		})
	}
}

// phrases reads a canvas, without what lies over it.
func (c *camera) phrases(ctx context.Context, it item) ([]ocr.Piece, error) {
	at, err := it.locate(ctx, asItIs)
	box := at.rectangle().Intersect(image.Rect(0, 0, width, height))
	if err != nil || box.Dx() < leastCanvas.X || box.Dy() < leastCanvas.Y {
		return nil, err
	}
	picture, err := c.take(ctx, framing{box, 1}, false)
	if err != nil {
		return nil, err
	}
	pixels, err := png.Decode(bytes.NewReader(picture.Data))
	if err != nil {
		return nil, err
	}
	pieces, err := c.reader.Read(ctx, pixels)
	pieces = pieces[:min(len(pieces), maxWords)]
	for i := range pieces {
		pieces[i].Box = pieces[i].Box.Add(box.Min)
	}
	main := locked(c.tabs, func() item { return item{doc: it.doc.frame.tab.main.doc} })
	return slices.DeleteFunc(pieces, func(p ocr.Piece) bool {
		if main.doc == nil {
			return true
		}
		top, err := main.descend(ctx, new(middle(p.Box)))
		return err != nil || top != it
	}), err
}

func middle(box image.Rectangle) spot {
	at := box.Min.Add(box.Size().Div(2))
	return spot{X: float64(at.X), Y: float64(at.Y), Box: [4]float64{float64(box.Min.X), float64(box.Min.Y), float64(box.Max.X), float64(box.Max.Y)}}
}

// drawingOf returns a canvas's record, making it if it is new. The caller holds the monitor.
func drawingOf(it item) *drawing {
	if it.doc.drawings[it.id] == nil {
		it.doc.drawings[it.id] = &drawing{}
	}
	return it.doc.drawings[it.id]
}

// label gives a canvas its phrases as elements. The caller holds the monitor.
func (it item) label(pieces []ocr.Piece) {
	d := drawingOf(it)
	for i := range pieces {
		pieces[i].Text = it.doc.tabs.mask(pieces[i].Text)
	}
	nodes := d.labels.Nodes(pieces, it.doc.tabs.refs)
	if d.words != nil && d.actions == it.doc.tabs.actions {
		d.restless = d.restless || !slices.EqualFunc(nodes, d.words.Children, func(a, b *screen.Node) bool { return a.Ref == b.Ref })
	}
	var states screen.State
	if d.restless {
		states = screen.Restless
	}
	for _, n := range nodes {
		n.States |= states
	}
	d.words, d.actions = &screen.Node{Key: it.doc.tree.Key(-it.id), Role: "none", States: states, Children: nodes}, it.doc.tabs.actions
	it.doc.tree.Graft(it.id, d.words)
}
