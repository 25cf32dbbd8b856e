package nolink

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Dir opens a folder below root.
func Dir(root *os.Root, name string) (*os.Root, error) {
	fd, err := openat(root, name, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	dir, err := os.OpenRoot("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.Unwrap(err)}
	}
	return dir, nil
}

// Readlink returns the target of a link. The folders above it need only be
// searchable.
func Readlink(root *os.Root, name string) (string, error) {
	fd, err := openat(root, name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", target)
	if err != nil {
		return "", unix.EINVAL // no link
	}
	return string(target[:n]), nil
}

func open(root *os.Root, name string) (*os.File, error) {
	fd, err := openat(root, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func openat(root *os.Root, name string, flags uint64) (int, error) {
	dir, err := root.Open(".")
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	for {
		fd, err := unix.Openat2(int(dir.Fd()), name, &how)
		if err == nil {
			return fd, nil
		} else if !errors.Is(err, unix.EINTR) {
			return 0, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

// Inode returns what the portable [fs.FileInfo] leaves out.
func Inode(info fs.FileInfo) (number uint64, changed int64, uid, gid int) {
	s := info.Sys().(*syscall.Stat_t)
	return s.Ino, s.Ctim.Nano(), int(s.Uid), int(s.Gid)
}

// Links returns how many names a file has.
func Links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
