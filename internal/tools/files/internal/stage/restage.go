package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// restage puts what an apply wrote back in the layers, with itself as its base.
// That changes nothing in a view; once the real files are rolled back, it is the
// run's work again. What the run has staged at a path since is newer, and stays.
func (j *journal) restage() error {
	for i, st := range j.steps {
		dir, err := j.layerFolder(filepath.Dir(st.Path))
		if missing(err) {
			continue // the run has deleted a folder above it
		} else if err != nil {
			return err
		}
		if err := errors.Join(j.restageOne(dir, i), dir.Close()); err != nil {
			return at(st.Path, err)
		}
	}
	if j.inBulk() {
		if err := flushDisk(j.dir); err != nil {
			return err
		}
	}
	return j.save()
}

func (j *journal) restageOne(dir *os.Root, i int) error {
	st := j.steps[i]
	name := filepath.Base(st.Path)
	b, known := j.state.Bases[st.Path]
	if !known {
		b.Entry = st.After
	}
	b.Allowed = verb(st.Before, st.After) // the person applied it once
	j.state.Bases[st.Path] = b
	if _, err := dir.Lstat(name); err == nil {
		return nil
	}
	if st.After.Type == Absent {
		return whiteout(dir, name)
	}
	which := after
	if _, _, ok := j.place(i, masked); ok {
		which = masked
	}
	_ = dir.Remove(scratch)
	if err := create(dir, scratch, "", st.After, j.copyOf(i, which), time.Unix(0, st.After.Stamp.Modified), !j.inBulk()); err != nil {
		return err
	}
	return dir.Rename(scratch, name)
}

// layerFolder opens a real folder's place in its layer, and makes it if need be.
func (s *Stage) layerFolder(path string) (*os.Root, error) {
	layer := -1
	for i, folder := range s.state.Folders {
		if scope.Within(path, folder) && (layer < 0 || len(folder) > len(s.state.Folders[layer])) {
			layer = i
		}
	}
	if layer < 0 {
		return nil, fs.ErrNotExist
	}
	real := s.state.Folders[layer]
	top, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	dir, err := s.mirror(top, filepath.Base(s.layer(layer)), real)
	for name := range strings.FieldsFuncSeq(path[len(real):], func(r rune) bool { return r == filepath.Separator }) {
		if err == nil {
			real = filepath.Join(real, name)
			dir, err = s.mirror(dir, name, real)
		}
	}
	return dir, err
}

// mirror opens the folder name in above, which it closes. If there is none, it
// makes one like the real folder.
func (s *Stage) mirror(above *os.Root, name, real string) (*os.Root, error) {
	defer above.Close()
	if _, err := above.Lstat(name); err != nil {
		like, err := s.inspectReal(real, false)
		if err != nil {
			return nil, err
		} else if like.Type != Folder {
			return nil, fs.ErrNotExist
		}
		if err := create(above, name, "", like, nil, time.Time{}, false); err != nil {
			return nil, err
		}
	}
	dir, err := nolink.Dir(above, name)
	if err == nil && isOpaque(dir) {
		return nil, errors.Join(fs.ErrNotExist, dir.Close())
	}
	return dir, err
}
