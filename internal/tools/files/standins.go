package files

import (
	"bytes"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

// standIn is what a run is shown in place of one of git's files.
type standIn struct {
	of      realFile
	hidden  string // for an index, the paths that it was made for
	content []byte // nil if the real file will do
	refers  []string
}

// standIns returns, by path, what to show for the files that may hold credentials
// and for the indexes that track a file which the run does not see as it is.
func (w *workspace) standIns(s scope.Scope, found scope.Found) (map[string][]byte, error) {
	shown, seen := map[string][]byte{}, map[string]bool{}
	for queue := found.Masked; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; !seen[path] && s.Shows(path, false) {
			seen[path] = true
			in, err := w.masked(path)
			if err != nil {
				return nil, err
			}
			if queue = append(queue, in.refers...); in.content != nil {
				shown[path] = in.content
			}
		}
	}
	type checkout struct{ top, gitDir string }
	unseen := map[checkout][]string{}
	for _, path := range slices.Concat(found.Hidden, slices.Sorted(maps.Keys(shown))) {
		if top, gitDir := mask.Checkout(filepath.Dir(path)); top != "" && !scope.Within(path, gitDir) {
			unseen[checkout{top, gitDir}] = append(unseen[checkout{top, gitDir}], filepath.ToSlash(scope.Rel(path, top)))
		}
	}
	for c, names := range unseen {
		path := filepath.Join(c.gitDir, "index")
		in, err := w.skipping(path, names)
		if err != nil {
			return nil, err
		} else if in.content != nil {
			shown[path] = in.content
		}
	}
	return shown, nil
}

// masked returns the stand-in for a file that may hold credentials, and lets the
// proxy put them into git's requests.
func (w *workspace) masked(path string) (standIn, error) {
	in := standIn{of: realFileAt(path)}
	if old, ok := w.standing[path]; ok && old.of == in.of {
		return old, nil
	}
	real, err := mask.Read(path)
	if err != nil {
		return in, nil //nolint:nilerr // then the run cannot read it either
	}
	content, credentials := w.masks.Hide(real)
	if in.refers = mask.Refers(path, real); len(credentials) > 0 {
		in.content = content
	}
	if in.content != nil && w.stage != nil {
		if err := w.stage.NoteMasks([]string{path}, nil); err != nil {
			return in, err
		}
		for _, c := range credentials {
			w.service.LendToGit(w.run.Gate, c.Placeholder, c.Sent, c.Sites)
		}
	}
	w.standing[path] = in
	return in, nil
}

// skipping returns the stand-in for an index, in which the hidden paths count as unchanged.
func (w *workspace) skipping(path string, hidden []string) (standIn, error) {
	in := standIn{of: realFileAt(path), hidden: strings.Join(hidden, "\x00")}
	if old, ok := w.standing[path]; ok && old.of == in.of && old.hidden == in.hidden {
		return old, nil
	}
	isHidden := map[string]bool{}
	for _, name := range hidden {
		isHidden[name] = true
	}
	real, _ := mask.Read(path) // a new repository has none
	content, names := mask.Skip(real, func(name string) bool {
		for i := len(name); i > 0; i = strings.LastIndexByte(name[:i], '/') {
			if isHidden[name[:i]] {
				return true
			}
		}
		return false
	})
	if len(names) > 0 {
		in.content = content
	}
	if w.stage != nil {
		if err := w.stage.NoteMasks(nil, names); err != nil {
			return in, err
		}
	}
	w.standing[path] = in
	return in, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// show opens a file as the run is shown it.
func (t *tree) show(path string) (layer.File, int64, error) {
	f, info, err := t.file(path)
	if err != nil {
		return nil, 0, err
	}
	t.scanner.Saw(path)
	if !t.mayHoldCredentials(path) {
		return f, info.Size(), nil
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, mask.MaxFile))
	if err != nil {
		return nil, 0, err
	}
	t.mu.Lock()
	_, err = t.masked(path)
	t.mu.Unlock()
	if err == nil && !t.stage.Holds(path) { // what the run wrote is its own
		data, err = mask.Read(path) // the view's stand-in may be older
		data, _ = t.masks.Hide(data)
	}
	return inMemory{bytes.NewReader(data)}, int64(len(data)), err
}

// mayHoldCredentials goes by the file's name, and by the git configurations in
// the folders above it.
func (t *tree) mayHoldCredentials(path string) bool {
	if mask.Holds(filepath.Dir(path), filepath.Base(path)) {
		return true
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		refers, known := t.refers[dir]
		if !known {
			for queue := []string{dir + "/.git/config", dir + "/.gitconfig"}; len(queue) > 0 && len(refers) < 100; queue = queue[1:] {
				if config, err := mask.Read(queue[0]); err == nil {
					more := mask.Refers(queue[0], config)
					refers, queue = append(refers, more...), append(queue, more...)
				}
			}
			t.refers[dir] = refers
		}
		if slices.Contains(refers, path) {
			return true
		}
	}
	return false
}
