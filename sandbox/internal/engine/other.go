//go:build !linux

package engine

import (
	"context"
	"io/fs"

	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/tool"
)

var errPlatform = tool.Fail("sandbox_unavailable", "Sandboxes need Linux, and no machine is set up for them. The person can run `belay engine setup`, then start a new run.")

// Daemon exists only on Linux.
type Daemon struct{ Engine }

// Start fails: sandboxes need Linux.
func Start(context.Context, Config) (*Daemon, error) { return nil, errPlatform }

// Path returns its argument.
func (*Daemon) Path(path string) string { return path }

// Ask fails.
func (*Daemon) Ask(keeper.Request) error { return errPlatform }

// Owner returns root.
func Owner(fs.FileInfo) (uid, gid int) { return 0, 0 }

// MountInside finds none.
func MountInside(string) string { return "" }

// Whiteout fails.
func Whiteout(string) error { return errPlatform }
