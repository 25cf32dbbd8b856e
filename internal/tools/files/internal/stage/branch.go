package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/tool"
)

// Commit is the result of [Stage.Branch].
type Commit struct {
	Repository, ID string
	// These stay staged.
	Ignored      []string // what git ignores
	LeftOut      []Change
	InSubmodules []Change
}

// Branch makes a new branch whose files are those of the repository's HEAD with
// the changes. It has the run's own commits, and one more for what they leave.
// It works in a worktree of its own, so the checkout and its index are not
// touched. The run's other changes to .git are dropped and no hook runs, so nothing
// that the run wrote is executed.
func (s *Stage) Branch(ctx context.Context, consent Consent, name, message string) (Review, Commit, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	overwrite := consent.Overwrite
	consent.Overwrite = true // what is stale in .git does not matter here
	r, err := s.agreed(consent)
	if err != nil {
		return r, Commit{}, err
	}
	leftOut := slices.DeleteFunc(r.LeftOut(), func(c Change) bool { return InGit(c.Path) })
	inGit := slices.DeleteFunc(r.Applicable(), func(c Change) bool { return !InGit(c.Path) })
	r.Changes = slices.DeleteFunc(r.Applicable(), func(c Change) bool { return InGit(c.Path) })
	if i := slices.IndexFunc(r.Changes, func(c Change) bool { return c.Stale }); i >= 0 && !overwrite {
		return r, Commit{}, tool.Fail("stale", "Nothing was committed: %s changed since the run saw it. Add --overwrite to commit the run's version.", r.Changes[i].Path)
	}
	commit, err := repository(ctx, r.Changes, name)
	if err == nil {
		r.Changes, commit.InSubmodules, err = splitSubmodules(ctx, commit.Repository, r.Changes)
	}
	if err == nil {
		err = record(consent, r)
	}
	if err == nil {
		err = s.commit(ctx, &commit, r.Changes, inGit, name, message)
	}
	if err != nil {
		return r, commit, notApplied(err)
	}
	commit.LeftOut = leftOut
	kept := slices.Concat(leftOut, commit.InSubmodules)
	for _, path := range commit.Ignored {
		kept = append(kept, Change{Path: path})
	}
	return r, commit, s.clear(keeping(kept))
}

func repository(ctx context.Context, changes []Change, branch string) (c Commit, err error) {
	if len(changes) == 0 {
		return c, tool.Fail("no_changes", "The run changed only git's own files, which cannot be committed.")
	}
	dir := filepath.Dir(changes[0].Path)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) { // up to a folder that is really there
		if root, err := nolink.Real(dir); err == nil {
			_ = root.Close()
			break
		}
	}
	if c.Repository, err = git(ctx, dir, "", "rev-parse", "--show-toplevel"); err != nil {
		return c, tool.Fail("not_a_repository", "%s is not in a git repository (%v). Apply without --branch.", dir, err)
	}
	c.Repository = filepath.FromSlash(c.Repository)
	for _, change := range changes {
		for !scope.Within(change.Path, c.Repository) { // the first change may be in a submodule
			if dir, _ = git(ctx, c.Repository, "", "rev-parse", "--show-superproject-working-tree"); dir == "" {
				return c, tool.Fail("not_a_repository", "%s is outside the repository %s. Apply without --branch.", change.Path, c.Repository)
			}
			c.Repository = filepath.FromSlash(dir)
		}
	}
	if _, err := git(ctx, dir, "", "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") || branch == "HEAD" {
		return c, tool.Fail("bad_branch", "%q is not a name that git allows for a branch.", branch)
	}
	if _, err := git(ctx, dir, "", "show-ref", "--verify", "refs/heads/"+branch); err == nil {
		return c, tool.Fail("bad_branch", "The branch %s exists already. Choose another name.", branch)
	}
	if _, err := git(ctx, dir, "", "rev-parse", "--verify", "HEAD"); err != nil {
		return c, tool.Fail("not_a_repository", "%s has no commit to branch from. Make one, or apply without --branch.", c.Repository)
	}
	return c, nil
}

// splitSubmodules sets apart the changes inside submodules, which a commit to the
// repository cannot hold. It can hold the removal of a whole submodule.
func splitSubmodules(ctx context.Context, repository string, changes []Change) (own, inside []Change, err error) {
	entries, err := git(ctx, repository, "", "ls-tree", "-r", "-d", "-z", "HEAD")
	if err != nil {
		return nil, nil, err
	}
	var submodules []string
	for entry := range strings.SplitSeq(entries, "\x00") {
		if kind, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(kind, "160000 ") {
			path := filepath.Join(repository, name)
			if !slices.ContainsFunc(changes, func(c Change) bool { return c.Path == path && c.After.Type != Folder }) {
				submodules = append(submodules, path)
			}
		}
	}
	for _, c := range changes {
		if slices.ContainsFunc(submodules, func(dir string) bool { return scope.Within(c.Path, dir) }) {
			inside = append(inside, c)
		} else {
			own = append(own, c)
		}
	}
	if len(own) == 0 {
		err = tool.Fail("no_changes", "Nothing was committed: the changes are all in submodules of %s. Apply without --branch.", repository)
	}
	return own, inside, err
}

func (s *Stage) commit(ctx context.Context, c *Commit, changes, inGit []Change, branch, message string) error {
	dir, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		return err
	}
	tree := filepath.Join(dir, "worktree")
	drop := func() {
		_, _ = git(context.WithoutCancel(ctx), c.Repository, "", "worktree", "remove", "--force", "--force", tree)
		_ = removeAll(tree)
	}
	drop() // one that a crash left
	defer drop()
	if _, err := git(ctx, c.Repository, "", "worktree", "add", "--force", "--detach", tree, "HEAD"); err != nil {
		return err
	}
	if err := lay(tree, c.Repository, changes); err != nil {
		return err
	}
	if _, err := git(ctx, tree, "", "add", "--all"); err != nil {
		return err
	}
	ignored, err := git(ctx, tree, "", "ls-files", "-z", "--others")
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(ignored, func(r rune) bool { return r == 0 }) {
		c.Ignored = append(c.Ignored, filepath.Join(c.Repository, name))
	}
	if _, err := git(ctx, tree, "", "diff", "--cached", "--quiet"); err == nil {
		return tool.Fail("no_changes", "The changes make no difference to what git tracks, so there is nothing to commit. Apply without --branch.")
	}
	if c.ID, err = ownCommits(ctx, c.Repository, filepath.Join(dir, "commits"), inGit); err == nil && c.ID != "" {
		_, err = git(ctx, tree, "", "reset", "--quiet", "--soft", c.ID)
	}
	if err != nil {
		return err
	}
	if _, err := git(ctx, tree, "", "diff", "--cached", "--quiet"); err == nil { // the run committed it all
		_, err = git(ctx, c.Repository, "", "branch", branch, c.ID)
		return err
	}
	args := []string{"commit", "--quiet", "--no-verify", "--no-gpg-sign", "--file=-"}
	if _, err := git(ctx, tree, "", "var", "GIT_COMMITTER_IDENT"); err != nil {
		args = append([]string{"-c", "user.name=Belay", "-c", "user.email=belay@localhost"}, args...)
	}
	if _, err := git(ctx, tree, message, args...); err != nil {
		return err
	}
	if c.ID, err = git(ctx, tree, "", "rev-parse", "HEAD"); err != nil {
		return err
	}
	_, err = git(ctx, c.Repository, "", "branch", branch, c.ID)
	return err
}

// lay makes the changes in a worktree.
func lay(tree, repository string, changes []Change) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range changes {
		name := scope.Rel(c.Path, repository)
		if c.After.Type == Absent {
			if dir, err := nolink.Dir(root, filepath.Dir(name)); err == nil {
				_, _ = dir.RemoveAll(filepath.Base(name)), dir.Close()
			}
			continue
		}
		_ = root.MkdirAll(filepath.Dir(name), 0o755) // the next line reports a failure
		dir, err := nolink.Dir(root, filepath.Dir(name))
		if err != nil {
			return err
		}
		if err := errors.Join(layOne(dir, filepath.Base(name), c), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}

func layOne(dir *os.Root, name string, c Change) error {
	if err := dir.RemoveAll(name); err != nil || c.After.Type == Folder {
		return err
	}
	if c.After.Type == Link {
		return dir.Symlink(c.After.Target, name)
	}
	from, err := c.openStaged()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.After.Mode)
	if err != nil {
		return err
	}
	sum, err := copySum(to, from)
	if err = errors.Join(err, to.Close()); err == nil && sum != c.After.Sum {
		return tool.Fail("stale", "Nothing was committed: %s is being written to. Try again when that has stopped.", c.Path)
	}
	return err
}

func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...)...)
	// The host may have been started from inside another repository's hook.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
	var problems bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(input), &problems
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, strings.TrimSpace(problems.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
