// Package nolink opens paths without following any symbolic link.
//
// [os.Root] keeps a path inside a folder but follows links within it, so a link
// swapped in after a check could still lead to a secret there. Callers resolve
// links themselves, check the result, and open it here: the kernel then refuses
// a path that has changed into a link at any depth.
package nolink

import (
	"errors"
	"io/fs"
	"os"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

// ErrNotRegular means that a path is a folder, a pipe, a socket or a device.
var ErrNotRegular = errors.New("not a regular file")

// Real opens the folder at an absolute path.
func Real(dir string) (*os.Root, error) {
	above, rel := hostpath.Split(dir)
	top, err := os.OpenRoot(above)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return Dir(top, rel)
}

// File opens a regular file for reading.
func File(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	f, err := open(root, name)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// Names returns the names in a folder, in no order.
func Names(root *os.Root) ([]string, error) {
	f, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// List returns a folder's entries, in no order.
func List(root *os.Root) ([]fs.DirEntry, error) {
	f, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}
