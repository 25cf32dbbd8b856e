package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// downloadsPath is where a run finds its downloads. They are kept in Belay's own
// folder, whose path no run may use.
const downloadsPath = "/downloads"

const (
	maxPath  = 4096
	maxLinks = 40
)

// tree is the file system as one call sees it: staged views where there are any,
// the downloads, and elsewhere the real thing.
type tree struct {
	*workspace
	step   *run.Step
	grants scope.Scope
	roots  map[string]*layer.Tree // by the path that each stands at
	refers map[string][]string    // by folder, the files that its git configuration names
}

func (s *Service) tree(ctx context.Context, step *run.Step) (*tree, error) {
	w, err := s.workspace(step.Run)
	if err != nil {
		return nil, err
	}
	t := &tree{workspace: w, step: step, refers: map[string][]string{}}
	return t, t.reopen(ctx)
}

// reopen catches up with the grants, the views and the real folders.
func (t *tree) reopen(ctx context.Context) (err error) {
	t.grants, _ = t.scope(ctx, true)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.roots = map[string]*layer.Tree{"/": layer.Plain("/")}
	if _, err := os.Stat(t.downloads().Source); err == nil {
		t.roots[downloadsPath] = layer.Plain(t.downloads().Source)
	}
	for folder, v := range t.staged {
		if t.roots[folder], err = v.Files(ctx); err != nil {
			return err
		}
	}
	return nil
}

// rootOf returns the innermost root that holds path, and the way from it.
func (t *tree) rootOf(path string) (*layer.Tree, string) {
	at := "/"
	for folder := range t.roots {
		if scope.Within(path, folder) && len(folder) > len(at) {
			at = folder
		}
	}
	return t.roots[at], filepath.ToSlash(scope.Rel(path, at))
}

func (t *tree) dir(path string) ([]fs.FileInfo, error) { return (*layer.Tree).List(t.rootOf(path)) }

func (t *tree) file(path string) (layer.File, fs.FileInfo, error) {
	return (*layer.Tree).Open(t.rootOf(path))
}

func (t *tree) readlink(path string) (string, error) { return (*layer.Tree).Readlink(t.rootOf(path)) }

// resolve returns the real path that a name stands for, which need not exist.
// It opens nothing for its content, and says nothing of what it passes.
func (t *tree) resolve(name string) (string, error) {
	if name == "" || len(name) > maxPath || strings.ContainsRune(name, 0) {
		return "", tool.Fail("bad_path", "A path has 1 to %d bytes and no NUL. Call file_list to see the granted folders.", maxPath)
	}
	if home, err := os.UserHomeDir(); err == nil && (name == "~" || strings.HasPrefix(name, "~/")) {
		name = home + name[1:]
	}
	if !filepath.IsAbs(name) {
		dir := workingDir(t.grants)
		if dir == "" {
			return "", tool.Fail("bad_path", "%s is relative, and the run has no folder to start from. Give the full path.", name)
		}
		name = dir + "/" + name
	}
	path, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		var target string
		path, target = t.lookUp(path, rest[0])
		if rest = rest[1:]; target == "" {
			continue
		}
		if links++; links > maxLinks {
			return "", tool.Fail("bad_path", "%s leads through more than %d links.", name, maxLinks)
		}
		if path = filepath.Dir(path); filepath.IsAbs(target) {
			path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return path, nil
}

// lookUp returns the path of name in dir, spelled as it is on disk, and its
// target if it is a link.
func (t *tree) lookUp(dir, name string) (path, target string) {
	path = filepath.Join(dir, name)
	if name == "" || name == "." || name == ".." || t.roots[path] != nil || scope.Within(path, "/proc") {
		return path, ""
	}
	target, err := t.readlink(path)
	if !errors.Is(err, fs.ErrNotExist) || norm.NFD.String(name) == norm.NFC.String(name) {
		return path, target
	}
	// The same accented name may be stored composed or decomposed.
	infos, _ := t.dir(dir)
	for _, info := range infos {
		if norm.NFC.String(info.Name()) == norm.NFC.String(name) {
			path = filepath.Join(dir, info.Name())
			target, _ = t.readlink(path)
			return path, target
		}
	}
	return path, ""
}

// authorize has an action on a real path judged. The person may take minutes to
// answer, so afterwards the tree is opened anew.
func (t *tree) authorize(ctx context.Context, verb, path string) error {
	action := policy.Action{Capability: policy.Folder, Verb: verb, Target: path}
	if verb != "read" {
		action.Risk = tool.R1
	}
	if scope.Within(path, downloadsPath) {
		if verb != "read" {
			return tool.Deny("read_only", "Downloads cannot be changed. Write to a granted folder.")
		}
		action.Capability = policy.Observe
	} else if err := t.grants.Blocked(path, verb != "read"); err != nil {
		return errors.Join(err, t.step.Record(ctx, event.FilesBlocked{Verb: verb, Path: path, Reason: tool.Reason(err)}))
	}
	asked := t.step.Asked()
	if _, err := t.step.Authorize(ctx, gate.Action{Action: action}); err != nil || t.step.Asked() == asked {
		return err
	}
	return t.reopen(ctx)
}

// explain turns the failure to open a path that was authorized into a refusal.
func explain(path string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case tool.Reason(err) != "":
		return err
	case errors.Is(err, fs.ErrNotExist), errno == syscall.ENOTDIR:
		return tool.Fail("no_such_file", "%s does not exist. Call file_list to see what does.", path)
	case errno == syscall.ELOOP:
		return tool.Fail("path_changed", "%s turned into a link during the call, and was not followed. Try again.", path)
	case errors.Is(err, nolink.ErrNotRegular):
		return tool.Fail("not_a_file", "%s is not a regular file. For a folder, call file_list.", path)
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT:
		return tool.Fail("disk_full", "The disk is full, so %s is as it was. The person should free some space.", path)
	case errno == syscall.EOVERFLOW:
		return tool.Fail("cannot_stage", "%s, or a folder above it, belongs to another user or group, which a rootless Belay cannot stage.", path)
	case errno != 0:
		err = errno
	}
	return tool.Fail("cannot_open", "%s: %v.", path, err)
}
