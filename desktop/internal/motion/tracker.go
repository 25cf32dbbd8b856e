// Package motion tells what an action changed from what changes anyway.
//
// A [Tracker] hears of every repaint and accessibility event of one display.
// Time is split in two: an action is under way from [Tracker.Act] to
// [Tracker.Rest], and otherwise the app is at rest. Whatever changes twice in one rest
// is restless (a clock, a spinner): it does not keep an action from settling,
// and it is not counted as its effect.
package motion

import (
	"image"
	"image/draw"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
)

const (
	tile      = 8 // pixels
	tick      = 1050 * time.Millisecond
	afterglow = 150 * time.Millisecond // after Rest, a change is still the action's
	memory    = 3 * time.Second        // something is restless for so long after it last changed
	maxAreas  = 64
	maxIDs    = 10_000
)

// Changes is what happened over some time.
type Changes struct {
	Areas   []image.Rectangle
	Objects map[atspi.ID]bool
	Windows bool
	Notable bool // not all of it is restless
}

// Any reports whether anything happened.
func (c Changes) Any() bool { return len(c.Areas) > 0 || len(c.Objects) > 0 || c.Windows }

// Touch reports whether any part of a box was repainted.
func (c Changes) Touch(box image.Rectangle) bool { return slices.ContainsFunc(c.Areas, box.Overlaps) }

type repaint struct {
	area image.Rectangle
	when time.Time
}

func scaled(tiles image.Rectangle) image.Rectangle {
	return image.Rectangle{tiles.Min.Mul(tile), tiles.Max.Mul(tile)}
}

// Tracker is safe for concurrent use.
type Tracker struct {
	now func() time.Time

	mu      sync.Mutex // guards the rest
	pending Changes
	wake    chan struct{} // closed at the next change
	acting  bool
	rested  time.Time
	watched bool      // for long enough to know its clocks
	suspect bool      // something has changed at rest
	stirred time.Time // the last change that was not restless
	reacted time.Time // the same, other than by repainting

	repaints  []repaint           // at rest, and like them since
	tiles     habits[image.Point] // whose pixels really differed
	objects   habits[atspi.ID]
	unsampled image.Rectangle
	still     *image.RGBA // the display as last sampled
}

// NewTracker returns a tracker for an app that is starting.
func NewTracker(now func() time.Time) *Tracker {
	return &Tracker{
		now: now, wake: make(chan struct{}), acting: true,
		tiles: habits[image.Point]{}, objects: habits[atspi.ID]{},
	}
}

func (t *Tracker) atRest(now time.Time) bool { return !t.acting && now.Sub(t.rested) > afterglow }

func (t *Tracker) announce() {
	close(t.wake)
	t.wake = make(chan struct{})
}

// Drawn takes note of a repaint.
func (t *Tracker) Drawn(area image.Rectangle) {
	if area = area.Intersect(image.Rect(0, 0, 4096, 4096)); area.Empty() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if len(t.pending.Areas) < maxAreas {
		if !slices.ContainsFunc(t.pending.Areas, area.In) {
			t.pending.Areas = append(t.pending.Areas, area)
		}
	} else {
		t.pending.Areas[0] = t.pending.Areas[0].Union(area)
	}
	var restless image.Rectangle
	for at := range t.tiles {
		if box := (image.Rectangle{at, at.Add(image.Pt(1, 1))}); scaled(box).Overlaps(area) && t.tiles.renew(at, now) {
			restless = restless.Union(scaled(box.Inset(-1)))
		}
	}
	t.repaints = slices.DeleteFunc(t.repaints, func(r repaint) bool { return now.Sub(r.when) >= memory })
	habitual := slices.ContainsFunc(t.repaints, func(r repaint) bool { return area.In(r.area) })
	switch {
	case t.atRest(now):
		t.unsampled = t.unsampled.Union(area)
		t.repaints = append(t.repaints[max(len(t.repaints)-maxAreas, 0):], repaint{area, now})
	case habitual && !restless.Empty():
		t.repaints = append(t.repaints[max(len(t.repaints)-maxAreas, 0):], repaint{area, now})
	case !habitual && !area.In(restless):
		t.stirred = now
	}
	t.pending.Notable = t.pending.Notable || !area.In(restless) && (!habitual || restless.Empty())
	t.announce()
}

// WindowsChanged takes note that a window came, went, moved or got the keyboard.
func (t *Tracker) WindowsChanged() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending.Windows, t.pending.Notable, t.stirred, t.reacted = true, true, t.now(), t.now()
	t.announce()
}

// Heard takes note of an accessibility event.
func (t *Tracker) Heard(e atspi.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if t.pending.Objects == nil {
		t.pending.Objects = map[atspi.ID]bool{}
	}
	if len(t.pending.Objects) < maxIDs {
		t.pending.Objects[e.ID] = true
	} else {
		t.pending.Windows = true
	}
	if len(t.objects) > maxIDs {
		clear(t.objects)
	}
	switch content := e.Kind == "TextChanged" || e.Kind == "PropertyChange"; {
	case t.objects.renew(e.ID, now):
	case content && t.atRest(now):
		t.objects.note(e.ID, now, t.objects.changedBetween(e.ID, t.rested, now))
		t.suspect, t.pending.Notable = true, true
	default:
		t.stirred, t.reacted, t.pending.Notable = now, now, true
	}
	t.announce()
}

// Notable reports whether anything that is not restless has changed since the last Take.
func (t *Tracker) Notable() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pending.Notable
}

// Take returns what has changed since it was last called.
func (t *Tracker) Take() Changes {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := t.pending
	t.pending = Changes{}
	return changes
}

// Next returns a channel that is closed at the next change, and whether there
// are changes yet to be taken.
func (t *Tracker) Next() (next <-chan struct{}, pending bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.wake, t.pending.Any()
}

// Act says that an action is starting.
func (t *Tracker) Act() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acting, t.reacted, t.stirred = true, time.Time{}, time.Time{}
}

// Rest says that the action is over, leaving the display as in still.
func (t *Tracker) Rest(still *image.RGBA) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acting, t.rested, t.unsampled = false, t.now(), image.Rectangle{}
	t.still = &image.RGBA{Pix: slices.Clone(still.Pix), Stride: still.Stride, Rect: still.Rect}
}

// Unwatched returns how much longer the app must be left at rest, once in its
// life, for a clock in it to be known: a tick, and a second if there was one.
func (t *Tracker) Unwatched() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	needed := tick
	if t.suspect {
		needed = 2 * tick
	}
	if left := needed + afterglow - t.now().Sub(t.rested); !t.watched && !t.acting && left > 0 {
		return left
	}
	t.watched = true
	return 0
}

// Stirred returns when something last changed that is not restless (zero if
// nothing has since Act), and when such a change was last more than a repaint.
func (t *Tracker) Stirred() (last, reacted time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stirred, t.reacted
}

// Unsampled returns what has been repainted at rest since the last [Tracker.Sample].
func (t *Tracker) Unsampled() image.Rectangle {
	t.mu.Lock()
	defer t.mu.Unlock()
	area := t.unsampled
	t.unsampled = image.Rectangle{}
	return area
}

// Sample learns which pixels move by themselves, from a picture taken at rest.
// Repaints would not do: a toolkit repaints a whole field to blink its caret.
func (t *Tracker) Sample(img *image.RGBA) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.acting || t.still == nil {
		return
	}
	maps.DeleteFunc(t.tiles, func(_ image.Point, h habit) bool { return t.now().Sub(h.last) >= memory })
	if tiles := changedTiles(img, t.still); len(tiles) > 0 {
		now, changed := t.now(), map[image.Point]bool{}
		for _, at := range tiles { // what moves is somewhere near where it was
			for near := range around(at, 4) {
				changed[at] = changed[at] || t.tiles.changedBetween(near, t.rested, now) || t.tiles.restless(near, now)
			}
		}
		for at, again := range changed {
			t.tiles.note(at, now, again)
		}
		t.suspect = true
	}
	draw.Draw(t.still, img.Rect, img, img.Rect.Min, draw.Src)
}

// Moving returns a test of whether a point is on or beside something restless.
func (t *Tracker) Moving() func(image.Point) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, tiles := t.now(), map[image.Point]bool{}
	for at := range t.tiles {
		if t.tiles.restless(at, now) {
			for near := range around(at, 1) {
				tiles[near] = true
			}
		}
	}
	return func(p image.Point) bool { return tiles[p.Div(tile)] }
}

// Restless reports whether an object has been changing at rest.
func (t *Tracker) Restless(id atspi.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.objects.restless(id, t.now())
}
