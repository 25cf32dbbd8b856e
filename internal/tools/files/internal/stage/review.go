package stage

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

// broad is how many files make a change worth a warning.
const broad = 100

// Review is what the person decides on.
type Review struct {
	Changes  []Change
	Risk     tool.Risk // none if nothing would be applied
	Warnings []string
	Confirm  string // what the person types to apply a wipe
	Digest   string // of exactly what would be applied
}

// Applicable returns the changes that are not refused.
func (r Review) Applicable() []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Refusal != nil })
}

// LeftOut returns the changes that are refused.
func (r Review) LeftOut() []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Refusal == nil })
}

// Review returns the changes with their checksums, staleness and risk.
func (s *Stage) Review() (Review, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.review()
}

func (s *Stage) review() (Review, error) {
	changes, err := s.survey()
	if err != nil {
		return Review{}, err
	}
	if err := inParallel(changes, s.weigh); err != nil {
		return Review{}, err
	}
	digest := sha256.New()
	for _, c := range changes {
		if real := c.Before; c.Refusal == nil {
			fmt.Fprintf(digest, "%q %s %s %q %s %o %s %q\n", c.Path, real.Type, real.Sum, real.Target, c.After.Type, c.After.Mode, c.After.Sum, c.After.Target)
		}
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Refusal == nil && c.Before.same(c.After) }) // so already
	r := Review{Changes: changes, Digest: fmt.Sprintf("%x", digest.Sum(nil))}
	r.assess(s.state.Folders)
	return r, nil
}

// weigh gives changes their checksums, and compares them with the real folder as it is now.
func (s *Stage) weigh(changes []Change) (err error) {
	var inLayer, inFolder cursor
	defer inLayer.close()
	defer inFolder.close()
	for i := range changes {
		c := &changes[i]
		if c.Refusal != nil {
			continue
		}
		// The survey has just described it, so only a file that has not been read needs a look.
		if top, rel := c.stagedPlace(); c.content == nil && c.After.Type == File && !s.recall(&c.After) {
			if c.After, err = s.look(&inLayer, top, rel, true); err != nil {
				return err
			}
		}
		top, rel := c.realPlace()
		real, err := s.look(&inFolder, top, rel, true)
		if err != nil {
			return err
		}
		untouched := real.Type == File && c.Before.Sum == "" && real.Stamp == c.Before.Stamp
		c.Stale = c.Stale || !untouched && !real.same(c.Before)
		c.Before = real // what an apply would replace
	}
	return nil
}

// Content returns both versions of a changed file, or false if one is over limit
// bytes. Neither is masked.
func (c Change) Content(limit int64) (before, after []byte, ok bool) {
	read := func(e Entry, open func() (io.ReadCloser, error)) ([]byte, bool) {
		if e.Type != File {
			return []byte(e.Target), true
		}
		f, err := open()
		if err != nil {
			return nil, false
		}
		defer f.Close()
		data, err := io.ReadAll(io.LimitReader(f, limit+1))
		return data, err == nil && int64(len(data)) <= limit
	}
	if max(c.Before.Size(), c.After.Size()) > limit {
		return nil, nil, false
	}
	before, ok = read(c.Before, c.openReal)
	after, also := read(c.After, c.openStaged)
	return before, after, ok && also
}

func (r *Review) assess(folders []string) {
	applicable := r.Applicable()
	if len(applicable) == 0 {
		return
	}
	r.Risk = tool.R2
	files, lost, created := 0, map[string]int{}, map[string]int{}
	for _, c := range applicable {
		if c.Verb == "create" && !InGit(c.Path) {
			created[c.After.Sum]++
		}
	}
	for _, c := range applicable {
		if !c.IsFolder() && !InGit(c.Path) {
			files++
			if c.Verb == "delete" && created[c.Before.Sum] > 0 { // it has only moved
				created[c.Before.Sum]--
			} else if c.Before.Type == File && (c.After.Type != File || c.After.Size() == 0 && c.Before.Size() > 0) {
				lost[c.Folder]++
			}
		}
		if dir := filepath.Dir(c.Path); c.Verb == "delete" && filepath.Base(c.Path) == "HEAD" && strings.HasSuffix(filepath.ToSlash(filepath.Dir(dir)), ".git/worktrees") {
			r.Warnings = append(r.Warnings, fmt.Sprintf("It makes git forget the linked worktree %s, which the run may not have been able to see.", filepath.Base(dir)))
		}
		if c.Verb == "delete" && strings.HasSuffix(filepath.ToSlash(c.Path), "/.git/HEAD") {
			r.wipe(c.Folder, "It deletes the git history in %s.", filepath.Dir(c.Path))
		}
	}
	for _, folder := range folders {
		if n := lost[folder]; n >= 2 {
			if total := countFiles(folder, 2*n+1); total <= n || n >= 5 && total <= 2*n {
				r.wipe(folder, "It deletes or empties %d of the %d files in %s.", n, total, folder)
			}
		}
	}
	if files > broad {
		r.Warnings = append(r.Warnings, fmt.Sprintf("It is broad: %d files change.", files))
	}
	const most = 20
	called := 0
	for _, c := range applicable {
		if warning := c.Warning(); warning != "" {
			if called++; called <= most {
				r.Warnings = append(r.Warnings, c.Path+" "+warning+".")
			}
		}
	}
	if called > most {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d more files like these are marked in the list.", called-most))
	}
}

func (r *Review) wipe(folder, format string, args ...any) {
	r.Risk, r.Confirm = tool.R5, filepath.Base(folder)
	r.Warnings = slices.Insert(r.Warnings, 0, fmt.Sprintf(format, args...))
}

// countFiles counts up to limit, leaving git's own files out.
func countFiles(folder string, limit int) (n int) {
	_ = filepath.WalkDir(folder, func(_ string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case d.Type().IsRegular():
			if n++; n >= limit {
				return fs.SkipAll
			}
		}
		return nil
	})
	return n
}

// InGit reports whether a path is one of git's own.
func InGit(path string) bool {
	return strings.Contains(strings.ToLower(filepath.ToSlash(path))+"/", "/.git/")
}

// Packages returns the folder of installed packages that a path is in, or "".
func Packages(path string) string {
	for _, name := range []string{"/node_modules/", "/site-packages/"} {
		if i := strings.Index(filepath.ToSlash(path), name); i >= 0 {
			return path[:i+len(name)-1]
		}
	}
	return ""
}
