package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"sync/atomic"

	cdppage "github.com/chromedp/cdproto/page"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	evidenceQuality = 22
	maxZoom         = 4
	maxSide         = 4096 // pixels
)

// camera takes pictures of the current tab, and reads its canvases.
type camera struct {
	tabs   *tabs
	reader *ocr.Reader
	last   atomic.Pointer[framing] // of the last screenshot that the agent was given
}

// framing is the part of the window that a picture shows, and how much it is enlarged.
type framing struct {
	area image.Rectangle
	zoom float64
}

var wholeWindow = framing{image.Rect(0, 0, width, height), 1}

func (c *camera) framing() framing { return *cmp.Or(c.last.Load(), &wholeWindow) }

func scaled(p image.Point, by float64) image.Point {
	return image.Pt(int(math.Round(float64(p.X)*by)), int(math.Round(float64(p.Y)*by)))
}

func (f framing) inWindow(p image.Point) image.Point { return scaled(p, 1/f.zoom).Add(f.area.Min) }

func (f framing) inPicture(p image.Point) image.Point { return scaled(p.Sub(f.area.Min), f.zoom) }

// Screenshot takes a picture of the current tab, and blacks out any password
// that the page shows. A region is drawn afresh at a larger scale.
func (b *Browser) Screenshot(ctx context.Context, shot screen.Shot) (tool.Image, error) {
	view := wholeWindow
	if shot.Node != nil {
		it, err := b.tabs.itemOf(shot.Node)
		var at spot
		if err == nil {
			at, err = it.locate(ctx, forSight)
		}
		if err != nil {
			return tool.Image{}, b.tabs.explain(err, shot.Node)
		}
		view.area = at.rectangle()
	} else if last := b.camera.framing(); !shot.Region.Empty() {
		view.area = image.Rectangle{last.inWindow(shot.Region.Min), last.inWindow(shot.Region.Max)}
	}
	if view.area = view.area.Intersect(wholeWindow.area); view.area.Empty() {
		return tool.Image{}, tool.Fail("not_visible", "that is outside the window, which is %d by %d.", width, height)
	}
	if shot.Node == nil {
		view.zoom = min(maxZoom, width/float64(view.area.Dx()), height/float64(view.area.Dy()))
	}
	picture, err := b.camera.take(ctx, view, shot.Evidence)
	if err != nil {
		return tool.Image{}, b.tabs.explain(err, nil)
	}
	if !shot.Evidence {
		b.camera.last.Store(&view)
	}
	return picture, nil
}

// take returns a picture without passwords. The person or the page may show
// one at any moment, so it covers those of just before and just after.
func (c *camera) take(ctx context.Context, view framing, small bool) (tool.Image, error) {
	drawn := wholeWindow
	if view.zoom > 1 {
		drawn = view
	}
	before, err := c.tabs.exposed(ctx)
	if err != nil {
		return tool.Image{}, err
	}
	picture, err := c.photograph(ctx, drawn, small)
	if err != nil {
		return tool.Image{}, err
	}
	after, err := c.tabs.exposed(ctx)
	if err != nil {
		return tool.Image{}, err
	}
	covers := append(before, after...)
	if view == drawn && len(covers) == 0 {
		return picture, nil
	}
	for i, cover := range covers {
		covers[i] = image.Rectangle{drawn.inPicture(cover.Min), drawn.inPicture(cover.Max)}
	}
	if picture, err = retouch(picture, image.Rectangle{drawn.inPicture(view.area.Min), drawn.inPicture(view.area.Max)}, covers); err != nil {
		return tool.Image{}, fmt.Errorf("edit the screenshot: %w", err)
	}
	return picture, nil
}

func (c *camera) photograph(ctx context.Context, view framing, small bool) (tool.Image, error) {
	t, err := c.tabs.front()
	if err != nil {
		return tool.Image{}, err
	}
	params := cdppage.CaptureScreenshotParams{Format: "png", OptimizeForSpeed: new(true)}
	if small {
		params.Format, params.Quality = "jpeg", new(int64(evidenceQuality))
	}
	if view != wholeWindow {
		main, err := c.tabs.itemOf(nil)
		if err != nil {
			return tool.Image{}, err
		}
		scrolled, err := ask[spot](ctx, main.doc, "scrolled") // a clip is measured from the document's corner
		if err != nil {
			return tool.Image{}, err
		}
		params.Clip = &cdppage.Viewport{
			X: scrolled.X + float64(view.area.Min.X), Y: scrolled.Y + float64(view.area.Min.Y),
			Width: float64(view.area.Dx()), Height: float64(view.area.Dy()), Scale: view.zoom,
		}
	}
	r, err := t.shoot(ctx, params)
	if err == nil {
		err = c.tabs.race(ctx, r.Done, answerPatience, func() bool { return c.tabs.unusable() != nil })
	}
	if errors.Is(err, errOverdue) {
		err = tool.Fail("page_unresponsive", "the page draws nothing. Wait, or call open to load it afresh.")
	}
	if err != nil {
		return tool.Image{}, err
	}
	return tool.Image{MediaType: "image/" + string(params.Format), Data: r.Result.Data}, asInterruption(r.Err)
}

// shoot starts a picture once the tab's last is over. For a clip, Chromium changes the
// whole view and then puts it back. A picture that overlaps with that shows the wrong
// view, and puts that one back for good.
func (t *tab) shoot(ctx context.Context, params cdppage.CaptureScreenshotParams) (*devtools.Reply[cdppage.CaptureScreenshotResult], error) {
	var doc *document
	mine := false
	err := t.tabs.race(ctx, nil, answerPatience, func() bool {
		if t.tabs.unusable() != nil {
			return true
		}
		mine, t.shooting, doc = !t.shooting, true, t.main.doc
		return mine
	})
	if !mine {
		return nil, err
	}
	r := devtools.Start(t.session, cdppage.CaptureScreenshot, params)
	go func() { // the caller may give up sooner, and the picture of a page that has gone may never come
		_ = t.tabs.race(context.WithoutCancel(ctx), r.Done, answerPatience, func() bool { return params.Clip == nil && t.main.doc != doc })
		t.tabs.update(func() { t.shooting = false })
	}()
	return r, nil
}

// exposed returns where the page shows a password. If one is shown and the
// page cannot say where, that is an error.
func (ts *tabs) exposed(ctx context.Context) ([]image.Rectangle, error) {
	// A page that cannot answer now shows what it last said.
	if main, err := ts.itemOf(nil); err == nil {
		if err := main.doc.sync(ctx, true); err != nil && !errors.Is(err, errInterrupted) {
			return nil, err
		}
	}
	items := locked(ts, func() []item { return ts.current.items((*page.Tree).Exposed) })
	var covers []image.Rectangle
	for _, it := range items {
		at, err := it.locate(ctx, asItIs)
		if err != nil {
			return nil, err
		}
		covers = append(covers, at.rectangle())
	}
	return covers, nil
}

func retouch(picture tool.Image, crop image.Rectangle, covers []image.Rectangle) (tool.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if err != nil || size.Width > maxSide || size.Height > maxSide {
		return tool.Image{}, errors.Join(errors.New("the browser sent a bad picture"), err)
	}
	source, _, err := image.Decode(bytes.NewReader(picture.Data))
	if err != nil {
		return tool.Image{}, err
	}
	canvas := image.NewRGBA(crop)
	draw.Draw(canvas, crop, source, crop.Min, draw.Src)
	for _, cover := range covers {
		draw.Draw(canvas, cover, image.Black, image.Point{}, draw.Src)
	}
	var out bytes.Buffer
	if picture.MediaType == "image/jpeg" {
		err = jpeg.Encode(&out, canvas, &jpeg.Options{Quality: evidenceQuality})
	} else {
		err = png.Encode(&out, canvas)
	}
	return tool.Image{MediaType: picture.MediaType, Data: out.Bytes()}, err
}

// watchPixels returns a check of whether an action changed what a canvas shows,
// which no tree can tell. For any other element, the check finds nothing.
func (c *camera) watchPixels(ctx context.Context, a screen.Action, it item) func(context.Context) string {
	unchanged := func(context.Context) string { return "" }
	n := locked(c.tabs, func() *screen.Node { return it.doc.tree.Node(it.id) })
	if n == nil || n.Role != "canvas" {
		return unchanged
	}
	if a.Node != nil && !isDrawn(a.Node) {
		if _, err := it.locate(ctx, forSight); err != nil {
			return unchanged // the action itself reports it
		}
	}
	pixels := func(ctx context.Context) []byte {
		at, err := it.locate(ctx, asItIs)
		picture, failed := c.photograph(ctx, wholeWindow, false)
		if err != nil || failed != nil {
			return nil
		}
		picture, _ = retouch(picture, at.rectangle(), nil) // no picture is no evidence
		return picture.Data
	}
	before := pixels(ctx)
	if before == nil || !bytes.Equal(before, pixels(ctx)) {
		c.tabs.update(func() { drawingOf(it).restless = true })
		return unchanged // it changes by itself
	}
	return func(ctx context.Context) string {
		if after := pixels(ctx); after != nil && !bytes.Equal(before, after) {
			return "the canvas changed. Take a screenshot."
		}
		return ""
	}
}
