//go:build !linux

package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/belay-host/belay/sandbox/internal/keeper"
)

var errPlatform = errors.New("sandboxes need Linux: run Belay in Lima on macOS, or in WSL 2 on Windows")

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
