//go:build linux && !amd64

package guest

import "golang.org/x/sys/unix"

var renameCalls = []uint32{unix.SYS_RENAMEAT2, unix.SYS_RENAMEAT}
