package desktopapp

import (
	"context"
	"os"

	"fyne.io/systray"
)

// openTray waits for a desktop, and returns what shows the icon once its menu is made.
func openTray(ctx context.Context, changed <-chan struct{}) (start func()) {
	for os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" { // the person may sign in after the host has started
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
	start, _ = systray.RunWithExternalLoop(nil, nil) // its end would close the bus that the keychain shares
	return start
}

func iconFile(png []byte, _ byte) []byte { return png }
