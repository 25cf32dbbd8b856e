package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/sandbox/internal/engine"
)

// An overlay's mask is a layer between the real folder and what is staged.

var errNoNeed = errors.New("the folder above it is hidden, or has gone")

// inMask returns the place of name in the mask, with the folders above it made.
func (v *overlay) inMask(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", errors.New("it is not inside the folder")
	}
	layer, parent := v.engine.Path(v.dir+"/mask"), ""
	for part := range strings.SplitSeq(filepath.Dir(name), "/") {
		if parent = filepath.Join(parent, part); v.hidden[parent] {
			return "", errNoNeed
		}
		if err := mirror(filepath.Join(v.folder, parent), filepath.Join(layer, parent)); errors.Is(err, fs.ErrNotExist) {
			return "", errNoNeed
		} else if err != nil {
			return "", err
		}
	}
	return filepath.Join(layer, name), nil
}

// hide puts a whiteout for name in the mask.
func (v *overlay) hide(name string) error {
	path, err := v.inMask(name)
	if err != nil {
		return err
	}
	// What is below it goes, and must be made again if it comes back.
	maps.DeleteFunc(v.hidden, func(other string, _ bool) bool { return strings.HasPrefix(other, name+"/") })
	maps.DeleteFunc(v.covers, func(other string, _ []byte) bool { return strings.HasPrefix(other, name+"/") })
	return errors.Join(os.RemoveAll(path), engine.Whiteout(path))
}

// cover puts a stand-in for name in the mask, in one step.
func (v *overlay) cover(name string, content []byte) error {
	info, err := os.Lstat(filepath.Join(v.folder, name))
	if err != nil || v.hidden[name] {
		return errNoNeed
	}
	path, err := v.inMask(name)
	if err != nil {
		return err
	}
	scratch := v.engine.Path(v.dir + "/scratch")
	if err := errors.Join(os.WriteFile(scratch, content, 0o600), resemble(scratch, info, 0), os.Chtimes(scratch, info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	return os.Rename(scratch, path)
}

// mirror makes a folder with the mode and owner of another, unless it exists. A
// folder in an overlay shows those of its topmost layer.
func mirror(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return resemble(to, info, 0o700)
}

func resemble(path string, like fs.FileInfo, more fs.FileMode) error {
	if !engine.Rootless() {
		uid, gid := engine.Owner(like)
		if err := os.Chown(path, uid, gid); err != nil {
			return err
		}
	}
	return os.Chmod(path, like.Mode()|more)
}
