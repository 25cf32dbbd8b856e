package desktop

import (
	"bytes"
	_ "embed"
	"image"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/screen"
)

func TestEmptySecretFieldIsMasked(t *testing.T) {
	box := image.Rect(10, 10, 90, 30)
	v := &view{elements: map[string]*element{
		"e1": {Node: &screen.Node{States: screen.Secret, Box: box}, Clip: box},
		"e2": {Node: &screen.Node{Value: "ana", Box: box}, Clip: box},
	}}
	if got := new(camera).masked(v); !slices.Equal(got, []image.Rectangle{box}) {
		t.Errorf("masked %v, want %v", got, box)
	}
}

//go:embed testdata/late.py
var late string

// Nothing captures the window while the person has taken over.
func TestARecordingMasksAFieldThatNoCaptureHasSeen(t *testing.T) {
	a, box := open(t, "python3", "-c", late)
	if _, err := a.Capture(t.Context()); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Shell(t, box, "touch /tmp/show; until [ -e /tmp/shown ]; do sleep 0.02; done")
	file, err := a.Screenshot(t.Context(), screen.Shot{Evidence: true})
	if err != nil {
		t.Fatal(err)
	}
	picture, err := jpeg.Decode(bytes.NewReader(file.Data))
	if err != nil {
		t.Fatal(err)
	}
	middle := picture.Bounds().Size().Div(2)
	if red, _, _, _ := picture.At(middle.X, middle.Y).RGBA(); red > 0x1000 {
		t.Errorf("the field has brightness %d, want black", red)
	}
}
