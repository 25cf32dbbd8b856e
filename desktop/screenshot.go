package desktop

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"image/png"
	"sync"

	"golang.org/x/image/draw"

	"github.com/belay-host/belay/desktop/internal/motion"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	zoomedSize   = 1200 // the longer side of a zoomed region
	maxZoom      = 4
	evidenceSize = 960
)

// camera pictures the display, with secrets masked.
type camera struct {
	display *x11.Display
	motion  *motion.Tracker

	mu    sync.Mutex                   // guards the rest
	shot  *shot                        // the last screenshot
	masks map[uint32][]image.Rectangle // by window: where secrets were typed blind
}

// shot is a screenshot that an agent has been given, in whose space its points are.
type shot struct {
	pixels *image.RGBA // in the display's space
	size   image.Point // as it was returned
}

func (s *shot) onDisplay(p image.Point) image.Point {
	area := s.pixels.Rect
	return area.Min.Add(image.Pt(p.X*area.Dx()/s.size.X, p.Y*area.Dy()/s.size.Y))
}

// Screenshot pictures the current window with its dialogs and menus, an
// element, or enlarged, a region of the last screenshot.
func (a *App) Screenshot(ctx context.Context, want screen.Shot) (tool.Image, error) {
	if want.Evidence { // nobody has asked what is there, and the person may have opened a password field
		if _, err := a.Capture(ctx); err != nil {
			return tool.Image{}, err
		}
	}
	return a.camera.take(ctx, a.view.Load(), want)
}

func (c *camera) take(ctx context.Context, v *view, want screen.Shot) (tool.Image, error) {
	area, err := c.frame(ctx, want)
	if err != nil {
		return tool.Image{}, err
	}
	pixels, err := c.display.Capture(ctx, area)
	if err != nil {
		return tool.Image{}, err
	}
	if pixels.Rect.Empty() {
		return tool.Image{}, tool.Fail("not_in_view", "That is not on the display. Scroll to it first.")
	}
	size := pixels.Rect.Size()
	switch longest := max(size.X, size.Y); {
	case want.Evidence && longest > evidenceSize:
		size = size.Mul(evidenceSize).Div(longest).Add(image.Pt(1, 1))
	case !want.Evidence && !want.Region.Empty():
		size = size.Mul(max(min(zoomedSize/longest, maxZoom), 1))
	}
	masked := image.NewRGBA(pixels.Rect)
	copy(masked.Pix, pixels.Pix)
	for _, mask := range c.masked(v) {
		draw.Draw(masked, mask, image.Black, image.Point{}, draw.Src)
	}
	if size != masked.Rect.Size() {
		scaled := image.NewRGBA(image.Rectangle{Max: size})
		draw.ApproxBiLinear.Scale(scaled, scaled.Rect, masked, masked.Rect, draw.Src, nil)
		masked = scaled
	}
	var file bytes.Buffer
	if want.Evidence {
		err = jpeg.Encode(&file, masked, &jpeg.Options{Quality: 60})
		return tool.Image{MediaType: "image/jpeg", Data: file.Bytes()}, err
	}
	c.mu.Lock()
	c.shot = &shot{pixels, size}
	c.mu.Unlock()
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, masked)
	return tool.Image{MediaType: "image/png", Data: file.Bytes()}, err
}

// frame returns the part of the display that a screenshot is to show. It asks
// only the display, so that a hung app can be pictured.
func (c *camera) frame(ctx context.Context, want screen.Shot) (image.Rectangle, error) {
	switch {
	case !want.Region.Empty():
		s, err := c.lastShot(want.Region.Min)
		if err != nil {
			return image.Rectangle{}, err
		}
		return image.Rectangle{s.onDisplay(want.Region.Min), s.onDisplay(want.Region.Max)}.Intersect(s.pixels.Rect), nil
	case want.Node != nil && !want.Node.Box.Empty():
		return want.Node.Box, nil
	}
	found, err := c.display.Windows(ctx)
	windows, _ := pair(found, nil)
	var area image.Rectangle
	for _, w := range family(windows) {
		area = area.Union(w.Box)
	}
	if area.Empty() {
		area = c.display.Bounds
	}
	return area, err
}

// cover masks the line of a window in which a secret is about to be typed blind.
func (c *camera) cover(w *window, at image.Point) {
	const line = 20 // pixels above and below
	c.mu.Lock()
	defer c.mu.Unlock()
	y := at.Y - w.Box.Min.Y
	c.masks[w.ID] = append(c.masks[w.ID], image.Rect(0, y-line, c.display.Bounds.Dx(), y+line))
}

// masked returns where secrets may be legible. A field that was empty in v
// counts, since the person may have filled it since.
func (c *camera) masked(v *view) (boxes []image.Rectangle) {
	for _, e := range v.elements {
		if e.Node.States.Has(screen.Secret) {
			boxes = append(boxes, e.Node.Box.Intersect(e.Clip))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range v.windows {
		for _, mask := range c.masks[w.ID] {
			boxes = append(boxes, mask.Add(w.Box.Min).Intersect(w.Box))
		}
	}
	return boxes
}

// lastShot returns the last screenshot, if the point is in it.
func (c *camera) lastShot(p image.Point) (*shot, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch s := c.shot; {
	case s == nil:
		return nil, tool.Fail("no_screenshot", "A point is a place in the last screenshot, and there has been none. Take one.")
	case !p.In(image.Rectangle{Max: s.size}):
		return nil, tool.Fail("bad_point", "@%d,%d is outside the last screenshot, which is %d by %d.", p.X, p.Y, s.size.X, s.size.Y)
	}
	return c.shot, nil
}

// locate returns where a point of the last screenshot is on the display,
// provided that what was there is there still.
func (c *camera) locate(ctx context.Context, p image.Point) (image.Point, error) {
	s, err := c.lastShot(p)
	if err != nil {
		return image.Point{}, err
	}
	at := s.onDisplay(p)
	now, err := c.display.Capture(ctx, image.Rectangle{at, at}.Inset(-32))
	if err != nil {
		return image.Point{}, err
	}
	if motion.Replaced(s.pixels, now, at, c.motion.Moving()) {
		return image.Point{}, tool.Fail("stale_point", "The screen has changed at @%d,%d since the last screenshot. Take another.", p.X, p.Y)
	}
	return at, nil
}
