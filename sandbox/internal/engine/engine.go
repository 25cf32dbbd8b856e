// Package engine says what it takes to run sandboxes, and does it with a private
// containerd.
//
// An [Engine] is one life of whatever runs them: a [Daemon] on this machine, or
// a link to one elsewhere. It does not restart: when any part of it dies all of
// it has, and its user starts another.
package engine

import (
	"context"
	"net"
	"os"

	"github.com/belay-host/belay/sandbox/internal/share"
)

// Engine runs containers.
type Engine interface {
	// Run starts a container and returns once its guest has said hello.
	Run(context.Context, Container) (Task, error)
	// HasCgroup reports whether containers are limited as a whole. If not, each process must be.
	HasCgroup() bool
	// Unenforced describes, a sentence each, the limits that it cannot enforce.
	Unenforced() []string
	// Alive reports whether it can still start containers.
	Alive() bool
	// Close ends it and all its containers.
	Close() error
}

// Task is a running container.
type Task interface {
	// Conn leads to its guest.
	Conn() net.Conn
	Attach(Attachment) error
	// AddHost adds a line to its /etc/hosts.
	AddHost(line string) error
	// Stop returns once its processes have gone.
	Stop()
	// Cause says, once its guest has gone, why the engine ended it, or is empty.
	Cause() string
}

// Attachment shows a file or a folder in a container.
type Attachment struct {
	Source   string       // a path on the engine's machine; a relative one is beside the guest
	Folder   share.Folder `json:"-"` // or what the host serves, of which Sub can only be a file
	Sub      string       // the part of it to show, reached through no link
	Target   string
	Writable bool
}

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

// Rootless reports whether the engine runs in a user namespace.
func Rootless() bool { return os.Geteuid() != 0 }
