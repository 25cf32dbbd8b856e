// Package stage keeps what a run has written, until the person applies it.
//
// Each writable folder has a layer: the upper folder of an overlay, which holds
// new and changed files whole, a whiteout for a deleted name, and an opaque mark
// on a folder that was deleted and made again. A [Stage] is a run's layers.
//
// When a path first shows up in a layer, the stage notes what the real folder
// held there: its base. A change is the layer against the base, and it is stale
// if the real folder no longer matches the base. What a program has read is not
// known, so its change is also stale if the person edited or deleted the file
// after the stage began. Applying goes through a journal that holds both versions
// of every file, so that one procedure serves to roll back after a failure or a
// crash, and to undo.
package stage

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// Stage is the staged changes of one run. It is safe for concurrent use.
type Stage struct {
	dir string
	// Progress, if set, is called after each step of an apply or undo.
	Progress func()

	mu    sync.Mutex // guards the rest
	state state
	holds int      // how many programs and tools may be writing
	sums  sync.Map // of files, by stamp
	// own is the real files as applies and undos left them, which are no edits of the person's.
	own    map[string]stamp
	census *scope.Census
	// surveyed is the last survey, or nil if the state has been changed since.
	surveyed []*Change
	watch    watched
	recent   *recent // nil until the state has been saved
}

// state is what is stored. It is a gob because file names need not be UTF-8.
type state struct {
	Scope   scope.Scope // kept here because a run's grants end with it
	Folders []string    // layer N is in the folder N
	Bases   map[string]base
	Since   int64 // when the stage began: the run has read nothing before this
	Applied bool  // some files in the layers were applied, and only wait to be dropped
	Masks   mask.Set
	Saves   int // how often it has been saved
}

// base is what the real folder held at a path when the run first changed it.
type base struct {
	Entry
	Raced bool // the run may have written it from a version older than this
	// Merged is the checksum of what a file tool wrote over an edit of the person's,
	// having read it. Any other content is a program's, which may not have.
	Merged string
	// Allowed is the verb that a grant, since revoked, allowed here.
	Allowed string
}

// Open returns the stage kept in dir, which need not exist yet. No change may
// touch the folders named by own.
func Open(dir string, own []string) (*Stage, error) {
	s := &Stage{dir: dir, own: map[string]stamp{}, census: &scope.Census{}}
	s.state.Bases = map[string]base{}
	if err := s.loadState(); errors.Is(err, fs.ErrNotExist) {
		s.state.Since = now()
	} else if err != nil {
		return nil, err
	}
	s.state.Scope.Own = own
	s.state.Masks.Key = cmp.Or(s.state.Masks.Key, rand.Text())
	return s, nil
}

// Consult tells the stage where the files that the run could read are noted.
func (s *Stage) Consult(census *scope.Census) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.census = census
}

// Allow adds to the grants that changes are judged by.
func (s *Stage) Allow(more scope.Scope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	have := &s.state.Scope
	changed := !slices.Equal(have.Prohibited, more.Prohibited) || !slices.Equal(have.Frozen, more.Frozen) || !slices.Equal(have.Narrow, more.Narrow)
	have.Prohibited, have.Frozen, have.Narrow = more.Prohibited, more.Frozen, more.Narrow
	for _, g := range more.Grants {
		if len(g.Writes) > 0 && !slices.ContainsFunc(have.Grants, g.Equal) {
			have.Grants, changed = append(have.Grants, g), true
		}
	}
	if !changed || len(s.state.Folders) == 0 {
		return nil
	}
	return s.save()
}

// Revoke takes a grant away. What has been staged under it can still be applied.
func (s *Stage) Revoke(g scope.Grant) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.state.Scope.Grants, g.Equal) {
		return nil
	}
	changes, err := s.survey()
	for _, c := range changes {
		if b := s.state.Bases[c.Path]; c.Refusal == nil && scope.Within(c.Path, g.Path) {
			b.Allowed = c.Verb
			s.state.Bases[c.Path] = b
		}
	}
	s.state.Scope.Grants = slices.DeleteFunc(s.state.Scope.Grants, g.Equal)
	return errors.Join(err, s.save())
}

// Layer returns the place for a real folder's layer, which its overlay makes.
func (s *Stage) Layer(folder string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.state.Folders, folder); i >= 0 {
		return s.layer(i), nil
	}
	s.state.Folders = append(s.state.Folders, folder)
	return s.layer(len(s.state.Folders) - 1), s.save()
}

func (s *Stage) layer(i int) string { return filepath.Join(s.dir, strconv.Itoa(i)) }

// Hold says that something is about to write the staged view, until release.
func (s *Stage) Hold() (release func() error, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds == 0 && s.state.Applied {
		if err := s.dropApplied(); err != nil {
			return nil, err
		}
	}
	s.holds++
	return sync.OnceValue(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, err := s.glance()
		s.holds--
		return err
	}), nil
}

// Busy reports whether a program may be using the staged views.
func (s *Stage) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holds > 0
}

// Holds reports whether the run has written path.
func (s *Stage) Holds(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, folder := range s.state.Folders {
		if scope.Within(path, folder) {
			if e, _ := s.inspect(s.layer(i), scope.Rel(path, folder), false); e.Type == File {
				return true
			}
		}
	}
	return false
}

// Edited reports whether the person has changed or deleted the real file at path since the
// stage began, or since an apply last wrote it.
func (s *Stage) Edited(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	real, _ := s.inspectReal(path, false) // what cannot be seen cannot be written
	return real.Type != Link && s.edited(path, real)
}

func (s *Stage) edited(path string, real Entry) bool {
	if real.Type == Folder {
		return false
	} else if own, ok := s.own[path]; ok {
		return real.Stamp != own
	}
	return real.Stamp.Changed > s.state.Since || s.census.Displaced(path)
}

// Rebase notes the base of a path to which the caller is about to write content:
// what the real folder has now, unless the path is staged already. The caller has
// a hold, and has read the file if it is [Stage.Edited].
func (s *Stage) Rebase(path string, content []byte) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes []*Change
	if s.holds > 1 || s.state.Bases[path].Merged != "" { // a program may have written it
		if changes, err = s.glance(); err != nil {
			return err
		}
	}
	b, staged := s.state.Bases[path]
	if staged && b.Merged == "" {
		return nil
	}
	if staged {
		b.Raced = b.Raced || slices.ContainsFunc(changes, func(c *Change) bool { return c.Path == path && c.Stale })
	} else {
		b.Entry, err = s.inspectReal(path, true)
	}
	if staged || s.edited(path, b.Entry) {
		if s.state.Masks.Restores(path) {
			content, _ = s.state.Masks.Restore(path, content)
		}
		b.Merged = fmt.Sprintf("%x", sha256.Sum256(content))
	}
	s.watch.rebased = append(s.watch.rebased, path)
	return errors.Join(err, s.note(map[string]base{path: b}, nil))
}

func now() int64 { return time.Now().UnixNano() }
