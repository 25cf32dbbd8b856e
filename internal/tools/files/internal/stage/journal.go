package stage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
)

// scratch is the name under which a file is written before it takes its own.
const scratch = ".belay-apply"

// journal is one apply. Its steps are in order of path, so a folder comes before
// what is in it: things are removed going backwards and made going forwards.
type journal struct {
	*Stage
	dir   string
	steps []step
}

func (j *journal) rename(from, to string) error {
	if err := os.Rename(filepath.Join(j.dir, from), filepath.Join(j.dir, to)); err != nil {
		return err
	}
	return syncDir(j.dir)
}

// inTheWay reports whether from must be removed before to can be made. A file or
// link takes another's place in one rename.
func inTheWay(from, to Entry) bool {
	return from.Type != Absent && from.Type != to.Type && (to.Type == Absent || from.Type == Folder || to.Type == Folder)
}

// rollBack puts back what was there before, from any point of an apply or of an
// earlier rollBack, and removes the journal. A path that holds neither version
// has been changed by the person since, and is left alone.
func (j *journal) rollBack() error {
	for _, st := range slices.Backward(j.steps) {
		if dir, err := nolink.Real(filepath.Dir(st.Path)); err == nil {
			if st.Scratch != "" {
				_ = dir.RemoveAll(st.Scratch)
			}
			_, _ = dir.Remove(scratch), dir.Close()
		}
		if !inTheWay(st.After, st.Before) {
			continue
		}
		real, err := j.inspectReal(st.Path, true)
		if err == nil && real.same(st.After) {
			err = j.remove(st.Path)
		}
		if err != nil && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
	}
	for i, st := range j.steps {
		real, err := j.inspectReal(st.Path, true)
		if err != nil {
			return err
		}
		ours := real.same(st.After) && real.Type != Folder || real.Type == Absent && (inTheWay(st.Before, st.After) || inTheWay(st.After, st.Before))
		if st.Before.Type != Absent && ours && !real.same(st.Before) {
			if err := j.put(st.Path, st.Before, j.copyOf(i, before), time.Unix(0, st.Before.Stamp.Modified)); err != nil && !missing(err) {
				return err
			}
		}
	}
	if err := errors.Join(j.flush(), j.restamp()); err != nil {
		return err
	}
	// The journal goes first: without it the copies are only litter.
	if err := ignoreMissing(os.Remove(filepath.Join(j.dir, unfinished))); err != nil {
		return err
	}
	return removeAll(j.dir)
}

// restamp makes the files that were put back the bases again, so that changes
// which are still staged are not stale on their account.
func (j *journal) restamp() error {
	for _, st := range j.steps {
		real, err := j.inspectReal(st.Path, true)
		if err != nil || !real.same(st.Before) {
			continue
		}
		j.own[st.Path] = real.Stamp
		if b, ok := j.state.Bases[st.Path]; ok && (b.Stamp == st.Before.Stamp || b.same(st.After)) {
			b.Entry = real
			j.state.Bases[st.Path] = b
		}
	}
	return j.save()
}

// blocked reports whether a step cannot be taken back: the folder that it made
// has gained something, or the one that held what it deleted has gone.
func (j *journal) blocked(st step) bool {
	known := func(path string) bool {
		_, found := slices.BinarySearchFunc(j.steps, path, func(s step, p string) int { return strings.Compare(s.Path, p) })
		return found
	}
	if above := filepath.Dir(st.Path); !known(above) {
		if real, _ := j.inspectReal(above, false); real.Type != Folder {
			return true
		}
	}
	if st.After.Type != Folder || st.Before.Type == Folder {
		return false
	}
	entries, _ := os.ReadDir(st.Path)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !known(filepath.Join(st.Path, e.Name())) })
}

func (j *journal) remove(path string) error {
	dir, err := nolink.Real(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	defer j.progress()
	return at(path, dir.Remove(filepath.Base(path)))
}

// put makes path hold e. A zero time leaves a file's as the present.
func (j *journal) put(path string, e Entry, content source, modified time.Time) error {
	dir, err := nolink.Real(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	defer j.progress()
	_ = dir.Remove(scratch)
	// What the person had is on the disk before it takes its name.
	if err = create(dir, scratch, filepath.Base(path), e, content, modified, true); err == nil {
		j.progress()
		err = dir.Rename(scratch, filepath.Base(path))
	}
	return at(path, err)
}

// create makes e under a name that is free. A file gets the attributes of the one
// that it replaces, if any is named.
func create(dir *os.Root, name, replaces string, e Entry, content source, modified time.Time, flush bool) (err error) {
	switch e.Type {
	case Folder:
		if err = dir.Mkdir(name, 0o700); err == nil {
			info, _ := dir.Lstat(name)
			err = dir.Chmod(name, e.Mode|0o700|inherited(info))
		}
	case Link:
		err = dir.Symlink(e.Target, name)
	default:
		if err = write(dir, name, replaces, e, content, flush); err == nil && !modified.IsZero() {
			err = dir.Chtimes(name, modified, modified)
		}
	}
	if err == nil && (e.UID != -1 || e.GID != -1) {
		_ = dir.Lchown(name, e.UID, e.GID) // an ordinary user can set only a group of their own
	}
	return err
}

// inherited returns the bit by which a shared folder passes its group on.
func inherited(info os.FileInfo) os.FileMode {
	if info == nil {
		return 0
	}
	return info.Mode() & os.ModeSetgid
}

func write(dir *os.Root, name, replaces string, e Entry, content source, flush bool) error {
	to, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if replaces != "" {
		if old, _, err := nolink.File(dir, replaces); err == nil {
			copyAttributes(to, old)
			_ = old.Close()
		}
	}
	if err = errors.Join(content(to), to.Chmod(e.Mode)); err == nil && flush {
		err = to.Sync()
	}
	return errors.Join(err, to.Close())
}

// at names the path in an error, in place of the scratch name.
func at(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("%s: %w", path, errno)
	}
	return err
}

// flush makes the renames and removals durable.
func (j *journal) flush() error {
	if j.inBulk() {
		for _, folder := range j.state.Folders { // none has another file system inside it
			if err := flushDisk(folder); err != nil && !missing(err) {
				return err
			}
		}
		return nil
	}
	done := map[string]bool{}
	for _, st := range j.steps {
		if dir := filepath.Dir(st.Path); !done[dir] {
			done[dir] = true
			if real, _ := j.inspectReal(dir, false); real.Type == Folder {
				if err := syncRealDir(dir); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// syncRealDir allows for file systems that cannot flush a folder.
func syncRealDir(dir string) error {
	if err := syncDir(dir); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
