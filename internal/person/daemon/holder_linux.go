package daemon

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/state/home"
)

// holder returns the host's process, or nil if it is out of sight. No stored
// number is trusted: a full disk or a crash would leave it wrong.
func holder(dirs home.Dirs) *os.Process {
	all, _ := os.ReadDir("/proc")
	for _, entry := range all {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && holds(pid, dirs) {
			host, _ := os.FindProcess(pid) // it does not fail where there is a /proc
			return host
		}
	}
	return nil
}

// replaced reports whether another host has taken a process's place. One that is
// dying has lost its command line some time before its lock and its socket.
func replaced(pid int, dirs home.Dirs) bool { return !holds(pid, dirs) && holder(dirs) != nil }

// holds reports whether a process is `belay host`, with the folder's lock taken.
func holds(pid int, dirs home.Dirs) bool {
	proc := filepath.Join("/proc", strconv.Itoa(pid))
	if args, _ := os.ReadFile(filepath.Join(proc, "cmdline")); !strings.HasSuffix(string(args), "\x00host\x00") {
		return false
	}
	lock, _ := os.Stat(dirs.Lock())
	open, _ := os.ReadDir(filepath.Join(proc, "fd"))
	for _, fd := range open {
		if file, err := os.Stat(filepath.Join(proc, "fd", fd.Name())); err == nil && os.SameFile(file, lock) {
			return true
		}
	}
	return false
}
