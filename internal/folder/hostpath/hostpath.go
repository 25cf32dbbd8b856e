// Package hostpath knows how the person's system spells paths.
//
// Belay keeps a path of the person's as their system writes it. A sandbox is
// always Linux, and shows C:\Users\Ana at /c/Users/Ana.
package hostpath

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const windows = runtime.GOOS == "windows"

// Folds is whether this system's disks, as they come, take names that differ only in case for the same.
const Folds = windows || runtime.GOOS == "darwin"

// Top returns the root above an absolute path: /, or on Windows a drive's.
func Top(path string) string { return filepath.VolumeName(path) + string(filepath.Separator) }

// Split returns the [Top] of an absolute path, and the way from there.
func Split(path string) (top, rel string) {
	return Top(path), filepath.Clean("./" + path[len(filepath.VolumeName(path)):])
}

// Within reports whether path is dir or inside it. Both are clean.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || dir != "" && os.IsPathSeparator(dir[len(dir)-1]) || os.IsPathSeparator(path[len(dir)]))
}

// Key returns what all the spellings of a name or a path have in common here.
// What is kept from a run is compared by it, so that no other spelling gets by.
func Key(name string) string {
	if Folds {
		return norm.NFC.String(cases.Fold().String(name))
	}
	return name
}

// Expand replaces a leading ~ with the person's home folder.
func Expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			return home + rest
		}
	}
	return path
}

// Looks reports whether text is the full path of a file, the person's or a sandbox's, rather than an address or a name.
func Looks(text string) bool { return strings.HasPrefix(text, "/") || filepath.IsAbs(Expand(text)) }

// Real returns the path of what exists, through no link and spelled as it is stored.
func Real(path string) (string, error) {
	if Afar(path) {
		return "", errors.New("it is a network path: map its share to a drive letter")
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil || runtime.GOOS != "darwin" { // on Windows that has corrected the spelling
		return path, err
	}
	return stored(path), nil
}

func stored(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return path
	}
	entries, _ := os.ReadDir(dir) // in a folder that cannot be listed, the name stays
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name }) {
		if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return Key(e.Name()) == Key(name) }); i >= 0 {
			name = entries[i].Name()
		}
	}
	return filepath.Join(stored(dir), name)
}

// InSandbox returns where a sandbox shows a path of the person's.
func InSandbox(path string) string {
	if windows {
		return fromWindows(path)
	}
	return path
}

// FromSandbox is the reverse of [InSandbox]. Any other path only gets this system's
// separators, and none that it returns is [Afar].
func FromSandbox(path string) string {
	if windows {
		return toWindows(path)
	}
	return path
}

// Fault says why no file here can have a path's names, or is "".
func Fault(path string) string {
	if windows {
		return windowsFault(path[len(filepath.VolumeName(path)):])
	}
	return ""
}

// Afar reports whether a path is a Windows share's or device's. Only to look at
// one would reach the network in the person's name, and so Belay takes none.
func Afar(path string) bool { return len(filepath.VolumeName(path)) > len("C:") }
