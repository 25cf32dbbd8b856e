package home

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// On Windows a host's sockets are named pipes. All users share their names, so
// each end checks the other: a pipe admits only its owner, and a caller speaks
// only to a pipe that it owns.

func runtimeRoot(state string) string { return filepath.Join(state, "run") }

func (d Dirs) socket(name string) string {
	return `\\.\pipe\belay-` + filepath.Base(d.Runtime) + "-" + name
}

// private has nothing to guard: no socket is in the folder.
func private(string) bool { return true }

func self() (*windows.SID, error) {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return token.User.Sid, nil
}

// makePrivate makes a folder that does not take after the one above it, which
// outside the person's profile every user may read.
func makePrivate(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	user, err := self()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf("D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", user))
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}

func handle(c net.Conn) windows.Handle { return windows.Handle(c.(interface{ Fd() uintptr }).Fd()) }

// Dial connects to one of a host's pipes.
func Dial(ctx context.Context, socket string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // a pipe that nobody accepts on is busy for ever
	defer cancel()
	c, err := winio.DialPipeContext(ctx, socket)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(handle(c)); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", socket, err), c.Close())
	}
	return c, nil
}

func checkOwner(pipe windows.Handle) error {
	descriptor, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return err
	}
	user, err := self()
	if err == nil && (owner == nil || !owner.Equals(user)) {
		err = errors.New("it is another user's")
	}
	return err
}

// Peer returns the id of the process that listens at the other end of c.
func Peer(c net.Conn) (int, error) {
	var pid uint32
	err := windows.GetNamedPipeServerProcessId(handle(c), &pid)
	return int(pid), err
}

// Listener is a named pipe.
type Listener struct{ net.Listener }

// Listen makes a pipe for this user on this machine. It fails if the name is taken.
func Listen(socket string) (*Listener, error) {
	user, err := self()
	if err != nil {
		return nil, err
	}
	l, err := winio.ListenPipe(socket, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user), InputBufferSize: 64 << 10, OutputBufferSize: 64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The library keeps the name with an instance that it never accepts on. Windows
	// calls that one busy, but Wine gives it to the first caller.
	if first, err := winio.DialPipe(socket, new(time.Millisecond)); err == nil {
		_ = first.Close()
	}
	return &Listener{l}, nil
}

// Reachable reports true: nobody can remove a pipe.
func (*Listener) Reachable() bool { return true }

// Withdraw keeps new callers away.
func (l *Listener) Withdraw() { _ = l.Close() }
