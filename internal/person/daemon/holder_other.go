//go:build !linux

package daemon

import (
	"context"
	"os"

	"github.com/belay-host/belay/internal/state/home"
)

// holder returns the process behind the person's socket, or nil.
func holder(dirs home.Dirs) *os.Process {
	if pid := listener(dirs); pid > 0 {
		host, _ := os.FindProcess(pid) // it may have gone
		return host
	}
	return nil
}

// replaced reports whether another host has taken a process's place.
func replaced(pid int, dirs home.Dirs) bool {
	now := listener(dirs)
	return now != pid && now != 0
}

func listener(dirs home.Dirs) int {
	if !dirs.Trusted() {
		return 0
	}
	c, err := home.Dial(context.Background(), dirs.PersonSocket())
	if err != nil {
		return 0
	}
	defer c.Close()
	pid, _ := home.Peer(c)
	return pid
}
