//go:build !linux

package testapp

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func killTree(p *os.Process) {
	_ = p.Kill() // it may have exited
}
