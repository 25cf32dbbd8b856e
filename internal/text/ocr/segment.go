package ocr

import (
	"cmp"
	"image"
	"slices"
)

const (
	flat      = 6   // grey levels between neighbours of one area
	contrast  = 40  // grey levels between ink and its ground
	maxGlyph  = 110 // pixels
	minHeight = 5   // of a phrase, in pixels
	maxMarks  = 20_000
)

// page is a picture split into ground (panels, button faces, rules) and ink.
type page struct {
	*image.Gray
	w, h   int
	ground []int32 // by pixel: the number of its ground, or 0 for ink
}

// mark is a connected run of ink, or several joined into a phrase.
type mark struct {
	box    image.Rectangle
	ground int32 // what it is written on
	paper  uint8 // that ground's grey
}

// flood visits the pixels that can be reached from start by steps that joins allows.
func (p *page) flood(start int32, visited []bool, pixels []int32, diagonal bool, joins func(from, to int32) bool) ([]int32, image.Rectangle) {
	steps := [...]image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}}
	n := 4
	if diagonal {
		n = 8
	}
	visited[start] = true
	pixels = append(pixels[:0], start)
	box := image.Rectangle{Min: image.Pt(p.w, p.h)}
	for i := 0; i < len(pixels); i++ {
		x, y := int(pixels[i])%p.w, int(pixels[i])/p.w
		box.Min.X, box.Min.Y, box.Max.X, box.Max.Y = min(box.Min.X, x), min(box.Min.Y, y), max(box.Max.X, x+1), max(box.Max.Y, y+1)
		for _, step := range steps[:n] {
			nx, ny := x+step.X, y+step.Y
			if next := int32(ny*p.w + nx); nx >= 0 && ny >= 0 && nx < p.w && ny < p.h && !visited[next] && joins(pixels[i], next) {
				visited[next] = true
				pixels = append(pixels, next)
			}
		}
	}
	return pixels, box
}

func distance(a, b uint8) int { return int(max(a, b) - min(a, b)) }

// newPage takes for ground each area of one shade that is too long or too solid to be a letter.
func newPage(gray *image.Gray) *page {
	p := &page{Gray: gray, w: gray.Rect.Dx(), h: gray.Rect.Dy(), ground: make([]int32, len(gray.Pix))}
	visited := make([]bool, len(p.Pix))
	var pixels []int32
	for start := range int32(len(p.Pix)) {
		if visited[start] {
			continue
		}
		var box image.Rectangle
		pixels, box = p.flood(start, visited, pixels, false, func(from, to int32) bool {
			return distance(p.Pix[from], p.Pix[to]) <= flat && distance(p.Pix[start], p.Pix[to]) <= 8*flat
		})
		w, h := box.Dx(), box.Dy()
		face := w >= 16 && h >= 12 && w*10 >= h*9 && len(pixels)*100 >= w*h*62
		tile := w >= 32 && h >= 32 && len(pixels)*100 >= w*h*85
		if face || tile || w > maxGlyph || h > maxGlyph || w == p.w && h == p.h {
			for _, i := range pixels {
				p.ground[i] = start + 1
			}
		}
	}
	return p
}

// marks returns the ink that could be writing. A border is told from a letter
// by lying between two grounds.
func (p *page) marks() (marks []mark) {
	visited := make([]bool, len(p.Pix))
	var pixels []int32
	for start := range int32(len(p.Pix)) {
		if visited[start] || p.ground[start] != 0 || len(marks) == maxMarks {
			continue
		}
		var m mark
		touches := map[int32]int{}
		pixels, m.box = p.flood(start, visited, pixels, true, func(_, to int32) bool {
			if g := p.ground[to]; g != 0 {
				if touches[g]++; touches[g] > touches[m.ground] {
					m.ground, m.paper = g, p.Pix[to]
				}
			}
			return p.ground[to] == 0
		})
		others := 0
		for g, n := range touches {
			if g != m.ground {
				others += n
			}
		}
		faint := !slices.ContainsFunc(pixels, func(i int32) bool { return distance(p.Pix[i], m.paper) >= contrast })
		edge := m.box.Dy() > 24 && (m.box.Dx() <= 2 || len(pixels) < 2*m.box.Dy() && m.box.Dx() < m.box.Dy()/4)
		if faint || edge || others*4 > touches[m.ground] || m.box.Dy() > maxGlyph {
			for _, i := range pixels {
				p.ground[i] = -1
			}
			continue
		}
		marks = append(marks, m)
	}
	return marks
}

// phrases joins marks that stand side by side on one ground.
func phrases(marks []mark) []mark {
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.box.Min.X, b.box.Min.X) })
	for {
		var joined []mark
		for _, m := range marks {
			if i := slices.IndexFunc(joined, m.continues); i >= 0 {
				joined[i].box = joined[i].box.Union(m.box)
			} else {
				joined = append(joined, m)
			}
		}
		if len(joined) == len(marks) {
			break
		}
		marks = joined
	}
	marks = slices.DeleteFunc(marks, func(m mark) bool {
		isCaret := m.box.Dx() <= 2
		return isCaret || m.box.Dy() > maxGlyph || m.box.Dy() < minHeight && (m.box.Dx() < 4 || m.box.Dx() > 20)
	})
	return inReadingOrder(marks)
}

func (m mark) continues(before mark) bool {
	a, b := before.box, m.box
	tall, short := max(a.Dy(), b.Dy()), min(a.Dy(), b.Dy())
	gap := max(b.Min.X-a.Max.X, a.Min.X-b.Max.X)
	if gap > max(min(tall, 3*short), 8) || m.ground != before.ground {
		return false
	}
	overlap := min(a.Max.Y, b.Max.Y) - max(a.Min.Y, b.Min.Y)
	isAccent := gap < 0 && short <= 3 && overlap >= -4 && min(a.Dx(), b.Dx()) <= 20 // or the dot of an i, or half of an equals sign
	return overlap*2 >= short || isAccent
}

func sameLine(a, b image.Rectangle) bool {
	return (min(a.Max.Y, b.Max.Y)-max(a.Min.Y, b.Min.Y))*2 >= min(a.Dy(), b.Dy())
}

func inReadingOrder(marks []mark) []mark {
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.box.Min.Y+a.box.Max.Y, b.box.Min.Y+b.box.Max.Y) })
	for rest := marks; len(rest) > 0; {
		n := 1
		for n < len(rest) && sameLine(rest[0].box, rest[n].box) {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b mark) int { return cmp.Compare(a.box.Min.X, b.box.Min.X) })
		rest = rest[n:]
	}
	return marks
}

// withoutCaret erases from a phrase a thin bar that stands out above and below
// the rest of it, which would be read as a letter that comes and goes.
func (p *page) withoutCaret(m mark) mark {
	var bar, rest image.Rectangle
	for x := m.box.Min.X; x < m.box.Max.X; x++ {
		var column image.Rectangle
		inked := 0
		for y := m.box.Min.Y; y < m.box.Max.Y; y++ {
			if i := y*p.w + x; p.ground[i] == 0 && distance(p.Pix[i], m.paper) >= contrast/2 {
				column, inked = column.Union(image.Rect(x, y, x+1, y+1)), inked+1
			}
		}
		if inked == m.box.Dy() {
			bar = bar.Union(column)
		} else {
			rest = rest.Union(column)
		}
	}
	standsOut := rest.Min.Y > bar.Min.Y && rest.Max.Y < bar.Max.Y
	isStroke := rest.Dx() <= bar.Dy() && bar.Min.X > rest.Min.X && bar.Max.X < rest.Max.X // of a plus or a dollar sign
	if bar.Empty() || bar.Dx() > 3 || rest.Dx() < 4 || !standsOut || isStroke {
		return m
	}
	for y := bar.Min.Y; y < bar.Max.Y; y++ {
		for x := bar.Min.X; x < bar.Max.X; x++ {
			p.ground[y*p.w+x] = m.ground
		}
	}
	m.box = rest
	return m
}

// cut returns a phrase alone, black on white, with a pixel of margin.
func (p *page) cut(m mark) *image.Gray {
	out := image.NewGray(image.Rect(0, 0, m.box.Dx()+2, m.box.Dy()+2))
	strongest := 1
	for y := m.box.Min.Y; y < m.box.Max.Y; y++ {
		for x := m.box.Min.X; x < m.box.Max.X; x++ {
			if i := y*p.w + x; p.ground[i] == 0 {
				ink := distance(p.Pix[i], m.paper)
				out.Pix[out.PixOffset(x-m.box.Min.X+1, y-m.box.Min.Y+1)] = uint8(ink)
				strongest = max(strongest, ink)
			}
		}
	}
	for i, ink := range out.Pix {
		out.Pix[i] = uint8(255 - int(ink)*255/strongest)
	}
	return out
}
