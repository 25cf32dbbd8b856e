package files

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/toolchains"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/policy"
)

// Toolchains returns what the PATH of the person who started the run leads to.
func (s *Service) Toolchains(r *run.Run) toolchains.Set {
	set, _ := s.toolchains.Get(r, func() (toolchains.Set, error) {
		home, _ := os.UserHomeDir() // with none, less is taken for one
		path := r.Info().Access.Path
		if len(path) == 0 || r.Info().Person != gate.Owner {
			path = filepath.SplitList(os.Getenv("PATH"))
		}
		set := toolchains.Find(path, home)
		set.Roots = slices.DeleteFunc(set.Roots, func(root toolchains.Root) bool { return scope.Scope{Own: s.own}.Blocked(root.Path, false) != nil })
		return set, nil
	})
	return set
}

// implied returns the folders that sandboxes get on account of other grants: the
// repository of a linked worktree or a submodule, and the person's toolchains.
func (w *workspace) implied(ctx context.Context, s scope.Scope) (more []scope.Grant) {
	for _, g := range s.Grants {
		if dir := repositoryOf(g.Path); dir != "" && !s.Shows(dir, len(g.Writes) > 0) {
			more = append(more, scope.Grant{Path: dir, Writes: g.Writes, Globs: g.Globs, Files: g.Files, Bytes: g.Bytes, Implied: true})
		}
	}
	if grants, _ := w.run.Gate.Grants(ctx, policy.Toolchains); len(grants) == 0 || len(w.run.Gate.Prohibitions(policy.Toolchains)) > 0 {
		return more
	}
	for _, root := range w.service.Toolchains(w.run).Roots {
		if !s.Shows(root.Path, false) {
			more = append(more, scope.Grant{Path: root.Path, Alias: root.Alias, Implied: true, Toolchain: true})
		}
	}
	return more
}

var worktreeSetting = regexp.MustCompile(`(?m)^\s*worktree\s*=\s*"?([^"\r\n]+)`)

// repositoryOf returns where a checkout's history is, if that is outside it. The
// repository must name the checkout too, because a run could have written the
// checkout's pointer.
func repositoryOf(top string) string {
	gitDir := mask.GitDir(top)
	if gitDir == "" || scope.Within(gitDir, top) {
		return ""
	}
	follow := func(pointer []byte) string {
		path := strings.TrimSpace(string(pointer))
		if !filepath.IsAbs(path) {
			path = filepath.Join(gitDir, path)
		}
		path, _ = hostpath.Real(path)
		return path
	}
	if back, err := mask.Read(gitDir + "/gitdir"); err == nil && follow(back) == filepath.Join(top, ".git") && filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
		if common := filepath.Dir(filepath.Dir(gitDir)); isFolder(common + "/objects") {
			return common
		}
	}
	config, _ := mask.Read(gitDir + "/config")
	if m := worktreeSetting.FindSubmatch(config); m != nil && follow(m[1]) == top && isFolder(gitDir+"/objects") {
		return gitDir
	}
	return ""
}

// Repository returns the top of the git checkout that the run's working directory
// is in, or the git folder that it points to, if sandboxes do not have that.
func (s *Service) Repository(ctx context.Context, r *run.Run) (lacking string) {
	w, err := s.workspace(r)
	if err != nil {
		return ""
	}
	now, _ := w.scope(ctx, false)
	top, gitDir := mask.Checkout(workingDir(now))
	for _, dir := range []string{top, gitDir} {
		if filepath.IsAbs(dir) && !now.Shows(dir, false) {
			return dir
		}
	}
	return ""
}
