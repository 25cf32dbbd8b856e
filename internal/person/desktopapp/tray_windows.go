package desktopapp

import (
	"context"
	"encoding/binary"
	"runtime"

	"fyne.io/systray"
)

// openTray shows the icon until ctx ends. It returns nil if it never could.
func openTray(ctx context.Context, _ <-chan struct{}) (start func()) {
	ready := make(chan struct{})
	go func() {
		runtime.LockOSThread() // a window's messages go to the thread that made it
		systray.Run(func() { close(ready) }, nil)
	}()
	select {
	case <-ctx.Done():
		return nil
	case <-ready:
		context.AfterFunc(ctx, systray.Quit)
		return func() {}
	}
}

// iconFile makes an .ico of one picture.
func iconFile(png []byte, size byte) []byte {
	file := []byte{0, 0, 1, 0, 1, 0, size, size, 0, 0, 1, 0, 32, 0}
	file = binary.LittleEndian.AppendUint32(file, uint32(len(png)))
	file = binary.LittleEndian.AppendUint32(file, uint32(len(file)+4))
	return append(file, png...)
}
