//go:build !unix

package desktopapp

import "os/exec"

func detach(*exec.Cmd) {}
