package testenv

import (
	"net"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// PID returns the process id of the running host.
func (h *Host) PID() int {
	h.t.Helper()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: h.Dirs().PersonSocket()})
	if err != nil {
		h.t.Fatalf("no host is running: %v", err)
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	var peer *unix.Ucred
	if err == nil {
		_ = raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	if err != nil || peer == nil {
		h.t.Fatalf("identify the host: %v", err)
	}
	return int(peer.Pid)
}

// Kill ends the host as `kill -9` does. The next command starts another.
func (h *Host) Kill() {
	h.t.Helper()
	if err := unix.Kill(h.PID(), unix.SIGKILL); err != nil {
		h.t.Fatal(err)
	}
	lock := flock.New(h.Dirs().Lock())
	defer lock.Close()
	Until(h.t, "the host is gone", func() bool {
		free, _ := lock.TryLock()
		return free
	})
}
