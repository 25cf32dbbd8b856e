package stage

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
)

// recent is the bases that have come and gone since the state was saved. It has
// a file of its own, so that one more staged file does not rewrite them all.
type recent struct {
	Saves int // of the state that it amends
	Bases map[string]base
	Gone  map[string]bool
}

const maxRecent = 500

func (s *Stage) save() error {
	s.surveyed = nil
	return s.storeState()
}

func (s *Stage) storeState() error {
	s.state.Saves++
	err := store(filepath.Join(s.dir, "state"), &s.state)
	if s.recent = nil; err == nil {
		s.recent = &recent{Saves: s.state.Saves, Bases: map[string]base{}, Gone: map[string]bool{}}
	}
	return err
}

// note changes some bases, durably.
func (s *Stage) note(bases map[string]base, gone []string) error {
	if len(bases)+len(gone) == 0 {
		return nil
	}
	maps.Copy(s.state.Bases, bases)
	for _, path := range gone {
		delete(s.state.Bases, path)
	}
	r := s.recent
	if r == nil || len(r.Bases)+len(r.Gone)+len(bases)+len(gone) > maxRecent {
		return s.storeState()
	}
	for path, b := range bases {
		r.Bases[path] = b
	}
	for _, path := range gone {
		delete(r.Bases, path)
		r.Gone[path] = true
	}
	return store(filepath.Join(s.dir, "recent"), r)
}

func (s *Stage) loadState() error {
	if err := load(filepath.Join(s.dir, "state"), &s.state); err != nil {
		return err
	}
	var r recent
	if err := ignoreMissing(load(filepath.Join(s.dir, "recent"), &r)); err != nil || r.Saves != s.state.Saves {
		return err
	}
	maps.DeleteFunc(s.state.Bases, func(path string, _ base) bool { return r.Gone[path] })
	maps.Copy(s.state.Bases, r.Bases)
	return nil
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
	if runtime.GOOS == "windows" {
		return nil // which cannot flush a folder, and journals its names
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
