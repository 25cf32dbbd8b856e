//go:build unix

package desktopapp

import (
	"os/exec"
	"syscall"
)

// detach keeps the window open when the terminal that started it closes.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
