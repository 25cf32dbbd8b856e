//go:build !linux

package desktopapp

import "context"

// Show shows nothing: the tray is drawn over Linux's session bus.
func (Tray) Show(context.Context, <-chan struct{}) {}
