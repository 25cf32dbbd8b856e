package stage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/tool"
)

// An apply first builds all that is new under scratch names, a new folder with
// everything in it, and flushes that. Each then takes its place in one rename.

// nameScratches names what is built beside its place, and not inside a new folder.
func (j *journal) nameScratches() {
	made, token := map[string]bool{}, rand.Text()[:8]
	for i, st := range j.steps {
		if st.After.Type == Absent {
			continue
		}
		if st.After.Type == Folder {
			made[st.Path] = true
		}
		if !made[filepath.Dir(st.Path)] {
			j.steps[i].Scratch = fmt.Sprintf("%s-%s-%d", scratch, token, i)
		}
	}
}

// many is how many changes are worth handling together.
const many = 100

// inBulk reports whether one flush of the whole disk is quicker than one for each file.
func (j *journal) inBulk() bool { return flushesDisks && len(j.steps) > many }

// forward makes the changes. It looks at each path once more just before writing it.
func (j *journal) forward() error {
	if err := j.build(); err != nil {
		return err
	}
	j.progress()
	var real cursor
	defer real.close()
	swap := func(path string, want Entry, do func(dir *os.Root, name string) error) error {
		dir, name, err := real.at(hostpath.Split(path))
		if err != nil {
			return at(path, err)
		}
		if err := j.unchanged(dir, path, want); err != nil {
			return err
		}
		defer j.progress()
		return at(path, do(dir, name))
	}
	for _, st := range slices.Backward(j.steps) {
		if inTheWay(st.Before, st.After) {
			if err := swap(st.Path, st.Before, (*os.Root).Remove); err != nil {
				return err
			}
		}
	}
	for _, st := range j.steps {
		if inTheWay(st.Before, st.After) {
			st.Before = Entry{}
		}
		if st.Scratch != "" {
			if err := swap(st.Path, st.Before, func(dir *os.Root, name string) error { return dir.Rename(st.Scratch, name) }); err != nil {
				return err
			}
		}
	}
	return j.flush()
}

func (j *journal) unchanged(dir *os.Root, path string, want Entry) error {
	real, err := describe(dir, filepath.Base(path))
	if err == nil && (real.Type != want.Type || real.Type != Folder && real.Stamp != want.Stamp) {
		if err = j.sum(dir, filepath.Base(path), &real); err == nil && !real.same(want) {
			return tool.Fail("stale", "Nothing was applied: %s changed while the apply ran.", path)
		}
	}
	return err
}

func (j *journal) build() error {
	copies, err := os.Open(filepath.Join(j.dir, copiesFile))
	if err != nil {
		return err
	}
	defer copies.Close()
	built := map[string]string{} // where each path is for now
	var folders, files []step
	for _, st := range j.steps {
		switch dir := filepath.Dir(st.Path); {
		case st.After.Type == Absent:
			continue
		case st.Scratch != "":
			built[st.Path] = filepath.Join(dir, st.Scratch)
		default:
			built[st.Path] = filepath.Join(built[dir], filepath.Base(st.Path))
		}
		if st.After.Type == Folder {
			folders = append(folders, st)
		} else {
			files = append(files, st)
		}
	}
	buildAll := func(steps []step) error {
		var real cursor
		defer real.close()
		for _, st := range steps {
			dir, name, err := real.at(hostpath.Split(built[st.Path]))
			if err == nil {
				err = j.buildOne(dir, name, st, st.Copies[after].in(copies))
			}
			if err != nil {
				return at(st.Path, err)
			}
		}
		return nil
	}
	if err := errors.Join(buildAll(folders), inParallel(files, buildAll)); err != nil {
		return err
	}
	if j.inBulk() {
		return j.flush()
	}
	for _, st := range folders {
		if err := syncRealDir(built[st.Path]); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) buildOne(dir *os.Root, name string, st step, content source) error {
	replaces := ""
	if st.Before.Type != Absent && !inTheWay(st.Before, st.After) {
		st.After.UID, st.After.GID, replaces = st.Before.UID, st.Before.GID, filepath.Base(st.Path)
	} else if os.Geteuid() != 0 {
		st.After.UID, st.After.GID = -1, -1 // as its folder gives them
	}
	return create(dir, name, replaces, st.After, content, time.Time{}, !j.inBulk())
}

// inParallel gives each processor stretches of a list.
func inParallel[T any](list []T, do func([]T) error) error {
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for part := range slices.Chunk(list, 256) {
		work.Go(func() error { return do(part) })
	}
	return work.Wait()
}
