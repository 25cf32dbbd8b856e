package layer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
)

// change calls do with the entry at name, while nothing else uses the tree.
func (t *Tree) change(name string, do func(*entry) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.at(name, do)
}

func (t *Tree) at(name string, do func(*entry) error) error {
	if t.layer == "" {
		return syscall.EROFS
	}
	e, err := t.find(name)
	if err != nil {
		return err
	}
	defer e.close()
	return do(e)
}

// OpenFile opens a file for reading and writing. Of flag it heeds O_CREATE,
// O_EXCL and O_TRUNC.
func (t *Tree) OpenFile(name string, flag int) (f *os.File, err error) {
	err = t.change(name, func(e *entry) error {
		switch {
		case flag&os.O_CREATE != 0 && (e.info == nil || flag&os.O_EXCL != 0):
			return e.create(0o644, func() (err error) {
				f, err = e.layer.OpenFile(e.base, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
				return err
			})
		case e.info != nil && !e.info.Mode().IsRegular():
			return nolink.ErrNotRegular
		}
		if err := e.copyUp(flag&os.O_TRUNC == 0); err != nil {
			return err
		}
		f, err = e.layer.OpenFile(e.base, os.O_RDWR|flag&os.O_TRUNC, 0)
		return err
	})
	return f, err
}

// Mkdir makes a folder.
func (t *Tree) Mkdir(name string) error { return t.change(name, (*entry).mkdir) }

func (e *entry) mkdir() error {
	if err := e.create(0o755, func() error { return e.layer.Mkdir(e.base, 0o700) }); err != nil || !e.staged {
		return err
	}
	return e.tree.cover(e.path) // it takes the place of a whiteout
}

// Symlink makes a link.
func (t *Tree) Symlink(target, name string) error {
	return t.change(name, func(e *entry) error {
		return e.create(fs.ModeSymlink, func() error { return e.layer.Symlink(target, e.base) })
	})
}

// Link gives a file another name.
func (t *Tree) Link(old, name string) error {
	return t.change(old, func(from *entry) error {
		if from.info != nil && !from.info.Mode().IsRegular() {
			return syscall.EPERM
		}
		if err := from.copyUp(true); err != nil {
			return err
		}
		return t.at(name, func(e *entry) error {
			return e.replaceWhiteout(func() error { return t.inLayer((*os.Root).Link, old, name) })
		})
	})
}

// Chmod sets permission bits, and no others.
func (t *Tree) Chmod(name string, mode fs.FileMode) error {
	return t.set(name, func(e *entry) error { return e.layer.Chmod(e.base, mode.Perm()) })
}

// Chtimes sets when a name was last modified.
func (t *Tree) Chtimes(name string, modified time.Time) error {
	return t.set(name, func(e *entry) error { return e.layer.Chtimes(e.base, modified, modified) })
}

// set changes an attribute. A link has none of its own, and is left alone.
func (t *Tree) set(name string, do func(*entry) error) error {
	return t.change(name, func(e *entry) error {
		if e.info != nil && e.info.Mode().Type() == fs.ModeSymlink {
			return nil
		}
		if err := e.copyUp(true); err != nil {
			return err
		}
		return do(e)
	})
}

// Remove removes a file, a link or an empty folder.
func (t *Tree) Remove(name string) error { return t.change(name, (*entry).remove) }

func (e *entry) remove() error {
	if err := e.removable(); err != nil {
		return err
	}
	if e.staged {
		if err := e.unstage(); err != nil {
			return err
		}
	}
	return e.whiteOut()
}

func (e *entry) removable() error {
	if err := e.exists(); err != nil || !e.info.IsDir() {
		return err
	} else if e.base == "." {
		return syscall.EBUSY
	}
	inside, err := e.tree.list(e.path)
	if len(inside) > 0 {
		return syscall.ENOTEMPTY
	}
	return err
}

// Rename moves a name, over what is at the other if that is of its kind.
func (t *Tree) Rename(old, name string) error {
	return t.change(old, func(from *entry) error {
		if err := from.exists(); err != nil || old == name {
			return err
		} else if old == "." || strings.HasPrefix(name, old+"/") {
			return syscall.EINVAL
		}
		return t.at(name, from.moveTo)
	})
}

func (e *entry) moveTo(to *entry) (err error) {
	isDir := e.info.IsDir()
	switch {
	case to.info == nil && to.clashes():
		return syscall.EEXIST
	case to.info == nil:
	case isDir && !to.info.IsDir():
		return syscall.ENOTDIR
	case !isDir && to.info.IsDir():
		return syscall.EISDIR
	default:
		err = to.removable()
	}
	if err == nil {
		err = cmp.Or(e.copyAll(), to.stageFolder())
	}
	if err == nil && isDir && to.staged {
		err = to.unstage()
	}
	if err == nil {
		err = e.tree.inLayer((*os.Root).Rename, e.path, to.path)
	}
	if err != nil {
		return err
	}
	if to.info != nil && !strings.EqualFold(e.path, to.path) && os.SameFile(e.info, to.info) {
		_ = e.layer.Remove(e.base) // the system leaves both names of one file
	}
	if isDir {
		err = e.tree.cover(to.path)
	}
	return errors.Join(err, e.whiteOut())
}

// Put replaces a file in one step, keeping its mode and owner. It makes the
// folders above it if need be.
func (t *Tree) Put(name string, content []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	return t.at(name, func(e *entry) (err error) {
		like, mode := e.info, fs.FileMode(0o644)
		switch {
		case like == nil && e.clashes():
			return syscall.EEXIST
		case like == nil:
		case !like.Mode().IsRegular():
			return nolink.ErrNotRegular
		default:
			mode = like.Mode().Perm()
		}
		if err = e.stageFolder(); err == nil && like == nil {
			like, err = e.layer.Lstat(".")
		}
		if err != nil {
			return err
		}
		scratch := ".belay-" + rand.Text()
		f, err := e.layer.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = f.Write(content)
		_ = f.Chown(ownerOf(like)) // matters only to root, for whom it works
		if err = errors.Join(err, f.Chmod(mode), f.Close()); err == nil {
			err = e.layer.Rename(scratch, e.base)
		}
		if err != nil {
			_ = e.layer.Remove(scratch)
		}
		return err
	})
}

func (t *Tree) mkdirAll(name string) error {
	f, err := t.enter(name)
	if err == nil {
		f.close()
		return nil
	} else if name == "." || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	if err := t.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	return t.at(name, func(e *entry) error {
		if e.info != nil {
			return syscall.ENOTDIR
		}
		return e.mkdir()
	})
}

// inLayer calls a method with two names whose folders have been found free of links.
func (t *Tree) inLayer(method func(*os.Root, string, string) error, a, b string) error {
	root, err := os.OpenRoot(t.layer)
	if err != nil {
		return err
	}
	defer root.Close()
	return method(root, filepath.FromSlash(a), filepath.FromSlash(b))
}
