//go:build unix

package daemon

import (
	"os/exec"
	"syscall"
)

// detach lets the host outlive the terminal that started it.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
