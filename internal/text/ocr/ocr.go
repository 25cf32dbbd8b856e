// Package ocr reads the text in a picture of a screen.
//
// Tesseract is made for printed pages: borders, icons and light text on dark
// defeat it. So a [Reader] first finds each phrase itself, and then hands
// tesseract a clean sheet with one phrase a line. A phrase whose pixels it has
// read before is not read again, so a second look costs only what changed.
//
// Pixels come from untrusted programs, and tesseract is C++: it runs in a
// sandbox.
package ocr

import (
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/draw"

	"github.com/belay-host/belay/screen"
)

// The limits of one Read.
const (
	MaxPixels  = 16 << 20
	MaxPhrases = 600
	maxKnown   = 8192
)

// Piece is a phrase and where it stands.
type Piece struct {
	Text  string
	Box   image.Rectangle
	Words []screen.Span
}

// engine runs a command with the given standard input, and returns its output.
type engine func(ctx context.Context, argv []string, input []byte) ([]byte, error)

// Reader reads pictures. It is safe for concurrent use.
type Reader struct {
	engine engine

	mu    sync.Mutex // guards known
	known map[[sha256.Size]byte]Piece
}

// Read returns the phrases in reading order, in the coordinates of img.
func (r *Reader) Read(ctx context.Context, img image.Image) ([]Piece, error) {
	bounds := img.Bounds()
	if bounds.Dx()*bounds.Dy() > MaxPixels {
		return nil, fmt.Errorf("a picture of %v is too large to read", bounds.Size())
	}
	gray := image.NewGray(image.Rectangle{Max: bounds.Size()})
	draw.Draw(gray, gray.Rect, img, bounds.Min, draw.Src)
	p := newPage(gray)
	found := phrases(p.marks())
	found = found[:min(len(found), MaxPhrases)]

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil || len(r.known) > maxKnown {
		r.known = map[[sha256.Size]byte]Piece{}
	}
	keys := make([][sha256.Size]byte, len(found))
	var unread []*image.Gray
	var unreadAt []int
	for i, m := range found {
		found[i] = p.withoutCaret(m)
		cut := p.cut(found[i])
		keys[i] = sha256.Sum256(fmt.Append(cut.Pix[:len(cut.Pix):len(cut.Pix)], cut.Stride))
		if _, ok := r.known[keys[i]]; !ok {
			unread, unreadAt = append(unread, cut), append(unreadAt, i)
		}
	}
	texts, err := recognize(ctx, r.engine, unread)
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		r.known[keys[unreadAt[i]]] = text
	}
	var pieces []Piece
	for i, m := range found {
		if piece := r.known[keys[i]]; meaningful(piece.Text) {
			piece.Box = m.box.Add(bounds.Min)
			pieces = append(pieces, piece)
		}
	}
	return pieces, nil
}

// meaningful tells words and signs from what tesseract makes of a drawing.
func meaningful(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }) ||
		text != "" && strings.Trim(text, "+-*/=%()<>?#$€") == ""
}

// Text sets pieces out in lines.
func Text(pieces []Piece) string {
	var b strings.Builder
	for i, piece := range pieces {
		switch {
		case i == 0:
		case sameLine(pieces[i-1].Box, piece.Box):
			b.WriteString("  ")
		default:
			b.WriteByte('\n')
		}
		b.WriteString(piece.Text)
	}
	return b.String()
}
