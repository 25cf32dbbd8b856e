package desktop

import (
	_ "embed"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/x11"
	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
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

// GTK 4 now and then drops a click that no motion has just preceded.
func TestAClickComesWithAMotion(t *testing.T) {
	a, box := open(t, "python3", "-c", `
import tkinter
root, log = tkinter.Tk(), open("/tmp/events", "a", buffering=1)
for name in "Motion", "ButtonPress", "ButtonRelease":
    root.bind(f"<{name}>", lambda _, name=name: print(name, file=log))
root.mainloop()`)
	at := middle(a.view.Load().top().Box).Add(image.Pt(20, 20))
	if err := a.hands.input.Move(t.Context(), at); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Shell(t, box, "until grep -q Motion /tmp/events; do sleep 0.05; done; : >/tmp/events")
	if err := a.hands.input.Click(t.Context(), x11.Left, 1, nil); err != nil {
		t.Fatal(err)
	}
	got, _ := sandboxtest.Shell(t, box, "until grep -q Release /tmp/events; do sleep 0.05; done; cat /tmp/events")
	if !slices.Equal(strings.Fields(got), []string{"Motion", "ButtonPress", "ButtonRelease"}) {
		t.Errorf("the app saw %q", got)
	}
}

// The window manager now and then swallows a click that comes on the heels of another.
func TestEveryClickOfATripleClickArrives(t *testing.T) {
	a, box := open(t, "python3", "-c", `
import tkinter
root, log = tkinter.Tk(), open("/tmp/events", "a", buffering=1)
root.bind("<ButtonPress>", lambda e: print(e.num, file=log))
root.mainloop()`)
	if err := a.hands.input.Move(t.Context(), middle(a.view.Load().top().Box)); err != nil {
		t.Fatal(err)
	}
	const rounds = 100
	for range rounds {
		if err := a.hands.input.Click(t.Context(), x11.Left, 3, nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := a.hands.input.Click(t.Context(), x11.Middle, 1, nil); err != nil {
		t.Fatal(err)
	}
	got, _ := sandboxtest.Shell(t, box, "timeout 20 sh -c 'until grep -q 2 /tmp/events; do sleep 0.05; done'; cat /tmp/events")
	if n := strings.Count(got, "1"); n != 3*rounds {
		t.Errorf("the app saw %d of %d clicks", n, 3*rounds)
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
