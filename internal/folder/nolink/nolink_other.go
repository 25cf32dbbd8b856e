//go:build !linux

package nolink

import (
	"errors"
	"io/fs"
	"os"
)

var errPlatform = errors.New("file access needs Linux")

// Dir fails: file access needs Linux.
func Dir(*os.Root, string) (*os.Root, error) { return nil, errPlatform }

// Readlink fails likewise.
func Readlink(*os.Root, string) (string, error) { return "", errPlatform }

func open(*os.Root, string) (*os.File, error) { return nil, errPlatform }

// Inode returns zeros.
func Inode(fs.FileInfo) (number uint64, changed int64, uid, gid int) { return 0, 0, 0, 0 }

// Links returns 1.
func Links(fs.FileInfo) int { return 1 }
