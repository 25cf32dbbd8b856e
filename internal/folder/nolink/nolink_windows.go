package nolink

import (
	"io/fs"
	"os"
	"reflect"
	"syscall"
)

// Inode returns what the portable [fs.FileInfo] leaves out.
func Inode(info fs.FileInfo) (number uint64, changed int64, uid, gid int) {
	// Package os fetches a file's number to compare it, but has no way to tell it.
	// Times alone would not do: an archive unpacks many files in one tick.
	if os.SameFile(info, info) {
		fields := reflect.ValueOf(info).Elem()
		number = fields.FieldByName("idxhi").Uint()<<32 | fields.FieldByName("idxlo").Uint()
	}
	s := info.Sys().(*syscall.Win32FileAttributeData)
	return number, max(s.CreationTime.Nanoseconds(), s.LastWriteTime.Nanoseconds()), 0, 0
}

// Links returns 1: a listing on Windows does not count a file's names.
func Links(fs.FileInfo) int { return 1 }
