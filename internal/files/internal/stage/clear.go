package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay-host/belay/internal/files/internal/nolink"
	"github.com/belay-host/belay/internal/files/internal/scope"
)

// Layers are emptied in place, because sandboxes may have them mounted. The
// caller then refreshes their views.

// Discard drops every change.
func (s *Stage) Discard() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Applied = len(s.holds) > 0 // folders that are in use stay for now
	return s.clear(func(string, Entry) bool { return false }, false)
}

// settle empties the layers after an apply. While a program runs it may have a
// staged file open, and would go on writing to one that was dropped. So then the
// files stay, with what was applied as their base.
func (s *Stage) settle(applied []Change) error {
	if len(s.holds) == 0 {
		return s.clear(func(string, Entry) bool { return false }, false)
	}
	for _, c := range applied {
		e, err := s.inspectReal(c.Path, false)
		if err != nil {
			return err
		}
		e.Sum = c.After.Sum
		s.state.Bases[c.Path] = base{Entry: e, Since: now()}
	}
	s.state.Applied = true
	return s.clear(func(_ string, e Entry) bool { return e.Type != Absent }, false)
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
	return s.clear(func(path string, e Entry) bool { return changed[path] || e.Type == Absent }, true)
}

// clear removes from the layers what keep does not ask for. With keepDeletes,
// folders that were deleted and made again stay as they are.
func (s *Stage) clear(keep func(path string, e Entry) bool, keepDeletes bool) error {
	var errs []error
	for i, folder := range s.state.Folders {
		if upper, err := os.OpenRoot(s.layer(i)); err == nil {
			errs = append(errs, s.clearFolder(upper, folder, keep, keepDeletes), upper.Close())
		}
	}
	_, err := s.survey() // forgets the bases of what has gone
	return errors.Join(append(errs, err, s.save())...)
}

func (s *Stage) clearFolder(upper *os.Root, dir string, keep func(string, Entry) bool, keepDeletes bool) error {
	if keepDeletes && isOpaque(upper) {
		return nil
	}
	clearOpaque(upper)
	names, err := nolink.Names(upper)
	errs := []error{err}
	for _, name := range names {
		path := filepath.Join(dir, name)
		e, err := describe(upper, name)
		if errs = append(errs, err); e.Type != Folder {
			if !keep(path, e) {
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
		errs = append(errs, s.clearFolder(below, path, keep, keepDeletes), below.Close())
		real, _ := s.inspectReal(path, false)
		if real.Type == Folder && !keepDeletes {
			_ = upper.Chmod(name, real.Mode|0o700)
			delete(s.state.Bases, path)
		}
		if !keep(path, e) && (real.Type != Folder || !s.inUse(path)) {
			_ = upper.Remove(name) // fails if it keeps something
		}
	}
	return errors.Join(errs...)
}

// inUse reports whether a process may be in a folder, or a sandbox have it mounted.
func (s *Stage) inUse(dir string) bool {
	return len(s.holds) > 0 || slices.ContainsFunc(s.state.Scope.Grants, func(g scope.Grant) bool { return scope.Within(g.Path, dir) })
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
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
