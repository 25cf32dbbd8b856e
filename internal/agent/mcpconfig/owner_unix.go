//go:build unix

package mcpconfig

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives f the owner of old. Under sudo, the person would otherwise
// lose their own file to root.
func keepOwner(f *os.File, old fs.FileInfo) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return f.Chown(int(stat.Uid), int(stat.Gid))
	}
	return nil
}
