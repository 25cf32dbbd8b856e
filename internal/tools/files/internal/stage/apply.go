package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/tool"
)

// Consent is what the person agreed to.
type Consent struct {
	Digest    string // if set, the review that they saw
	Confirm   string
	Overwrite bool // stale changes go ahead too
	// Record is called before the first write. If it fails, nothing is written.
	Record func(Review) error
}

// An apply keeps a folder with its journal and both versions of each file. The
// journal's name says how far it has got.
const (
	unfinished = "journal.open" // the folder may be a mixture; it must be rolled back
	finished   = "journal"
)

type step struct {
	Path          string
	Before, After Entry
	Copies        map[side]span
	Scratch       string // the name under which it is built, unless its folder is new too
}

// agreed returns the review if the person's consent covers it.
func (s *Stage) agreed(consent Consent) (Review, error) {
	r, err := s.review()
	if err != nil {
		return r, err
	}
	var stale []string
	for _, c := range r.Applicable() {
		if c.Stale && !consent.Overwrite {
			stale = append(stale, c.Path)
		}
	}
	switch {
	case r.Risk == 0:
		return r, tool.Fail("no_changes", "The run has no staged changes that can be applied.")
	case len(stale) > 0:
		return r, tool.Fail("stale", "Nothing was applied: %s changed since the run saw it. Discard the changes, or apply with --overwrite to replace your version.", few(stale))
	case consent.Digest != "" && consent.Digest != r.Digest:
		return r, tool.Fail("stale", "Nothing was applied: the changes are no longer those that you were shown. Look at them again.")
	}
	return r, nil
}

// Names lists the first few paths of the changes, and counts the rest.
func Names(changes []Change) string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return few(paths)
}

func few(paths []string) string {
	if len(paths) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:3], ", "), len(paths)-3)
	}
	return strings.Join(paths, ", ")
}

// Apply writes the changes to the real folders, all or none. Only those that are
// left out stay staged.
func (s *Stage) Apply(consent Consent) (Review, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.recover(); err != nil {
		return Review{}, err
	}
	r, err := s.agreed(consent)
	if err != nil {
		return r, err
	}
	if r.Confirm != "" && consent.Confirm != r.Confirm {
		return r, tool.Deny("confirmation_needed", "Nothing was applied: this is a wipe (R5). %s To go ahead, confirm with %q.", r.Warnings[0], r.Confirm)
	}
	changes, number := r.Applicable(), 0
	if earlier := s.journals(); len(earlier) > 0 {
		number, _ = strconv.Atoi(strings.TrimPrefix(filepath.Base(earlier[len(earlier)-1]), "apply-"))
	}
	j := journal{Stage: s, dir: filepath.Join(s.dir, fmt.Sprintf("apply-%06d", number+1))}
	if err = j.prepare(changes); err == nil {
		err = record(consent, r)
	}
	if err != nil {
		return r, errors.Join(notApplied(err), removeAll(j.dir))
	}
	err = store(filepath.Join(j.dir, unfinished), j.steps)
	if s.progress(); err == nil {
		err = j.forward()
	}
	if err == nil {
		err = j.rename(unfinished, finished)
	}
	if err != nil {
		if failed := j.rollBack(); failed != nil {
			return r, tool.Fail("apply_failed", "The apply failed (%v) and could not be rolled back (%v). Fix the cause: Belay rolls it back at its next start.", err, failed)
		}
		return r, notApplied(err)
	}
	s.progress()
	return r, s.settle(changes, r.LeftOut())
}

func record(consent Consent, r Review) error {
	if consent.Record == nil {
		return nil
	}
	return consent.Record(r)
}

func notApplied(err error) error {
	if tool.Reason(err) != "" {
		return err
	}
	return tool.Fail("apply_failed", "Nothing was applied: %v. The changes are still staged.", err)
}

func (s *Stage) progress() {
	if s.Progress != nil {
		s.Progress()
	}
}

// journals returns the folders of applies, oldest first.
func (s *Stage) journals() (dirs []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "apply-") {
			dirs = append(dirs, filepath.Join(s.dir, entry.Name()))
		}
	}
	return dirs
}

// CanUndo reports whether there is an apply that has not been undone.
func (s *Stage) CanUndo() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.journals()) > 0
}

// Undo takes back the last apply, if its files are as it left them, and returns
// their paths. The changes are then staged again. record is called before the first write.
func (s *Stage) Undo(record func(paths []string) error) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.recover(); err != nil {
		return nil, err
	}
	dirs := s.journals()
	if len(dirs) == 0 {
		return nil, tool.Fail("nothing_to_undo", "This run has no apply to undo. For an apply to a branch, delete the branch.")
	}
	j := journal{Stage: s, dir: dirs[len(dirs)-1]}
	if err := load(filepath.Join(j.dir, finished), &j.steps); err != nil {
		return nil, err
	}
	var paths, moved []string
	for _, st := range j.steps {
		real, err := s.inspectReal(st.Path, true)
		if err != nil {
			return nil, err
		}
		if b, ok := s.state.Bases[st.Path]; ok && b.Stamp == real.Stamp {
			b.Sum = real.Sum // that of a deleted file is not known yet
			s.state.Bases[st.Path] = b
		}
		if paths = append(paths, st.Path); !real.same(st.After) || j.blocked(st) {
			moved = append(moved, st.Path)
		}
	}
	if len(moved) > 0 {
		return nil, tool.Fail("stale", "Nothing was undone: %s changed since the apply.", few(moved))
	}
	if err := record(paths); err != nil {
		return nil, err
	}
	if err := j.restage(); err != nil {
		return nil, tool.Fail("undo_failed", "Nothing was undone: the changes could not be staged again (%v).", err)
	}
	if err := j.rename(finished, unfinished); err != nil {
		return nil, err
	}
	s.progress()
	return paths, j.rollBack()
}

// Recover rolls back an apply, or finishes an undo, that a crash cut short. It
// reports whether there was one.
func (s *Stage) Recover() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recover()
}

func (s *Stage) recover() (found bool, err error) {
	for _, dir := range slices.Backward(s.journals()) {
		if _, err := os.Stat(filepath.Join(dir, finished)); err == nil {
			continue
		}
		j := journal{Stage: s, dir: dir}
		if err := load(filepath.Join(dir, unfinished), &j.steps); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
		if err := j.rollBack(); err != nil {
			return found, err
		}
		found = found || len(j.steps) > 0
	}
	return found, nil
}

// Unfinished reports cheaply whether the stage in dir may need [Stage.Recover].
func Unfinished(dir string) bool {
	return slices.ContainsFunc((&Stage{dir: dir}).journals(), func(apply string) bool {
		_, err := os.Stat(filepath.Join(apply, finished))
		return err != nil
	})
}

// Expire removes the applies in dir that were made before a time, which can then
// no longer be undone. It reports whether there were any.
func Expire(dir string, before time.Time) (found bool) {
	s := &Stage{dir: dir}
	s.Sweep()
	for _, apply := range s.journals() {
		if info, err := os.Stat(filepath.Join(apply, finished)); err == nil && info.ModTime().Before(before) {
			found = os.Remove(filepath.Join(apply, finished)) == nil && removeAll(apply) == nil || found
		}
	}
	return found
}
