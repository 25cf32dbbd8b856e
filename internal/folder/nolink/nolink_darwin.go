package nolink

import (
	"io/fs"
	"syscall"
)

// Inode returns what the portable [fs.FileInfo] leaves out.
func Inode(info fs.FileInfo) (number uint64, changed int64, uid, gid int) {
	s := info.Sys().(*syscall.Stat_t)
	return s.Ino, s.Ctimespec.Nano(), int(s.Uid), int(s.Gid)
}

// Links returns how many names a file has.
func Links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
