package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/belay-host/belay/internal/folder/nolink"
)

// What follows brings things into the layer and takes them out. The caller holds
// the tree for writing.

// stageFolder makes sure that the layer has the folder.
func (f *folder) stageFolder() error {
	if f.layer != nil {
		return nil
	}
	like, err := f.real.Lstat(".")
	if err != nil {
		return err
	}
	if f.name == "." {
		err = os.MkdirAll(f.tree.layer, 0o700)
	} else {
		err = f.tree.at(f.name, func(e *entry) error {
			if err := e.stageFolder(); err != nil {
				return err
			}
			return e.layer.Mkdir(e.base, 0o700)
		})
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if f.layer, err = below(f.tree.layer, f.name, nolink.Dir); err != nil {
		return err
	}
	own(f.layer, ".", like)
	return f.layer.Chmod(".", like.Mode().Perm()|0o700)
}

// own gives a name the owner of something else. Only root can, or needs to.
func own(dir *os.Root, name string, like fs.FileInfo) {
	if os.Geteuid() == 0 {
		uid, gid := ownerOf(like)
		_ = dir.Lchown(name, uid, gid)
	}
}

// create has put make a new name, which gets a mode and its folder's owner.
func (e *entry) create(mode fs.FileMode, put func() error) error {
	if err := e.replaceWhiteout(put); err != nil {
		return err
	}
	if like, err := e.layer.Lstat("."); err == nil {
		own(e.layer, e.base, like)
	}
	if mode != fs.ModeSymlink {
		_ = e.layer.Chmod(e.base, mode) // some file systems have no modes
	}
	return nil
}

func (e *entry) replaceWhiteout(put func() error) error {
	if e.info != nil || e.clashes() {
		return syscall.EEXIST
	}
	if err := e.stageFolder(); err != nil {
		return err
	}
	if !e.staged {
		return put()
	}
	if err := e.unstage(); err != nil {
		return err
	}
	err := put()
	if err != nil {
		_ = e.whiteOut()
	}
	return err
}

// unstage takes the entry out of the layer. If it is a folder, it shows as empty.
func (e *entry) unstage() error {
	if e.tree.real != "" && e.info != nil && e.info.IsDir() {
		_ = e.layer.Chmod(e.base, 0o700)
		return e.layer.RemoveAll(e.base) // with its whiteouts
	}
	return e.layer.Remove(e.base)
}

// whiteOut hides what the real folder has at a name that the layer lacks.
func (e *entry) whiteOut() error {
	if e.realInfo() == nil {
		return nil
	}
	if err := e.stageFolder(); err != nil {
		return err
	}
	return Whiteout(e.layer, e.base)
}

// cover makes a folder that has just come to its place show only what the layer
// has in it: it gets a whiteout for each other real name, and keeps no more.
func (t *Tree) cover(name string) error {
	if t.real == "" {
		return nil
	}
	f, err := t.enter(name)
	if err != nil {
		return err
	}
	defer f.close()
	if f.layer == nil {
		return fs.ErrNotExist // the changes have just been discarded
	}
	real, err := f.listReal()
	staged, stagedErr := describeAll(f.layer)
	errs := []error{err, stagedErr}
	for _, info := range staged {
		if info.IsDir() {
			errs = append(errs, t.cover(path.Join(name, info.Name())))
		} else if real[info.Name()] == nil && f.isWhiteout(info) {
			errs = append(errs, f.layer.Remove(info.Name()))
		}
		delete(real, info.Name())
	}
	for name := range real {
		errs = append(errs, Whiteout(f.layer, name))
	}
	return errors.Join(errs...)
}

// copyAll brings the entry into the layer with all that is below it.
func (e *entry) copyAll() error {
	if err := e.copyUp(true); err != nil || !e.info.IsDir() || e.realInfo() == nil {
		return err
	}
	inside, err := e.tree.list(e.path)
	for _, info := range inside {
		if err == nil {
			err = e.tree.at(path.Join(e.path, info.Name()), (*entry).copyAll)
		}
	}
	return err
}

// copyUp brings the entry into the layer, if it is not there.
func (e *entry) copyUp(withContent bool) error {
	if err := e.exists(); err != nil || e.staged {
		return err
	}
	if err := e.stageFolder(); err != nil || e.base == "." {
		return err
	}
	var err error
	switch e.info.Mode().Type() {
	case fs.ModeDir:
		if err = e.layer.Mkdir(e.base, 0o700); err == nil {
			err = e.layer.Chmod(e.base, e.info.Mode().Perm()|0o700)
		}
	case fs.ModeSymlink:
		var target string
		if target, err = nolink.Readlink(e.real, e.base); err == nil {
			err = e.layer.Symlink(target, e.base)
		}
	default:
		err = e.copyFile(withContent)
	}
	if err == nil {
		own(e.layer, e.base, e.info)
		e.staged = true
	}
	return err
}

// copyFile works beside the layer, so that half a copy is never taken for a change.
func (e *entry) copyFile(withContent bool) error {
	from, info, err := e.open()
	if err != nil {
		return err
	}
	defer from.Close()
	work := e.tree.layer + ".work"
	if err := os.MkdirAll(work, 0o700); err != nil {
		return err
	}
	to, err := os.CreateTemp(work, "")
	if err != nil {
		return err
	}
	if withContent {
		_, err = io.Copy(to, from)
	}
	err = errors.Join(err, to.Chmod(info.Mode().Perm()), to.Close(), os.Chtimes(to.Name(), info.ModTime(), info.ModTime()))
	if err == nil {
		err = os.Rename(to.Name(), filepath.Join(e.tree.layer, filepath.FromSlash(e.path)))
	}
	if err != nil {
		_ = os.Remove(to.Name())
	}
	return err
}
