//go:build !linux && !windows

package desktopapp

import "context"

// Show shows nothing: an icon in macOS's menu bar needs cgo.
func (Tray) Show(context.Context, <-chan struct{}) {}
