// Package scope says what a run's folder grants leave out: secrets, system
// folders, Belay's own state, and writes beyond a grant's constraints. It judges
// real paths by name, and by content where a name is ambiguous. Whether a path is
// granted at all is the gate's to say.
package scope

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/tool"
)

// Grant is one granted folder or file.
type Grant struct {
	Path   string
	Alias  string   // a link to Path that the person typed
	Writes []string // of create, modify and delete
	Globs  []string // if any, writes must match one
	Files  int      // the most files that may change
	Bytes  int64    // the most that they may hold

	Implied   bool // it follows from another grant, and is for sandboxes only
	Toolchain bool // it does not change during a run, and a run can do without it
}

// Equal reports whether two grants say the same.
func (g Grant) Equal(other Grant) bool { return reflect.DeepEqual(g, other) }

// Scope is the folders of one run.
type Scope struct {
	Grants     []Grant
	Prohibited []string // may not be read
	Frozen     []string // may not be changed
	Own        []string // Belay's folders
	Narrow     []string // granted for less than a folder around them, whose grant stops there
}

// Unlimited reports whether the grant allows any change.
func (g Grant) Unlimited() bool {
	return len(g.Writes) == 3 && len(g.Globs) == 0 && g.Files == 0 && g.Bytes == 0
}

// writes reports whether g has a say in the changes to path.
func (s Scope) writes(g Grant, path string) bool {
	stops := func(narrow string) bool { return narrow != g.Path && Within(narrow, g.Path) && Within(path, narrow) }
	return len(g.Writes) > 0 && Within(path, g.Path) && !slices.ContainsFunc(s.Narrow, stops)
}

// Writable reports whether a grant allows some change to path.
func (s Scope) Writable(path string) bool {
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return s.writes(g, path) })
}

// Within reports whether path is dir or inside it.
func Within(path, dir string) bool { return hostpath.Within(path, dir) }

// Rel returns path relative to a folder that it is within.
func Rel(path, dir string) string {
	return filepath.Clean("./" + path[len(dir):])
}

// Blocked refuses a path that is out of reach even inside a granted folder.
func (s Scope) Blocked(path string, write bool) error {
	key := hostpath.Key(path)
	within := func(dir string) bool { return Within(key, hostpath.Key(dir)) }
	switch {
	case slices.ContainsFunc(s.Own, within), within("/proc"), within("/sys"), within("/dev"):
		return tool.Deny("blocked_path", "%s is Belay's own or the kernel's, and no grant opens it.", path)
	case slices.ContainsFunc(s.Prohibited, within), write && slices.ContainsFunc(s.Frozen, within):
		return tool.Deny("prohibited", "The person has prohibited %s. Do without it.", path)
	}
	secret, system := isSecret(path), isSystem(path)
	named := func(g Grant) bool {
		return Within(path, g.Path) && (!write || len(g.Writes) > 0) && secret == isSecret(g.Path) && system == isSystem(g.Path)
	}
	switch {
	case !secret && !system, slices.ContainsFunc(s.Grants, named):
		return nil
	case secret:
		return tool.Deny("secret_path", "%s may hold secrets, so only a grant of that very path opens it. Do without it, or ask with `request`.", path)
	}
	return tool.Deny("system_path", "%s is part of the system, so only a grant of that very place opens it. Do without it, or ask with `request`.", path)
}

// Leads reports whether something that is not blocked lies inside a folder that is.
func (s Scope) Leads(dir string) bool {
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return Within(g.Path, dir) && s.Blocked(g.Path, false) == nil })
}

// Write is one change to a file or folder.
type Write struct {
	Path, Verb string
	Folder     bool
	Bytes      int64
}

// Judge returns, for each write, nil or why the grants do not allow it. Where
// writes add up to more than a grant allows, it allows none of them.
func (s Scope) Judge(writes []Write) []error {
	verdicts := make([]error, len(writes))
	ungranted := errors.New("not granted") // worded below, for the few that stay so
	for i := range writes {
		verdicts[i] = ungranted
	}
	for _, g := range s.Grants {
		var mine []int
		var files, bytes int64
		for i, w := range writes {
			// A granted file may need the folders above it to be made.
			above := w.Folder && w.Verb == "create" && Within(g.Path, w.Path)
			if verdicts[i] == nil || !slices.Contains(g.Writes, w.Verb) || !s.writes(g, w.Path) && !above {
				continue
			}
			if !w.Folder && !g.matches(w.Path) {
				verdicts[i] = tool.Deny("outside_constraints", "In %s, only files that match %s may change.", g.Path, strings.Join(g.Globs, " or "))
				continue
			}
			if mine = append(mine, i); !w.Folder {
				files, bytes = files+1, bytes+w.Bytes
			}
		}
		over := g.over(files, bytes)
		for _, i := range mine {
			verdicts[i] = over
		}
	}
	for i, w := range writes {
		if err := s.Blocked(w.Path, true); err != nil && (!w.Folder || !s.Leads(w.Path)) {
			verdicts[i] = err
		} else if errors.Is(verdicts[i], ungranted) {
			verdicts[i] = s.notGranted(w)
		}
	}
	return verdicts
}

func (s Scope) notGranted(w Write) error {
	if n := slices.IndexFunc(s.Narrow, func(dir string) bool { return Within(w.Path, dir) }); n >= 0 {
		return tool.Deny("not_granted", "%s has a narrower grant of its own, which does not let this run %s files there.", s.Narrow[n], w.Verb)
	}
	return tool.Deny("not_granted", "No grant lets this run %s %s.", w.Verb, w.Path)
}

// Counts reports whether the verdict on one write can depend on the others.
func (s Scope) Counts() bool {
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Files > 0 || g.Bytes > 0 })
}

func (g Grant) matches(path string) bool {
	return len(g.Globs) == 0 || slices.ContainsFunc(g.Globs, func(glob string) bool { return Match(glob, Rel(path, g.Path)) })
}

func (g Grant) over(files, bytes int64) error {
	var what string
	switch {
	case g.Files > 0 && files > int64(g.Files):
		what = fmt.Sprintf("%d files, and the limit is %d", files, g.Files)
	case g.Bytes > 0 && bytes > g.Bytes:
		what = fmt.Sprintf("%d bytes, and the limit is %d", bytes, g.Bytes)
	default:
		return nil
	}
	return tool.Deny("limit_reached", "The changes in %s come to %s. Change less, or ask with `request`.", g.Path, what)
}

// Match reports whether a relative path matches a glob. One with no slash is
// matched against the file's name, at any depth.
func Match(glob, rel string) bool {
	if glob = strings.TrimPrefix(glob, "./"); !strings.Contains(glob, "/") {
		rel = filepath.Base(rel)
	}
	ok, _ := doublestar.Match(norm.NFC.String(glob), norm.NFC.String(filepath.ToSlash(rel)))
	return ok
}

// Shows reports whether a sandbox may have path mounted.
func (s Scope) Shows(path string, writable bool) bool {
	covers := func(g Grant) bool { return Within(path, g.Path) && !writable || s.writes(g, path) }
	return s.Blocked(path, false) == nil && slices.ContainsFunc(s.Grants, covers)
}

// Narrower reports whether s has lost anything that a sandbox had under before,
// be it only the read-only mount of a narrow grant.
func (s Scope) Narrower(before Scope) bool {
	lost := func(g Grant) bool { return before.Blocked(g.Path, false) == nil && !s.Shows(g.Path, len(g.Writes) > 0) }
	banned := func(path string) bool {
		return !slices.Contains(before.Prohibited, path) && slices.ContainsFunc(before.Grants, func(g Grant) bool { return Within(path, g.Path) })
	}
	opened := func(path string) bool { return !before.Writable(path) && s.Writable(path) }
	return slices.ContainsFunc(before.Grants, lost) || slices.ContainsFunc(s.Prohibited, banned) || slices.ContainsFunc(before.Narrow, opened)
}
