//go:build unix

package home

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// private reports whether dir is a real folder of this user's that no other can write.
func private(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o022 != 0 {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}

func runtimeRoot(string) string { return filepath.Join("/tmp", "belay-"+strconv.Itoa(os.Getuid())) }

func (d Dirs) socket(name string) string { return filepath.Join(d.Runtime, name+".sock") }

func makePrivate(dir string) error { return os.MkdirAll(dir, 0o700) }

// Dial connects to one of a host's sockets.
func Dial(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

// Listener is a socket, which a cleaner of /tmp may remove at any time.
type Listener struct {
	net.Listener
	file os.FileInfo
}

// Listen puts a socket in place of any other at its path.
func Listen(socket string) (*Listener, error) {
	if err := os.Remove(socket); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)  // by then the path may be another's
	file, _ := os.Stat(socket) // if it has gone already, it is not reachable
	return &Listener{l, file}, nil
}

// Reachable reports whether the socket is still at its path.
func (l *Listener) Reachable() bool {
	now, err := os.Stat(l.Addr().String())
	return err == nil && os.SameFile(now, l.file)
}

// Withdraw keeps new callers away.
func (l *Listener) Withdraw() {
	if l.Reachable() {
		_ = os.Remove(l.Addr().String()) // the next host removes it otherwise
	}
}
