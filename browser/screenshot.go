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
	"sync/atomic"

	cdppage "github.com/chromedp/cdproto/page"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	evidenceQuality = 35
	maxSide         = 4096 // pixels
)

// camera takes pictures of the current tab, and reads its canvases.
type camera struct {
	tabs   *tabs
	reader *ocr.Reader
	last   atomic.Pointer[image.Point] // where the last screenshot's corner is on the page
}

func (c *camera) corner() image.Point { return *cmp.Or(c.last.Load(), &image.Point{}) }

// Screenshot takes a picture of the current tab, and blacks out any password
// that the page shows.
func (b *Browser) Screenshot(ctx context.Context, shot screen.Shot) (tool.Image, error) {
	whole := image.Rect(0, 0, width, height)
	crop := whole
	if shot.Node != nil {
		it, err := b.tabs.itemOf(shot.Node)
		var at spot
		if err == nil {
			at, err = it.locate(ctx, forSight)
		}
		if err != nil {
			return tool.Image{}, b.tabs.explain(err, shot.Node)
		}
		crop = at.rectangle()
	} else if !shot.Region.Empty() {
		crop = shot.Region.Add(b.camera.corner())
	}
	if crop = crop.Intersect(whole); crop.Empty() {
		return tool.Image{}, tool.Fail("not_visible", "that is outside the window, which is %d by %d.", width, height)
	}
	picture, err := b.camera.photograph(ctx, shot.Evidence)
	if err != nil {
		return tool.Image{}, b.tabs.explain(err, nil)
	}
	covers, err := b.tabs.exposed(ctx)
	if err != nil {
		return tool.Image{}, b.tabs.explain(err, nil)
	}
	if crop != whole || len(covers) > 0 {
		if picture, err = retouch(picture, crop, covers); err != nil {
			return tool.Image{}, fmt.Errorf("edit the screenshot: %w", err)
		}
	}
	if !shot.Evidence {
		b.camera.last.Store(&crop.Min)
	}
	return picture, nil
}

func (c *camera) photograph(ctx context.Context, small bool) (tool.Image, error) {
	t, err := c.tabs.front()
	if err != nil {
		return tool.Image{}, err
	}
	params := cdppage.CaptureScreenshotParams{Format: "png", OptimizeForSpeed: new(true)}
	if small {
		params.Format, params.Quality = "jpeg", new(int64(evidenceQuality))
	}
	r := devtools.Start(t.session, cdppage.CaptureScreenshot, params)
	err = c.tabs.race(ctx, r.Done, answerPatience, func() bool { return c.tabs.unusable() != nil })
	if errors.Is(err, errOverdue) {
		err = tool.Fail("page_unresponsive", "the page draws nothing. Wait, or call open to load it afresh.")
	}
	if err != nil {
		return tool.Image{}, err
	}
	return tool.Image{MediaType: "image/" + string(params.Format), Data: r.Result.Data}, asInterruption(r.Err)
}

// exposed returns where the page shows a password. If one is shown and the
// page cannot say where, that is an error.
func (ts *tabs) exposed(ctx context.Context) ([]image.Rectangle, error) {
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
		picture, failed := c.photograph(ctx, false)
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
