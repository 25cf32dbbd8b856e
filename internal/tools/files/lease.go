package files

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Lease is one command's use of a run's folders.
type Lease struct {
	Mounts []sandbox.Mount // as [Service.Mounts] returns them
	// Release says that the command, and all that it started, has ended.
	Release func() error

	stage  *stage.Stage
	before []*stage.Change
}

// Folders returns the run's working directory, which is "" if it has no folder,
// and the folders in which it can write.
func (s *Service) Folders(ctx context.Context, r *run.Run) (dir string, writable []string, err error) {
	w, err := s.workspace(r)
	if err != nil {
		return "", nil, err
	}
	now, _ := w.scope(ctx, false)
	for _, g := range now.Grants {
		if len(g.Writes) > 0 {
			writable = append(writable, g.Path)
		}
	}
	return workingDir(now), writable, nil
}

// Granted returns the folders that the run's sandboxes get, as mounts of no view.
func (s *Service) Granted(ctx context.Context, r *run.Run) (mounts []sandbox.Mount) {
	if w, err := s.workspace(r); err == nil {
		now, _ := w.scope(ctx, false)
		for _, g := range now.Grants {
			mounts = append(mounts, sandbox.Mount{Source: g.Path})
		}
	}
	return mounts
}

// workingDir returns the first writable folder, or else the first.
func workingDir(s scope.Scope) (dir string) {
	for _, g := range s.Grants {
		if g.Implied || s.Blocked(g.Path, false) != nil || !isFolder(g.Path) {
			continue
		}
		if len(g.Writes) > 0 {
			return g.Path
		} else if dir == "" {
			dir = g.Path
		}
	}
	return dir
}

// Lease readies the run's folders for a command, and marks the run.
func (s *Service) Lease(ctx context.Context, r *run.Run) (*Lease, error) {
	w, err := s.workspace(r)
	if err != nil {
		return nil, err
	}
	l := &Lease{stage: w.stage}
	l.before, _ = w.stage.Glance() // Changed reports a failure
	if l.Release, err = w.stage.Hold(); err != nil {
		return nil, err
	}
	w.mu.Lock()
	l.Mounts, err = w.share(ctx)
	w.mu.Unlock()
	if err != nil {
		_ = l.Release()
		return nil, err
	}
	return l, nil
}

// Changed describes what has been staged since the lease began or this was last
// called, with paths relative to dir. It returns "" if nothing has.
func (l *Lease) Changed(dir string) string {
	changes, err := l.stage.Glance()
	if err != nil {
		return "The staged changes cannot be read: " + tool.ReplyTo(err).Summary
	}
	groups := map[string][]string{}
	note := func(group string, c *stage.Change) {
		name := c.Path
		if i := strings.Index(filepath.ToSlash(name)+"/", "/.git/"); i >= 0 {
			group, name = "git's own files changed in", name[:i+len("/.git")]
		} else if packages := stage.Packages(name); packages != "" && c.Refusal == nil {
			group, name = "packages changed in", packages
		}
		if dir != "" && scope.Within(name, dir) {
			name = filepath.ToSlash(scope.Rel(name, dir))
		}
		if names := groups[group]; !c.IsFolder() && (len(names) == 0 || names[len(names)-1] != name) {
			groups[group] = append(names, name)
		}
	}
	var refusals []string
	before := l.before
	// pass moves on in the earlier list, past the paths that have left it.
	pass := func(while func(path string) bool) {
		for ; len(before) > 0 && while(before[0].Path); before = before[1:] {
			if !stage.InGit(before[0].Path) {
				note("no longer changed", before[0])
			}
		}
	}
	for _, c := range changes {
		if len(before) > 0 && before[0] == c {
			before = before[1:]
			continue
		}
		pass(func(path string) bool { return path < c.Path })
		was := len(before) > 0 && before[0].Path == c.Path
		same := was && before[0].Same(*c)
		if was {
			before = before[1:]
		}
		switch {
		case same:
		case c.Refusal != nil:
			note("will not be applied", c)
			if why := tool.ReplyTo(c.Refusal).Summary; len(refusals) < 3 && !slices.Contains(refusals, why) {
				refusals = append(refusals, why)
			}
		case was && c.Verb == "create":
			note("modified", c)
		default:
			note(map[string]string{"create": "created", "modify": "modified", "delete": "deleted"}[c.Verb], c)
		}
	}
	pass(func(string) bool { return true })
	l.before = changes
	var lines []string
	for _, group := range []string{"created", "modified", "deleted", "no longer changed", "packages changed in", "git's own files changed in", "will not be applied"} {
		if names := groups[group]; len(names) > 0 {
			slices.Sort(names)
			line := fmt.Sprintf("%s: %.400s", group, inert.Line(strings.Join(names[:min(len(names), 10)], ", ")))
			if len(names) > 10 {
				line += fmt.Sprintf(" and %d more", len(names)-10)
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(append(lines, refusals...), "\n")
}
