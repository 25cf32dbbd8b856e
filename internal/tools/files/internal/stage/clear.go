package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// Layers are emptied in place, because sandboxes may have them mounted. The
// caller then refreshes their views.

// Discard drops every change.
func (s *Stage) Discard() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Applied = s.holds > 0 // folders that are in use stay for now
	return s.clear(keeping(nil))
}

// sieve says what stays in the layers.
type sieve struct {
	keep func(path string, e Entry) bool
	// whole reports whether a folder that was deleted and made again stays as it
	// is. The deletes in it have no entries of their own.
	whole func(dir string) bool
	// keepFolders leaves the modes and bases of folders alone.
	keepFolders bool
}

// keeping returns the sieve that holds back these changes.
func keeping(changes []Change) sieve {
	paths, aboveDelete := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		paths[c.Path] = true
		for dir := filepath.Dir(c.Path); c.Verb == "delete" && !aboveDelete[dir]; dir = filepath.Dir(dir) {
			aboveDelete[dir] = true
		}
	}
	return sieve{
		keep:  func(path string, _ Entry) bool { return paths[path] || aboveDelete[path] },
		whole: func(dir string) bool { return aboveDelete[dir] },
	}
}

// settle drops from the layers all but what an apply left out. While a program
// runs it may have a staged file open, and would go on writing to one that was
// dropped. So then the files stay, with what was applied as their base.
func (s *Stage) settle(applied, leftOut []Change) error {
	stays := keeping(leftOut)
	var real cursor
	defer real.close()
	for _, c := range applied {
		top, rel := c.realPlace()
		e, err := s.look(&real, top, rel, false)
		if err != nil {
			return err
		}
		e.Sum = c.After.Sum
		s.state.Bases[c.Path], s.own[c.Path] = base{Entry: e}, e.Stamp
	}
	if s.holds > 0 {
		refused := stays.keep
		stays.keep = func(path string, e Entry) bool { return e.Type != Absent || refused(path, e) }
		s.state.Applied = true
	} else if len(leftOut) == 0 && len(applied) > many {
		s.setAside(applied)
	}
	return s.clear(stays)
}

// spent starts the names of folders that have left the layers, and only wait to be deleted.
const spent = "spent-"

// setAside takes new folders out of the layers whole, since deleting their files
// takes longer than all the rest of an apply. What it cannot move is cleared as usual.
func (s *Stage) setAside(applied []Change) {
	s.unwatch()
	aside, err := os.MkdirTemp(s.dir, spent)
	if err != nil {
		return
	}
	for i, c := range applied {
		if c.After.Type != Folder || s.inUse(c.Path) {
			continue
		}
		top, rel := c.stagedPlace()
		if dir, err := parent(top, rel); err == nil { // so no link leads there, and nothing is running
			_, _ = dir.Close(), os.Rename(filepath.Join(top, rel), filepath.Join(aside, strconv.Itoa(i)))
		}
	}
}

// Sweep deletes what applies have set aside. Call it after the views are refreshed:
// until then they hold those files, and the refresh would have to free each one.
func (s *Stage) Sweep() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), spent) {
			_ = removeAll(filepath.Join(s.dir, entry.Name())) // it is only litter
		}
	}
}

// dropApplied finishes settle's work, once nothing runs.
func (s *Stage) dropApplied() error {
	changes, err := s.survey()
	if err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.Path] = true
	}
	s.state.Applied = false
	return s.clear(sieve{
		keep:        func(path string, e Entry) bool { return changed[path] || e.Type == Absent },
		whole:       func(string) bool { return true },
		keepFolders: true,
	})
}

// clear removes from the layers what the sieve does not hold back.
func (s *Stage) clear(stays sieve) error {
	var errs []error
	s.unwatch() // it would only hear of all this
	for i, folder := range s.state.Folders {
		if upper, err := os.OpenRoot(s.layer(i)); err == nil {
			errs = append(errs, s.clearFolder(upper, folder, stays), upper.Close())
		}
	}
	_, err := s.survey() // forgets the bases of what has gone
	return errors.Join(append(errs, err, s.save())...)
}

func (s *Stage) clearFolder(upper *os.Root, dir string, stays sieve) error {
	if stays.whole(dir) && isOpaque(upper) {
		return nil
	}
	clearOpaque(upper)
	names, err := nolink.Names(upper)
	errs := []error{err}
	for _, name := range names {
		path := filepath.Join(dir, name)
		e, err := describe(upper, name)
		if errs = append(errs, err); e.Type != Folder {
			if !stays.keep(path, e) {
				errs = append(errs, ignoreMissing(upper.Remove(name)))
			}
			continue
		}
		_ = upper.Chmod(name, e.Mode|0o700)
		below, err := nolink.Dir(upper, name)
		if err != nil {
			errs = append(errs, ignoreMissing(err))
			continue
		}
		errs = append(errs, s.clearFolder(below, path, stays), below.Close())
		real, _ := s.inspectReal(path, false)
		if real.Type == Folder && !stays.keepFolders {
			_ = upper.Chmod(name, real.Mode|0o700)
			delete(s.state.Bases, path)
		}
		if !stays.keep(path, e) && (real.Type != Folder || !s.inUse(path)) {
			_ = upper.Remove(name) // fails if it keeps something
		}
	}
	return errors.Join(errs...)
}

// inUse reports whether a process may be in a folder, or a sandbox have it mounted.
func (s *Stage) inUse(dir string) bool {
	return s.holds > 0 || slices.ContainsFunc(s.state.Scope.Grants, func(g scope.Grant) bool { return scope.Within(g.Path, dir) })
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Tidy removes what a run that has ended no longer needs: everything, if it has
// no changes and no apply to undo.
func (s *Stage) Tidy() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.unwatch()
	changes, err := s.survey()
	errs := []error{err}
	for i := range s.state.Folders {
		errs = append(errs, removeAll(s.layer(i)+".work"))
		if err == nil && len(changes) == 0 {
			errs = append(errs, removeAll(s.layer(i)))
		}
	}
	if err == nil && len(changes) == 0 && len(s.journals()) == 0 {
		s.state.Folders = nil
		errs = append(errs, removeAll(s.dir))
	}
	return errors.Join(errs...)
}

// removeAll also removes folders that have lost their permissions.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
