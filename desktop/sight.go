package desktop

import (
	"context"
	"image"
	"image/draw"
	"slices"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
)

// place is a part of a window that is read by OCR.
type place struct {
	window uint32
	corner image.Point
}

// sight answers from pixels what one capture cannot learn from the tree.
type sight struct {
	ctx    context.Context //nolint:containedctx // it lives for one capture
	app    *App
	view   *view
	window *window // being outlined
	labels map[place]*ocr.Labels
	err    error // the first
}

func (s *sight) picture(area image.Rectangle) *image.RGBA {
	img, err := s.app.display.Capture(s.ctx, area)
	if err != nil {
		s.err = err
		return nil
	}
	return img
}

// above returns the boxes of the windows over the one being outlined.
func (s *sight) above() (boxes []image.Rectangle) {
	for _, w := range s.view.windows[slices.Index(s.view.windows, s.window)+1:] {
		if !w.Popup || s.window.tree == nil { // a popover is part of its window's tree
			boxes = append(boxes, w.Box)
		}
	}
	return boxes
}

// Words returns what can be read in an area. Where another window covers it,
// what was read before keeps its refs, so that they are known to be behind it.
func (s *sight) Words(area image.Rectangle) []*screen.Node {
	at := place{s.window.ID, area.Min}
	labels := s.app.labels[at]
	if labels == nil {
		labels = &ocr.Labels{}
	}
	s.labels[at] = labels
	if area.Empty() || s.err != nil {
		return nil
	}
	if slices.ContainsFunc(s.above(), area.Overlaps) {
		return labels.Last()
	}
	img := s.picture(area)
	if img == nil {
		return nil
	}
	for _, mask := range s.app.camera.masked(s.view) {
		draw.Draw(img, mask, image.Black, image.Point{}, draw.Src)
	}
	var pieces []ocr.Piece
	if pieces, s.err = s.app.reader.Read(s.ctx, img); s.err != nil {
		return nil
	}
	nodes, moving := labels.Nodes(pieces, s.app.config.Refs), s.app.motion.Moving()
	for i, n := range nodes {
		if moving(middle(n.Box)) || moving(n.Box.Max) {
			restless := *n
			restless.States |= screen.Restless
			nodes[i] = &restless
		}
	}
	return nodes
}

// Dots reports whether a field hides its text, if that can be seen.
func (s *sight) Dots(field image.Rectangle) (dots, seen bool) {
	if field.Dx() < 16 || field.Dy() < 12 || slices.ContainsFunc(s.above(), field.Overlaps) {
		return false, false
	}
	img := s.picture(field)
	return img != nil && motion.Dots(img), img != nil
}

func (s *sight) Restless(id atspi.ID) bool { return s.app.motion.Restless(id) }

func middle(box image.Rectangle) image.Point { return box.Min.Add(box.Size().Div(2)) }
