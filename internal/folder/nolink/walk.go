package nolink

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Where the kernel cannot refuse links in a whole path, it is opened a name at a
// time. Each name is looked at first, and what opens must be what was seen.

// errNotDir says that a file is in the way. On Windows ENOTDIR would also pass for "nothing is there".
var errNotDir = map[bool]syscall.Errno{false: syscall.ENOTDIR, true: syscall.ELOOP}[runtime.GOOS == "windows"]

// isLink counts Windows' junctions too.
func isLink(info fs.FileInfo) bool {
	return info.Mode()&fs.ModeSymlink != 0 || info.Mode().Type() == fs.ModeIrregular
}

func walkDir(root *os.Root, name string) (*os.Root, error) {
	dir := root
	for part := range strings.SplitSeq(filepath.Clean(name), string(filepath.Separator)) {
		next, err := stepInto(dir, part)
		if dir != root {
			_ = dir.Close()
		}
		if err != nil {
			return nil, err
		}
		dir = next
	}
	return dir, nil
}

func stepInto(dir *os.Root, name string) (*os.Root, error) {
	seen, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case isLink(seen):
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
	case !seen.IsDir():
		return nil, &fs.PathError{Op: "open", Path: name, Err: errNotDir}
	}
	next, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := next.Stat("."); err != nil || !os.SameFile(seen, opened) {
		_ = next.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
	}
	return next, nil
}

func walkFile(root *os.Root, name string) (*os.File, error) {
	dir, err := walkDir(root, filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	seen, err := dir.Lstat(filepath.Base(name))
	if err != nil {
		return nil, err
	} else if isLink(seen) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
	}
	f, err := dir.OpenFile(filepath.Base(name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) {
		_ = f.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
	}
	return f, nil
}

func walkLink(root *os.Root, name string) (string, error) {
	dir, err := walkDir(root, filepath.Dir(name))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if seen, err := dir.Lstat(filepath.Base(name)); err != nil {
		return "", err
	} else if !isLink(seen) {
		return "", syscall.EINVAL
	}
	return dir.Readlink(filepath.Base(name))
}
