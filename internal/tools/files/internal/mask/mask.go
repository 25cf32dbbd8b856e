// Package mask makes the versions of git's files that a run is shown, and turns
// what the run writes over them back into the real thing.
//
// A credential in a remote's address, a header or a credential store is shown as
// a placeholder. The index is shown with the files that the run cannot see marked
// skip-worktree, so that git takes their absence for no change.
package mask

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/folder/nolink"
)

// MaxFile is the size of the largest file that is masked.
const MaxFile = 256 << 20

var placeholders = regexp.MustCompile(`belay-hidden-[0-9a-f]{16}`)

// Set is what has been masked for one run. It holds no credential, so it can be stored.
type Set struct {
	Key     string   // random, so that a placeholder says nothing of its value
	Sources []string // the real files whose credentials were replaced
	Skipped []string // the index entries that were marked
}

// Credential is one value that was replaced.
type Credential struct {
	Placeholder string
	Sent        string   // what git would have sent in the placeholder's place
	Sites       []string // as scheme://host, where git would have sent it

	written, site string // as the file has it, and the site that it stands beside
}

// Holds reports whether a file is one of those in which git keeps credentials.
// It is asked about every name in a granted folder.
func Holds(dir, name string) bool {
	dir = filepath.ToSlash(dir)
	switch {
	case name == ".gitmodules", name == ".lfsconfig", strings.Contains(name, ".gitconfig"), strings.Contains(name, "git-credential"):
		return true
	case strings.HasSuffix(dir, "/.config/git"), strings.HasSuffix(dir, "/.hg") && name == "hgrc":
		return true
	case strings.HasSuffix(dir, ".git"):
		return name != "index" && name != "packed-refs"
	}
	_, inside, ok := strings.Cut(dir, ".git/")
	return ok && (strings.HasPrefix(name, "config") || name == "FETCH_HEAD" || strings.Contains("/"+inside+"/", "/logs/"))
}

// Read returns a real file's content, following no link.
func Read(path string) ([]byte, error) {
	top, rel := hostpath.Split(path)
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, _, err := nolink.File(root, rel)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxFile))
}

// Hide returns content with a placeholder for each credential.
func (s Set) Hide(content []byte) (shown []byte, found []Credential) {
	shown = replace(content, func(at span) string {
		if placeholders.MatchString(at.written) {
			return at.written
		}
		mac := hmac.New(sha256.New, []byte(s.Key))
		mac.Write([]byte(at.site + " " + at.written))
		at.Placeholder += fmt.Sprintf("belay-hidden-%.8x", mac.Sum(nil))
		found = append(found, at.Credential)
		return at.Placeholder
	})
	return shown, found
}

// Restores reports whether [Set.Restore] could change what is staged at path.
func (s Set) Restores(path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if name == "index" {
		return len(s.Skipped) > 0 && inGit(path)
	}
	return len(s.Sources) > 0 && (inGit(path) && Holds(dir, name) || slices.Contains(s.Sources, path))
}

func inGit(path string) bool { return strings.Contains(filepath.ToSlash(path), ".git/") }

// Restore returns what is staged at path with the masks taken off. A credential
// goes back only beside its own site, and only into its own file or one of git's.
// If a placeholder of this run is left, whole is false.
func (s Set) Restore(path string, staged []byte) (content []byte, whole bool) {
	if filepath.Base(path) == "index" {
		content, _ = flag(staged, false, func(name string) bool {
			_, found := slices.BinarySearch(s.Skipped, name)
			return found
		})
		return content, true
	}
	if !placeholders.Match(staged) {
		return staged, true
	}
	var known []Credential
	for _, source := range s.Sources {
		if real, err := Read(source); err == nil && (source == path || inGit(path)) {
			_, found := s.Hide(real)
			known = append(known, found...)
		}
	}
	real, _ := Read(path) // a placeholder that it has already is only text
	whole = true
	content = replace(staged, func(at span) string {
		if i := slices.IndexFunc(known, func(c Credential) bool { return c.Placeholder == at.written && c.site == at.site }); i >= 0 {
			return known[i].written
		}
		whole = whole && (!placeholders.MatchString(at.written) || bytes.Contains(real, []byte(at.written)))
		return at.written
	})
	return content, whole
}

// Add returns the set with more in it, and whether any of that is new.
func (s Set) Add(sources, skipped []string) (Set, bool) {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	more := Set{s.Key, union(s.Sources, sources), union(s.Skipped, skipped)}
	return more, len(more.Sources) > len(s.Sources) || len(more.Skipped) > len(s.Skipped)
}
