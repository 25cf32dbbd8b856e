//go:build !linux

package parent

import (
	"fmt"
	"os"
	"regexp"
)

// process is what the system tells of one.
type process struct {
	name    string
	parent  int
	started int64
}

// goBetween matches shells, and the shim by which Scoop starts Belay.
var goBetween = regexp.MustCompile(`(?i)^-?(belay|env|(ba|z|da|k|fi|tc|pw)?sh|cmd|powershell)(\.exe)?$`)

// ID identifies the client. The start time tells it from a later process with its number.
func ID() string {
	pid := os.Getppid()
	p := find(pid)
	for goBetween.MatchString(p.name) {
		above := find(p.parent)
		if above.started == 0 || above.started > p.started || p.parent == pid { // it has gone, and its number may be another's
			break
		}
		pid, p = p.parent, above
	}
	return fmt.Sprintf("%d:%d", pid, p.started)
}

// RestoreEnvironment does nothing: here the desktop and the keychain need no variable.
func RestoreEnvironment() {}
