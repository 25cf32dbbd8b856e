// Package stage keeps what a run has written, until the person applies it.
//
// Each writable folder has a layer: the upper folder of an overlay, which holds
// new and changed files whole, a whiteout for a deleted name, and an opaque mark
// on a folder that was deleted and made again. A [Stage] is a run's layers.
//
// When a path first shows up in a layer, the stage notes what the real folder
// held there: its base. A change is the layer against the base, and it is stale
// if the real folder no longer matches the base. Applying goes through a journal
// that holds both versions of every file, so that one procedure serves to roll
// back after a failure or a crash, and to undo.
package stage

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/files/internal/scope"
)

// Stage is the staged changes of one run. It is safe for concurrent use.
type Stage struct {
	dir string
	// Progress, if set, is called after each step of an apply or undo.
	Progress func()

	mu    sync.Mutex // guards the rest
	state state
	holds map[*int64]bool // when each program that may be writing started
	sums  map[stamp]string
	// surveyed is the last survey, or nil if the state has been changed since.
	surveyed []Change
}

// state is what is stored. It is a gob because file names need not be UTF-8.
type state struct {
	Scope   scope.Scope // kept here because a run's grants end with it
	Folders []string    // layer N is in the folder N
	Bases   map[string]base
	Since   int64 // what is not yet noted was written after this
	Applied bool  // some files in the layers were applied, and only wait to be dropped
}

// base is what the real folder held at a path when the run first changed it.
type base struct {
	Entry
	Since int64 // the stage's, when this was noted
	Raced bool  // the person changed it while the program that wrote it ran
	// Allowed is the verb that a grant, since revoked, allowed here.
	Allowed string
}

// Open returns the stage kept in dir, which need not exist yet. No change may
// touch the folders named by own.
func Open(dir string, own []string) (*Stage, error) {
	s := &Stage{dir: dir, holds: map[*int64]bool{}, sums: map[stamp]string{}}
	if err := load(filepath.Join(dir, "state"), &s.state); errors.Is(err, fs.ErrNotExist) {
		s.state.Since = now()
	} else if err != nil {
		return nil, err
	}
	if s.state.Scope.Own = own; s.state.Bases == nil {
		s.state.Bases = map[string]base{}
	}
	return s, nil
}

// Allow adds to the grants that changes are judged by.
func (s *Stage) Allow(more scope.Scope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	have := &s.state.Scope
	changed := !slices.Equal(have.Prohibited, more.Prohibited) || !slices.Equal(have.Frozen, more.Frozen)
	have.Prohibited, have.Frozen = more.Prohibited, more.Frozen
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

// Hold says that something is about to read and write the staged view, until
// release. If the person meanwhile changes a file that it writes, that is stale.
func (s *Stage) Hold() (release func() error, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.holds) == 0 {
		if s.state.Since = now(); s.state.Applied {
			if err := s.dropApplied(); err != nil {
				return nil, err
			}
		}
	}
	start := new(now())
	s.holds[start] = true
	return sync.OnceValue(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, err := s.survey()
		delete(s.holds, start)
		s.state.Since = now()
		for other := range s.holds {
			s.state.Since = min(s.state.Since, *other)
		}
		return err
	}), nil
}

// Rebase notes the base of a path that the caller, who has a hold, is about to
// write: what the real folder has now, unless the path is staged already.
func (s *Stage) Rebase(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.holds) > 1 { // another may have staged it since the last survey
		if _, err := s.survey(); err != nil {
			return err
		}
	}
	if _, staged := s.state.Bases[path]; staged {
		return nil
	}
	e, err := s.inspectReal(path, true)
	s.state.Bases[path] = base{Entry: e, Since: now()}
	return errors.Join(err, s.save())
}

func now() int64 { return time.Now().UnixNano() }

func (s *Stage) save() error {
	s.surveyed = nil
	return store(filepath.Join(s.dir, "state"), &s.state)
}

func load(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// store replaces a file whole, and durably.
func store(path string, value any) error {
	var data bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&data).Encode(value), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data.Bytes())
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
