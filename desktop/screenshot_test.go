package desktop

import (
	"image"
	"slices"
	"testing"

	"github.com/belay-host/belay/screen"
)

func TestEmptySecretFieldIsMasked(t *testing.T) {
	box := image.Rect(10, 10, 90, 30)
	v := &view{elements: map[string]*element{
		"e1": {Node: &screen.Node{States: screen.Secret, Box: box}, Clip: box},
		"e2": {Node: &screen.Node{Value: "ana", Box: box}, Clip: box},
	}}
	if got := new(App).masked(v); !slices.Equal(got, []image.Rectangle{box}) {
		t.Errorf("masked %v, want %v", got, box)
	}
}
