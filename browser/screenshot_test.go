package browser

import (
	"bytes"
	"image"
	"sync"

	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func (r rig) picture(shot screen.Shot) image.Image {
	file, err := r.Screenshot(r.Context(), shot)
	r.must(err)
	picture, _, err := image.Decode(bytes.NewReader(file.Data))
	r.must(err)
	return picture
}

func isDark(picture image.Image, x, y int) bool {
	red, green, blue, _ := picture.At(x, y).RGBA()
	return red+green+blue < 0x4000
}

// coversWhatItWasNotTold changes the page unasked, as a person who has taken over does.
func coversWhatItWasNotTold(r rig) {
	r.open(`<body style="margin:0"><p>Sign in`)
	_, err := devtools.Start(r.tabs.current.session, runtime.Evaluate, runtime.EvaluateParams{Expression: `
document.body.innerHTML = '<input type=password value=serow-5512 style="width:600px;height:100px">'; document.body.firstChild.type = 'text'`}).Wait(r.Context())
	r.must(err)
	if picture := r.picture(screen.Shot{Evidence: true}); !isDark(picture, 300, 50) || isDark(picture, 900, 50) {
		r.Error("the field, and only the field, should be black")
	}
	if !isDark(r.picture(screen.Shot{Region: image.Rect(500, 0, 700, 100)}), 380, 200) {
		r.Error("a zoom uncovers the field")
	}
	r.picture(screen.Shot{})
}

func zooms(r rig) {
	// Two lines that are a quarter of a pixel wide, within one pixel: enlarged pixels would be one grey bar.
	r.open(`<body style="margin:0;height:3000px"><svg style="position:absolute;top:1100px;left:100px" width=100 height=50 onclick="document.title = event.offsetX">
<path d="M10 0h.25v50H10zM10.75 0H11v50h-.25z"/></svg><script>scrollTo(0, 1000)</script>`)
	picture := r.picture(screen.Shot{Region: image.Rect(100, 100, 200, 150)})
	if size := picture.Bounds().Size(); size != image.Pt(400, 200) || !isDark(picture, 40, 100) || isDark(picture, 41, 100) || !isDark(picture, 43, 100) {
		r.Errorf("the picture is %v, and does not show the two lines apart", size)
	}
	_, err := r.Deliver(r.Context(), tool.Pixel, screen.Action{Verb: "click", Point: &image.Point{200, 100}})
	r.must(err)
	if title := r.look().Title; title != "50" {
		r.Errorf("the middle of the picture is at %q, want 50", title)
	}
	r.picture(screen.Shot{})
}

// zoomsBesideARecording takes pictures for the agent and for the ledger at once.
func zoomsBesideARecording(r rig) {
	r.open(`<body style="margin:0"><div style="margin:500px 900px;width:100px;height:100px;background:#000"></div>`)
	var zooming sync.WaitGroup
	defer zooming.Wait()
	zooming.Go(func() {
		for range 5 {
			if _, err := r.camera.take(r.Context(), framing{image.Rect(0, 0, 100, 100), maxZoom}, false); err != nil {
				r.Error(err)
			}
		}
	})
	for n := range 10 {
		if picture := r.picture(screen.Shot{Evidence: true}); picture.Bounds() != wholeWindow.area || !isDark(picture, 950, 550) {
			r.Fatalf("picture %d is %v, and not of the window", n, picture.Bounds())
		}
	}
}
