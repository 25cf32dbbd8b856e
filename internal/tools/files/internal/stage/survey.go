package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/tool"
)

// maxDepth is how deep folders may nest in a layer.
const maxDepth = 200

// Change is one path that differs from its base.
type Change struct {
	Path, Folder  string
	Verb          string // create, modify or delete
	Before, After Entry
	Stale         bool  // the person has changed it too
	Refusal       error // why it will not be applied, if it will not

	layer           string
	masked, content []byte // what the layer holds and what that stands for, if they differ
}

// IsFolder reports whether the change only makes or removes a folder.
func (c Change) IsFolder() bool {
	return c.Before.Type == Folder && c.After.Type == Absent || c.Before.Type == Absent && c.After.Type == Folder
}

// Same reports whether two looks at a path found it the same.
func (c Change) Same(other Change) bool {
	return c.Verb == other.Verb && (c.After.Type == Folder || c.After.Stamp == other.After.Stamp)
}

// Write returns the change as a grant judges it.
func (c Change) Write() scope.Write {
	return scope.Write{Path: c.Path, Verb: c.Verb, Folder: c.IsFolder(), Bytes: c.After.Size()}
}

// survey walks the layers, and notes a base for each path that is new in them.
func (s *Stage) survey() ([]Change, error) {
	s.surveyed = nil
	s.rewatch()
	w := walk{Stage: s, bases: make(map[string]base, len(s.state.Bases)), changes: make([]Change, 0, len(s.state.Bases))}
	for i, folder := range s.state.Folders {
		w.folder, w.layer = folder, s.layer(i)
		if err := w.top(); err != nil {
			return nil, err
		}
	}
	dirty := w.noted || len(w.bases) != len(s.state.Bases)
	if s.state.Bases = w.bases; dirty {
		if err := s.save(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(w.changes, byPath)
	s.judge(w.changes)
	s.surveyed = merge(nil, slices.Clone(w.changes))
	return w.changes, nil
}

// judge refuses what the grants do not allow, and then what depends on that.
func (s *Stage) judge(changes []Change) {
	writes, index := make([]scope.Write, len(changes)), map[string]*Change{}
	for i, c := range changes {
		writes[i], index[c.Path] = c.Write(), &changes[i]
	}
	for i, err := range s.state.Scope.Judge(writes) {
		if c := &changes[i]; c.Refusal == nil && (s.state.Bases[c.Path].Allowed != c.Verb || tool.Reason(err) == "prohibited") {
			c.Refusal = err
		}
	}
	for _, c := range slices.Backward(changes) { // a folder that keeps something stays
		if above := index[filepath.Dir(c.Path)]; c.Refusal != nil && above != nil && above.Before.Type == Folder {
			above.Refusal = c.Refusal
		}
	}
	for i, c := range changes { // nothing goes into a folder that is not made
		if above := index[filepath.Dir(c.Path)]; above != nil && above.Refusal != nil && above.After.Type == Folder && c.Refusal == nil {
			changes[i].Refusal = above.Refusal
		}
	}
}

type walk struct {
	*Stage
	folder, layer string
	bases         map[string]base
	noted         bool
	changes       []Change
}

func (w *walk) top() error {
	upper, err := os.OpenRoot(w.layer)
	if errors.Is(err, fs.ErrNotExist) {
		w.watch.whole = false // its overlay may make it yet
		return nil
	} else if err != nil {
		return err
	}
	defer upper.Close()
	lower, err := nolink.Real(w.folder)
	if err == nil {
		defer lower.Close()
	} else if !missing(err) {
		return err
	}
	_, err = w.children(upper, lower, w.folder, false)
	return err
}

// children compares two folders, either of which may be nil. Where the lower one
// is covered, what the upper one lacks is deleted. It reports whether something
// that the run could not see stays in the lower one.
func (w *walk) children(upper, lower *os.Root, dir string, covered bool) (keeps bool, err error) {
	if strings.Count(dir[len(w.folder):], string(filepath.Separator)) > maxDepth {
		return false, tool.Fail("too_deep", "Folders nest more than %d deep in the changes to %s. Remove them, or discard the changes.", maxDepth, w.folder)
	}
	if upper != nil {
		w.watchFolder(dir, covered)
	}
	staged := map[string]bool{}
	for _, root := range []*os.Root{lower, upper} {
		if root == nil || root == lower && !covered {
			continue
		}
		names, err := nolink.Names(root)
		if err != nil && !missing(err) {
			return false, err
		}
		for _, name := range names {
			staged[name] = root == upper
		}
	}
	for name, isStaged := range staged {
		path := filepath.Join(dir, name)
		if !isStaged && w.state.Scope.Blocked(path, true) != nil {
			keeps = true
			continue
		}
		kept, err := w.child(upper, lower, path, covered)
		if err != nil {
			return false, err
		}
		keeps = keeps || kept
	}
	return keeps, nil
}

func (w *walk) child(upper, lower *os.Root, path string, covered bool) (keeps bool, err error) {
	name := filepath.Base(path)
	after, err := describe(upper, name)
	if err != nil {
		return false, err
	}
	real, err := describe(lower, name)
	if err != nil || real.Type == Other || after.Type == Other {
		return real.Type != Absent, err
	}
	if after.Type == File && after.Mode&0o400 == 0 { // or it could be neither shown nor applied
		after.Mode |= 0o400
		_ = upper.Chmod(name, after.Mode)
	}
	var below [2]*os.Root
	for i, side := range []struct {
		Entry
		root *os.Root
	}{{after, upper}, {real, lower}} {
		if side.Type != Folder {
			continue
		}
		if i == 0 && side.Mode&0o500 != 0o500 {
			_ = upper.Chmod(name, side.Mode|0o500)
		}
		if below[i], err = nolink.Dir(side.root, name); missing(err) || i == 1 && errors.Is(err, fs.ErrPermission) {
			return true, nil // changing under our feet, or hidden because it cannot be listed
		} else if err != nil {
			return false, err
		}
		defer below[i].Close()
	}
	covered = covered || after.Type != Folder || isOpaque(below[0])
	if _, known := w.state.Bases[path]; !known && !covered && real.Type == Folder {
		return w.children(below[0], below[1], path, false) // only on the way to changes
	}

	b := w.base(lower, path, real, after)
	if below[0] != nil || below[1] != nil {
		if keeps, err = w.children(below[0], below[1], path, covered); err != nil {
			return false, err
		}
	}
	w.compare(upper, path, b, after, keeps)
	return keeps, nil
}

// base returns a path's base, noting it if it is new. The checksum of a deleted
// file can wait until someone asks.
func (w *walk) base(lower *os.Root, path string, real, after Entry) base {
	b, known := w.state.Bases[path]
	if !known {
		if after.Type == File && w.state.Scope.Blocked(path, true) == nil {
			_ = w.sum(lower, filepath.Base(path), &real) // without it, any difference is a change
		}
		b, w.noted = base{Entry: real, Raced: w.edited(path, real)}, true
	}
	w.bases[path] = b
	return b
}

func (w *walk) compare(upper *os.Root, path string, b base, after Entry, keeps bool) {
	c := Change{Path: path, Folder: w.folder, Verb: verb(b.Entry, after), Before: b.Entry, After: after, layer: w.layer}
	if w.unmask(&c); c.content == nil && b.Type == File && after.Type == File && (b.Size() == after.Size() || b.Merged != "") {
		_ = w.sum(upper, filepath.Base(path), &c.After)
	}
	if b.same(c.After) || keeps && after.Type == Absent {
		return
	}
	if keeps && c.Verb == "modify" && after.Type != Folder {
		c.Refusal = tool.Deny("secret_path", "%s holds files that the run could not see.", path)
	}
	c.Stale = b.Raced || b.Merged != "" && b.Merged != c.After.Sum
	w.changes = append(w.changes, c)
}

func verb(before, after Entry) string {
	switch {
	case before.Type == Absent:
		return "create"
	case after.Type == Absent:
		return "delete"
	}
	return "modify"
}
