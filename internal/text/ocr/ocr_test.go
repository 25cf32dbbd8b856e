package ocr

import (
	"context"
	"image"
	"image/color"
	"image/draw"
	"strings"
	"testing"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
)

func TestReadsAnInterface(t *testing.T) {
	regular, err := opentype.Parse(goregular.TTF)
	if err != nil {
		t.Fatal(err)
	}
	face, err := opentype.NewFace(regular, &opentype.FaceOptions{Size: 15, DPI: 72, Hinting: font.HintingFull})
	if err != nil {
		t.Fatal(err)
	}
	img := image.NewRGBA(image.Rect(100, 100, 500, 220))
	fill := func(box image.Rectangle, shade uint8) {
		draw.Draw(img, box, image.NewUniform(color.Gray{shade}), image.Point{}, draw.Src)
	}
	button := func(box image.Rectangle, label string, paper uint8) {
		fill(box, 90)
		fill(box.Inset(1), paper)
		pen := font.Drawer{Dst: img, Src: image.NewUniform(color.Gray{255 - paper}), Face: face, Dot: fixed.P(box.Min.X+10, box.Min.Y+20)}
		pen.DrawString(label)
	}
	fill(img.Rect, 240)
	button(image.Rect(110, 110, 400, 140), "The total is 1,284.60", 255)
	cancel := image.Rect(110, 160, 180, 190)
	button(cancel, "Cancel", 225)
	button(image.Rect(190, 160, 280, 190), "Continue", 30)
	button(image.Rect(290, 160, 320, 190), "7", 225)
	button(image.Rect(330, 160, 360, 190), "=", 225)

	r, runs := New(sandboxtest.Box(t, sandboxtest.Runtime(t), sandbox.Spec{Name: "ocr"})), 0
	tesseract := r.engine
	r.engine = func(ctx context.Context, argv []string, input []byte) ([]byte, error) {
		runs++
		return tesseract(ctx, argv, input)
	}
	var labels Labels
	var refs screen.Refs
	for look := range 3 {
		pieces, err := r.Read(t.Context(), img)
		if got, want := Text(pieces), "The total is 1,284.60\nCancel  Continue  7  ="; got != want {
			t.Fatalf("read %q (%v), want %q", got, err, want)
		}
		if n := labels.Nodes(pieces, &refs)[1]; n.Ref != "e2" || !n.Box.In(cancel) {
			t.Errorf("Cancel is %s at %v", n.Ref, n.Box)
		}
		if look == 1 {
			if runs != 1 {
				t.Errorf("tesseract ran %d times for the same phrases", runs)
			}
			fill(image.Rect(170, 165, 171, 185), 0) // a caret
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte("5\t1\t1\t1\t1\t1\t24\t17\t80\t30\t96.5\tCancel\n"))
	f.Add([]byte("5\t1\t1\t1\t1\t1\t24\t-900\t80\t99999999999\tNaN\t\xff\n"))
	f.Fuzz(func(t *testing.T, table []byte) {
		if texts := parseTable(table, make([]image.Rectangle, 2)); len(texts) != 2 || strings.ToValidUTF8(texts[0].Text, "?") != texts[0].Text {
			t.Errorf("got %v", texts)
		}
	})
}
