package stage

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// After a command, only the paths that the kernel says have changed are walked
// again, so that a command costs what it wrote and not what is staged. Whatever the
// person is shown or applies comes from a whole survey.

// watched is what a survey leaves for the glances after it.
type watched struct {
	*watcher
	covered map[string]bool // by folder of a layer, whether it hides the real one
	whole   bool            // every folder of the layers is watched
	rebased []string        // paths that were about to be written
}

// Glance returns the changes in order of path, without the checksums and the
// look at the real folder that [Stage.Review] adds. They are shared, and must not
// be changed. A path that nothing has touched mostly has the same one as before.
func (s *Stage) Glance() ([]*Change, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.glance()
}

func (s *Stage) glance() (_ []*Change, err error) {
	done := s.surveyed != nil && s.holds == 0 // nothing can have written since
	if !done && s.surveyed != nil && s.watch.whole {
		done, err = s.catchUp()
	}
	if !done {
		_, err = s.survey()
	}
	return s.surveyed, err
}

// rewatch is called before a survey, which then watches each folder before it lists it.
func (s *Stage) rewatch() {
	if s.watch.watcher == nil && s.holds > 0 {
		s.watch.watcher = newWatcher()
	}
	s.watch = watched{watcher: s.watch.watcher, covered: map[string]bool{}, whole: s.watch.watcher != nil}
	if s.watch.whole {
		s.watch.drain()
	}
}

func (s *Stage) unwatch() {
	if s.watch.watcher != nil {
		s.watch.close()
	}
	s.watch = watched{}
}

func (w *walk) watchFolder(dir string, covered bool) {
	if w.watch.whole {
		w.watch.covered[dir] = covered
		if !w.watch.add(filepath.Join(w.layer, scope.Rel(dir, w.folder)), dir) {
			w.unwatch() // if they have run out, the person's other programs need them more
		}
	}
}

// catchUp brings the last survey up to date. It reports false, and has changed no
// base, if that takes a new survey: where a verdict may depend on other changes.
func (s *Stage) catchUp() (bool, error) {
	touched, all := s.watch.drain()
	within := func(path string) bool {
		for ; path != "/" && path != "."; path = filepath.Dir(path) {
			if touched[path] {
				return true
			}
		}
		return false
	}
	if !all || slices.ContainsFunc(s.watch.rebased, func(path string) bool { return !within(path) }) {
		return false, nil
	}
	if s.watch.rebased = nil; len(touched) == 0 {
		return true, nil
	}
	if s.state.Scope.Counts() {
		return false, nil
	}
	w := walk{Stage: s, bases: map[string]base{}}
	kept := slices.Clone(s.surveyed)
	var tops, folders []string
	for path := range touched {
		if within(filepath.Dir(path)) {
			continue
		}
		from, to := findChange(s.surveyed, path+"/"), findChange(s.surveyed, path+"0") // 0 follows the slash
		clear(kept[from:to])
		if i := findChange(s.surveyed, path); i < len(kept) && s.surveyed[i].Path == path {
			kept[i] = nil
		}
		tops = append(tops, path)
		if _, was := s.watch.covered[path]; was || from < to || s.state.Bases[path].Type == Folder {
			folders = append(folders, path+"/")
		}
		if !w.again(path) {
			return false, nil
		}
	}
	slices.SortFunc(w.changes, byPath)
	s.judge(w.changes)
	for i, c := range s.surveyed {
		if c.Refusal != nil && (kept[i] == nil || slices.ContainsFunc(tops, func(path string) bool { return scope.Within(path, c.Path) })) {
			return false, nil
		}
	}
	if len(folders) > 100 || slices.ContainsFunc(w.changes, func(c Change) bool { return c.Refusal != nil }) {
		return false, nil
	}
	s.surveyed = merge(slices.DeleteFunc(kept, func(c *Change) bool { return c == nil }), w.changes)
	return true, s.note(w.news(tops, folders))
}

// again walks one path of a layer.
func (w *walk) again(path string) bool {
	layers := 0
	for i, folder := range w.state.Folders {
		if scope.Within(path, folder) || scope.Within(folder, path) {
			w.folder, w.layer, layers = folder, w.Stage.layer(i), layers+1
		}
	}
	covered, known := w.watch.covered[filepath.Dir(path)]
	if layers != 1 || !known {
		return false
	}
	upper, err := parent(w.layer, scope.Rel(path, w.folder))
	if err != nil {
		return false
	}
	defer upper.Close()
	lower, err := nolink.Real(filepath.Dir(path))
	if err == nil {
		defer lower.Close()
	} else if !missing(err) {
		return false
	}
	if _, err := upper.Lstat(filepath.Base(path)); os.IsNotExist(err) {
		if real, _ := describe(lower, filepath.Base(path)); !covered || real.Type == Absent || w.state.Scope.Blocked(path, true) != nil {
			return true
		}
	}
	_, err = w.child(upper, lower, path, covered)
	return err == nil && w.watch.whole
}

// news returns the bases that the walk has added at these paths and below these
// folders, and the paths there that no longer have one.
func (w *walk) news(paths, folders []string) (added map[string]base, gone []string) {
	if len(folders) > 0 {
		for path := range w.state.Bases {
			if slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path, folder) }) {
				paths = append(paths, path)
			}
		}
	}
	gone = slices.DeleteFunc(paths, func(path string) bool {
		_, was := w.state.Bases[path]
		_, is := w.bases[path]
		return is || !was
	})
	maps.DeleteFunc(w.bases, func(path string, _ base) bool {
		_, was := w.state.Bases[path]
		return was
	})
	return w.bases, gone
}

func byPath(a, b Change) int { return strings.Compare(a.Path, b.Path) }

// findChange returns the place of the first change that does not come before path.
func findChange(changes []*Change, path string) int {
	i, _ := slices.BinarySearchFunc(changes, path, func(c *Change, path string) int { return strings.Compare(c.Path, path) })
	return i
}

// merge joins two lists that are in order of path. The result is never nil.
func merge(old []*Change, fresh []Change) []*Change {
	all := make([]*Change, 0, len(old)+len(fresh))
	for i := range fresh {
		n := findChange(old, fresh[i].Path)
		all, old = append(append(all, old[:n]...), &fresh[i]), old[n:]
	}
	return append(all, old...)
}
