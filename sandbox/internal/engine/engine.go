// Package engine runs Belay's private containerd and the containers in it.
//
// An [Engine] is one life of the daemon. It does not restart: when any part of
// it dies all of it has, and its user starts another.
package engine

import "os"

// Config says where an engine keeps its files and finds the guest.
type Config struct {
	Dir   string // its log, and the note of what to sweep
	Guest string
}

// Container describes a container to start.
type Container struct {
	Name      string
	Files     map[string][]byte // in the read-only root
	UID, GID  int               // as the host sees them; only root can choose
	Nested    bool
	Memory    int64
	Processes int64
	CPUs      float64
	Scratch   int64
}

// Rootless reports whether the engine runs in a user namespace, where it has no
// cgroups to set limits with.
func Rootless() bool { return os.Geteuid() != 0 }
