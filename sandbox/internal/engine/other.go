//go:build !linux

package engine

import (
	"context"
	"errors"
	"io/fs"
	"net"

	"github.com/belay-host/belay/sandbox/internal/keeper"
)

var errPlatform = errors.New("sandboxes need Linux: run Belay in Lima on macOS, or in WSL 2 on Windows")

// Engine exists only on Linux.
type Engine struct{}

// Task exists only on Linux.
type Task struct{ Conn net.Conn }

// Start fails: sandboxes need Linux.
func Start(context.Context, Config) (*Engine, error) { return nil, errPlatform }

// Alive reports false.
func (*Engine) Alive() bool { return false }

// Close does nothing.
func (*Engine) Close() error { return nil }

// Path returns its argument.
func (*Engine) Path(path string) string { return path }

// Ask fails.
func (*Engine) Ask(keeper.Request) error { return errPlatform }

// Run fails.
func (*Engine) Run(context.Context, Container) (*Task, error) { return nil, errPlatform }

// Attach fails.
func (*Task) Attach(keeper.Request) error { return errPlatform }

// AddHost fails.
func (*Task) AddHost(string) error { return errPlatform }

// Stop does nothing.
func (*Task) Stop() {}

// Owner returns root.
func Owner(fs.FileInfo) (uid, gid int) { return 0, 0 }

// MountInside finds none.
func MountInside(string) string { return "" }

// Whiteout fails.
func Whiteout(string) error { return errPlatform }
