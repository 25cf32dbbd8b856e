package daemon

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach starts cmd so that it outlives the console that started it. It gets a
// hidden one, or each program that it runs would flash a window of its own.
// An MCP client may keep its servers in a job, which ends with it. The host
// leaves the job if that is allowed.
func detach(cmd *exec.Cmd) (started *exec.Cmd, err error) {
	for _, leave := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		started = &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Stdout: cmd.Stdout, Stderr: cmd.Stderr}
		started.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP | leave}
		if err = started.Start(); err == nil {
			break
		}
	}
	return started, err
}
