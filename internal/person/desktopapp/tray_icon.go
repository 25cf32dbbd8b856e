//go:build linux || windows

package desktopapp

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"log/slog"
	"time"

	"fyne.io/systray"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// Show puts the icon in the desktop's tray, and keeps its count current until
// ctx ends. With no desktop it shows nothing.
func (t Tray) Show(ctx context.Context, changed <-chan struct{}) {
	// The library panics once the session's bus has gone, which must not end the runs.
	defer func() {
		if p := recover(); p != nil {
			slog.Warn("the tray icon is gone", "cause", p)
		}
	}()
	start := openTray(ctx, changed)
	if start == nil {
		return
	}
	systray.SetTitle("Belay")
	systray.SetIcon(trayIcon(0))
	open, pause, stop := systray.AddMenuItem("Open Belay", ""), systray.AddMenuItem("Pause all", ""), systray.AddMenuItem("Stop all", "")
	start()
	for shown := -1; ; {
		if n := t.Waiting(); n != shown {
			shown = n
			title := "Belay"
			if n > 0 {
				title = fmt.Sprintf("Belay: %d waiting for you", n)
			}
			systray.SetTitle(title)
			systray.SetTooltip(title)
			systray.SetIcon(trayIcon(n))
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			time.Sleep(100 * time.Millisecond) // a change is recorded just before it is stored
		case <-open.ClickedCh:
			t.Open()
		case <-pause.ClickedCh:
			t.PauseAll()
		case <-stop.ClickedCh:
			t.StopAll()
		}
	}
}

// trayIcon draws a coil of rope: hollow, or filled around the number that waits.
func trayIcon(waiting int) []byte {
	const size = 22
	rope, dark := color.RGBA{0xf2, 0x80, 0x3a, 0xff}, color.RGBA{0x17, 0x19, 0x1f, 0xff}
	icon := image.NewRGBA(image.Rect(0, 0, size, size))
	for i := range size * size {
		x, y := i%size, i/size
		dx, dy := 2*x+1-size, 2*y+1-size
		if r := dx*dx + dy*dy; r <= size*size && (waiting > 0 || r >= size*size/3) {
			icon.Set(x, y, rope)
		}
	}
	if text := fmt.Sprint(min(waiting, 99)); waiting > 0 {
		face := basicfont.Face7x13
		(&font.Drawer{Dst: icon, Src: image.NewUniform(dark), Face: face, Dot: fixed.P((size-face.Advance*len(text)+1)/2, 16)}).DrawString(text)
	}
	var data bytes.Buffer
	_ = png.Encode(&data, icon) // to memory
	return iconFile(data.Bytes(), size)
}
