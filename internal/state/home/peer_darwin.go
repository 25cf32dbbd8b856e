package home

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// Peer returns the id of the process that listens at the other end of c.
func Peer(c net.Conn) (pid int, err error) {
	raw, err := c.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	failed := raw.Control(func(fd uintptr) { pid, err = unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID) })
	return pid, errors.Join(failed, err)
}
