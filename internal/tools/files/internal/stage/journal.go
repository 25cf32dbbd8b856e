package stage

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/tool"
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

func (j *journal) blob(i int, side string) string {
	return filepath.Join(j.dir, fmt.Sprintf("%d.%s", i, side))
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

// forward makes the changes. It looks at each path once more just before writing it.
func (j *journal) forward() error {
	unchanged := func(path string, want Entry) error {
		real, err := j.inspectReal(path, false)
		if err == nil && (real.Type != want.Type || real.Type != Folder && real.Stamp != want.Stamp) {
			if real, err = j.inspectReal(path, true); err == nil && !real.same(want) {
				return tool.Fail("stale", "Nothing was applied: %s changed while the apply ran.", path)
			}
		}
		return err
	}
	for _, st := range slices.Backward(j.steps) {
		if inTheWay(st.Before, st.After) {
			if err := unchanged(st.Path, st.Before); err != nil {
				return err
			}
			if err := j.remove(st.Path); err != nil {
				return err
			}
		}
	}
	for i, st := range j.steps {
		if inTheWay(st.Before, st.After) {
			st.Before = Entry{}
		}
		if st.After.Type == Absent || st.Before.same(st.After) {
			continue
		}
		if err := unchanged(st.Path, st.Before); err != nil {
			return err
		}
		if st.Before.Type != Absent {
			st.After.UID, st.After.GID = st.Before.UID, st.Before.GID
		} else if os.Geteuid() != 0 {
			st.After.UID, st.After.GID = -1, -1 // as its folder gives them
		}
		if err := j.put(st.Path, st.After, j.blob(i, "after"), time.Time{}); err != nil {
			return err
		}
	}
	return j.flush()
}

// rollBack puts back what was there before, from any point of an apply or of an
// earlier rollBack, and removes the journal. A path that holds neither version
// has been changed by the person since, and is left alone.
func (j *journal) rollBack() error {
	for _, st := range slices.Backward(j.steps) {
		if dir, err := nolink.Real(filepath.Dir(st.Path)); err == nil {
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
			if err := j.put(st.Path, st.Before, j.blob(i, "before"), time.Unix(0, st.Before.Stamp.Modified)); err != nil && !missing(err) {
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
func (j *journal) put(path string, e Entry, blob string, modified time.Time) error {
	dir, err := nolink.Real(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return at(path, place(dir, filepath.Base(path), e, blob, modified, j.progress))
}

func place(dir *os.Root, name string, e Entry, blob string, modified time.Time, progress func()) (err error) {
	_ = dir.Remove(scratch)
	switch e.Type {
	case Folder:
		if err = dir.Mkdir(scratch, 0o700); err == nil {
			info, _ := dir.Lstat(scratch)
			err = dir.Chmod(scratch, e.Mode|0o700|inherited(info))
		}
	case Link:
		err = dir.Symlink(e.Target, scratch)
	default:
		if err = write(dir, name, e, blob); err == nil {
			err = dir.Chtimes(scratch, modified, modified)
		}
	}
	if err == nil {
		_ = dir.Lchown(scratch, e.UID, e.GID) // an ordinary user can set only a group of their own
		progress()
		err = dir.Rename(scratch, name)
	}
	progress()
	return err
}

// inherited returns the bit by which a shared folder passes its group on.
func inherited(info os.FileInfo) os.FileMode {
	if info == nil {
		return 0
	}
	return info.Mode() & os.ModeSetgid
}

func write(dir *os.Root, replaces string, e Entry, blob string) error {
	from, err := os.Open(blob)
	if err != nil {
		return fmt.Errorf("its copy is lost: %v", err) //nolint:errorlint // must not pass for a missing folder
	}
	defer from.Close()
	to, err := dir.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if old, _, err := nolink.File(dir, replaces); err == nil {
		copyAttributes(to, old)
		_ = old.Close()
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(e.Mode), to.Sync(), to.Close())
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
	done := map[string]bool{}
	for _, st := range j.steps {
		if dir := filepath.Dir(st.Path); !done[dir] {
			done[dir] = true
			if real, _ := j.inspectReal(dir, false); real.Type == Folder {
				if err := syncDir(dir); err != nil && !errors.Is(err, syscall.EINVAL) {
					return err
				}
			}
		}
	}
	return nil
}
