package ocr

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/image/draw"

	"github.com/belay-host/belay/screen"
)

const (
	textHeight    = 30 // what a phrase is scaled to
	lineHeight    = 64
	margin        = 24
	linesPerSheet = 200
	maxWidth      = 8000
	minConfidence = 30 // of tesseract's 100
)

// recognize returns the text of each phrase, which may be none, and the places of its words.
func recognize(ctx context.Context, run engine, phrases []*image.Gray) (texts []Piece, err error) {
	for some := range slices.Chunk(phrases, linesPerSheet) {
		sheet, boxes := compose(some)
		table, err := run(ctx, []string{
			"tesseract", "stdin", "stdout", "--psm", "6", "--dpi", "300", "-c", "tessedit_do_invert=0", "-c", "tessedit_create_tsv=1",
		}, sheet)
		if err != nil {
			return nil, err
		}
		for i, piece := range parseTable(table, boxes) {
			piece.Text = cmp.Or(bars(some[i]), one(some[i], piece.Text), piece.Text)
			texts = append(texts, piece)
		}
	}
	return texts, nil
}

// compose lays the phrases out one a line, as a PGM file, and says where each is.
func compose(phrases []*image.Gray) ([]byte, []image.Rectangle) {
	boxes := make([]image.Rectangle, len(phrases))
	width := 0
	for i, phrase := range phrases {
		size := phrase.Rect.Size()
		scale := min(float64(textHeight)/float64(size.Y), 3.5, float64(maxWidth)/float64(size.X))
		w, h := int(float64(size.X)*scale), int(float64(size.Y)*scale)
		boxes[i] = image.Rect(0, 0, w, h).Add(image.Pt(margin, i*lineHeight+(lineHeight-h)/2))
		width = max(width, w+2*margin)
	}
	sheet := image.NewGray(image.Rect(0, 0, width, len(phrases)*lineHeight))
	draw.Draw(sheet, sheet.Rect, image.White, image.Point{}, draw.Src)
	for i, phrase := range phrases {
		draw.CatmullRom.Scale(sheet, boxes[i], phrase, phrase.Rect, draw.Src, nil)
	}
	return append(fmt.Appendf(nil, "P5\n%d %d\n255\n", width, sheet.Rect.Dy()), sheet.Pix...), boxes
}

// parseTable sorts the words of tesseract's table into the sheet's lines.
func parseTable(table []byte, lines []image.Rectangle) []Piece {
	const left, top, width, height, confidence, text = 6, 7, 8, 9, 10, 11 // columns
	n := len(lines)
	pieces := make([]Piece, n)
	words, best := make([][]string, n), make([]float64, n)
	for row := range bytes.Lines(table) {
		fields := strings.Split(strings.TrimSpace(string(row)), "\t")
		if len(fields) <= text {
			continue
		}
		y, err1 := strconv.Atoi(fields[top])
		h, err2 := strconv.Atoi(fields[height])
		sure, err3 := strconv.ParseFloat(fields[confidence], 64)
		if line := (y + h/2) / lineHeight; err1 == nil && err2 == nil && err3 == nil && line >= 0 && line < n {
			words[line] = append(words[line], strings.ToValidUTF8(fields[text], ""))
			x, _ := strconv.ParseFloat(fields[left], 64) // a word with no place is at the start
			w, _ := strconv.ParseFloat(fields[width], 64)
			part := func(x float64) float64 { return min(max((x-margin)/float64(max(lines[line].Dx(), 1)), 0), 1) }
			pieces[line].Words = append(pieces[line].Words, screen.Span{From: part(x), To: part(x + w)})
			best[line] = max(best[line], sure)
		}
	}
	for i := range pieces {
		// Tesseract doubts any word that is in no dictionary, but seldom makes figures out of an icon.
		if line := strings.Join(words[i], " "); best[i] >= minConfidence || len(line) > 2 && strings.ContainsAny(line, "0123456789") {
			pieces[i].Text = line
		}
	}
	return pieces
}

// bars reads a lone minus or equals sign, which tesseract takes for a rule.
func bars(phrase *image.Gray) string {
	w, h := phrase.Rect.Dx()-2, phrase.Rect.Dy()-2
	count, inBar := 0, false
	for row := range slices.Chunk(phrase.Pix, phrase.Stride) {
		dark := 0
		for _, gray := range row {
			if gray < 160 {
				dark++
			}
		}
		if dark > 0 && dark < w-2 {
			return ""
		}
		if dark > 0 && !inBar {
			count++
		}
		inBar = dark > 0
	}
	switch {
	case count == 1 && w >= 2*h:
		return "-"
	case count == 2 && w > h:
		return "="
	}
	return ""
}

// one reads a lone digit 1 without a foot, which tesseract takes for a bracket
// or a letter: a stem whose only other ink is at the top left.
func one(phrase *image.Gray, guess string) string {
	w, h := phrase.Rect.Dx()-2, phrase.Rect.Dy()-2
	if len(guess) > 1 || !strings.Contains("]|lI", guess) || w*2 > h || w < 3 {
		return ""
	}
	dark := func(x, y int) bool { return phrase.GrayAt(x, y).Y < 160 }
	flag := false
	for y := 1; y <= h; y++ {
		if !dark(w, y) && !dark(w-1, y) || dark(1, y) && y > h/2 {
			return ""
		}
		flag = flag || dark(1, y)
	}
	if !flag {
		return ""
	}
	return "1"
}
