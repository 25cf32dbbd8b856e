package desktop

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/sandbox/sandboxtest"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

//go:embed testdata/walk.py
var walk []byte

func open(t testing.TB, argv ...string) (*App, *sandbox.Box) {
	t.Helper()
	spec := Spec(argv[0])
	spec.Files["/tmp/walk.py"] = walk
	box := sandboxtest.Box(t, sandboxtest.Runtime(t), spec)
	a, err := New(t.Context(), box, Config{Name: argv[0], Command: func(string) []string { return argv }, Refs: &screen.Refs{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	if err := a.Open(t.Context(), "", ""); err != nil {
		t.Fatal(err)
	}
	if err := a.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	return a, box
}

func TestKeysTypeAnyTextOnAnyLayout(t *testing.T) {
	a, box := open(t, "mousepad")
	var text strings.Builder
	text.WriteString("Qwerty zy @/|{}ąčÉß€ Привет 🧗\tend\n")
	for c := rune(0x4e00); c < 0x4e00+300; c++ { // several times as many as there are spare keys
		fmt.Fprintf(&text, "%c%d", c, c%10)
	}
	for _, layout := range []string{"us", "fr", "ru"} {
		if out, code := sandboxtest.Shell(t, box, "setxkbmap "+layout); code != 0 {
			t.Fatal(out)
		}
		s, err := a.Capture(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		editor, err := new(screen.View).Resolve(s, screen.Target{Role: "textbox"})
		if err != nil {
			t.Fatal(err)
		}
		d, err := a.Deliver(t.Context(), tool.Pixel, screen.Action{Verb: "type", Node: editor, Text: layout + text.String()})
		if err == nil {
			err = a.Settle(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := d.ReadBack(t.Context()); !ok || !d.Foreground {
			t.Errorf("on the layout %s, typed %q", layout, got)
		}
	}
}

// BenchmarkTree reads each widget factory's tree in turn with Belay and with
// pyatspi. Both start each round from a new connection that knows nothing.
func BenchmarkTree(b *testing.B) {
	for _, factory := range []string{"gtk3-widget-factory", "gtk4-widget-factory"} {
		b.Run(factory, func(b *testing.B) {
			_, box := open(b, factory)
			var ours, theirs []float64
			var shown, all int
			for b.Loop() {
				out, _ := sandboxtest.Shell(b, box, "python3 /tmp/walk.py 2>/dev/null")
				var seconds float64
				if _, err := fmt.Sscan(out, &seconds, &all); err != nil {
					b.Fatal(out, err)
				}
				bus, err := atspi.Connect(b.Context(), box.Dial, sandbox.A11yBus, func(atspi.Event) {})
				if err != nil {
					b.Fatal(err)
				}
				start := time.Now()
				apps, err := bus.Apps(b.Context())
				if err != nil || len(apps) != 1 {
					b.Fatal(apps, err)
				}
				root, err := apps[0].Read(b.Context(), nil)
				if err != nil {
					b.Fatal(err)
				}
				ours, theirs = append(ours, time.Since(start).Seconds()), append(theirs, seconds)
				shown = len(slices.Collect(root.All()))
				_ = bus.Close()
			}
			median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*median(ours), "belay-ms")
			b.ReportMetric(1000*median(theirs), "pyatspi-ms")
			b.ReportMetric(median(ours)/median(theirs), "ratio")
			b.ReportMetric(float64(shown), "shown")
			b.ReportMetric(float64(all), "objects")
		})
	}
}
