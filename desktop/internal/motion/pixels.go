package motion

import (
	"bytes"
	"image"
)

const (
	faint      = 24 // the most that a channel may differ by and be the same colour
	caretWidth = 3
)

func differs(a, b *image.RGBA, x, y, by int) bool {
	p, q := a.Pix[a.PixOffset(x, y):], b.Pix[b.PixOffset(x, y):]
	for c := range 3 {
		if int(max(p[c], q[c])-min(p[c], q[c])) > by {
			return true
		}
	}
	return false
}

// differences calls visit for each pixel of area that differs between two pictures.
func differences(a, b *image.RGBA, area image.Rectangle, by int, visit func(image.Point)) {
	area = area.Intersect(a.Rect).Intersect(b.Rect)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		i, j, n := a.PixOffset(area.Min.X, y), b.PixOffset(area.Min.X, y), 4*area.Dx()
		if bytes.Equal(a.Pix[i:i+n], b.Pix[j:j+n]) {
			continue
		}
		for x := area.Min.X; x < area.Max.X; x++ {
			if differs(a, b, x, y, by) {
				visit(image.Pt(x, y))
			}
		}
	}
}

// Difference returns the smallest box round what differs between two pictures,
// leaving out what is ignored. A blinking caret alone is no difference.
func Difference(a, b *image.RGBA, ignored func(image.Point) bool) (box image.Rectangle) {
	differences(a, b, a.Rect, faint/2, func(at image.Point) {
		if !ignored(at) {
			box = box.Union(image.Rectangle{at, at.Add(image.Pt(1, 1))})
		}
	})
	if isCaret(box) {
		return image.Rectangle{}
	}
	return box
}

func isCaret(box image.Rectangle) bool { return box.Dx() <= caretWidth && box.Dy() > 2*box.Dx() }

// changedTiles returns the tiles in which two pictures differ, but for those of
// a caret: the words beside one do not move.
func changedTiles(a, b *image.RGBA) (tiles []image.Point) {
	boxes := map[image.Point]image.Rectangle{}
	differences(a, b, a.Rect, faint, func(at image.Point) {
		boxes[at.Div(tile)] = boxes[at.Div(tile)].Union(image.Rectangle{at, at.Add(image.Pt(1, 1))})
	})
	for first, box := range boxes {
		patch := []image.Point{first}
		delete(boxes, first)
		for i := 0; i < len(patch); i++ {
			for near := range around(patch[i], 1) {
				if part, changed := boxes[near]; changed {
					patch, box = append(patch, near), box.Union(part)
					delete(boxes, near)
				}
			}
		}
		if !isCaret(box) {
			tiles = append(tiles, patch...)
		}
	}
	return tiles
}

// Replaced reports whether what lies round a point in one picture is no longer
// there in another. A tint or an outline, as from hovering, does not count.
func Replaced(a, b *image.RGBA, at image.Point, ignored func(image.Point) bool) bool {
	const reach, strongly, enough = 12, 64, 20
	near := image.Rect(at.X-2*reach, at.Y-reach, at.X+2*reach, at.Y+reach)
	changed := map[image.Point]bool{}
	differences(a, b, near, strongly, func(p image.Point) {
		if !ignored(p) {
			changed[p] = true
		}
	})
	run := func(from, step image.Point) (n int) {
		for ; changed[from]; from = from.Add(step) {
			n++
		}
		return n
	}
	count := 0
	for p := range changed {
		across, down := run(p, image.Pt(1, 0))+run(p, image.Pt(-1, 0))-1, run(p, image.Pt(0, 1))+run(p, image.Pt(0, -1))-1
		if onRule := max(across, down) > reach && min(across, down) <= caretWidth; !onRule {
			count++
		}
	}
	return count >= enough
}

// Dots reports whether the text in a picture of a field is a row of like dots,
// as a hidden password is drawn.
func Dots(img *image.RGBA) bool {
	area := img.Rect.Inset(4)
	if area.Empty() {
		return false
	}
	paper := img.RGBAAt(area.Max.X-1, area.Min.Y).G
	var blobs []image.Rectangle
	var inks []int
	gap := true
	for x := area.Min.X; x < area.Max.X; x++ {
		var column image.Rectangle
		ink := 0
		for y := area.Min.Y; y < area.Max.Y; y++ {
			if g := img.RGBAAt(x, y).G; max(g, paper)-min(g, paper) > 96 {
				column, ink = column.Union(image.Rect(x, y, x+1, y+1)), ink+1
			}
		}
		switch {
		case ink == 0:
		case gap:
			blobs, inks = append(blobs, column), append(inks, ink)
		default:
			blobs[len(blobs)-1], inks[len(inks)-1] = blobs[len(blobs)-1].Union(column), inks[len(inks)-1]+ink
		}
		gap = ink == 0
	}
	dots := 0
	for i, blob := range blobs {
		w, h := blob.Dx(), blob.Dy()
		if round := w >= 3 && h >= 3 && w <= h+2 && h <= w+2 && inks[i]*100 >= w*h*70; round {
			dots++
		}
	}
	return dots > 0 && dots*3 >= len(blobs)*2 || dots >= 3 && dots >= len(blobs)-3 // an icon or a caret may be there too
}
