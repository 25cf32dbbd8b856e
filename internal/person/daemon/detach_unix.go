//go:build unix

package daemon

import (
	"os/exec"
	"syscall"
)

// detach starts cmd so that it outlives the terminal that started it.
func detach(cmd *exec.Cmd) (*exec.Cmd, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
