package stage

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/tools/files/internal/scope"
)

var (
	objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]+\.(pack|idx))$`)
	objectID   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// ownCommits brings the commits that the run made on top of HEAD into the
// repository, and returns the last, or "" if it made none. inGit is its changes
// to git's files. Git checks the objects as it does those of a push.
func ownCommits(ctx context.Context, repository, scratch string, inGit []Change) (string, error) {
	dirs, err := git(ctx, repository, "", "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		return "", err
	}
	gitDir, common, _ := strings.Cut(filepath.FromSlash(dirs), "\n")
	staged := func(path string) string {
		i := slices.IndexFunc(inGit, func(c Change) bool { return c.Path == path })
		if i < 0 {
			real, _ := os.ReadFile(path)
			return strings.TrimSpace(string(real))
		}
		_, after, _ := inGit[i].Content(4096)
		return strings.TrimSpace(string(after))
	}
	head := staged(filepath.Join(gitDir, "HEAD"))
	if ref, symbolic := strings.CutPrefix(head, "ref: "); symbolic && filepath.IsLocal(ref) {
		head = staged(filepath.Join(common, ref))
	}
	if real, _ := git(ctx, repository, "", "rev-parse", "HEAD"); head == real || !objectID.MatchString(head) {
		return "", nil
	}
	defer removeAll(scratch) //nolint:errcheck // it is only litter
	if _, err := git(ctx, repository, "", "init", "--quiet", "--bare", "--template=", "--object-format="+map[int]string{40: "sha1", 64: "sha256"}[len(head)], scratch); err != nil {
		return "", err
	}
	err = errors.Join(
		os.WriteFile(scratch+"/objects/info/alternates", []byte(common+"/objects\n"), 0o600),
		os.WriteFile(scratch+"/refs/heads/run", []byte(head+"\n"), 0o600))
	for _, c := range inGit {
		if err == nil && c.After.Type == File && scope.Within(c.Path, common) && objectFile.MatchString(filepath.ToSlash(scope.Rel(c.Path, common))) {
			err = copyStaged(filepath.Join(scratch, scope.Rel(c.Path, common)), c)
		}
	}
	if err == nil {
		_, err = git(ctx, repository, "", "-c", "fetch.fsckObjects=true", "-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
			"--no-recurse-submodules", "--no-auto-gc", scratch, "refs/heads/run")
	}
	return head, err
}

func copyStaged(path string, c Change) error {
	from, err := c.openStaged()
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	to, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
