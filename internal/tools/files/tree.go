package files

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/disk"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// downloadsPath is where a run finds its downloads. They are kept in Belay's own
// folder, whose path no run may use.
const downloadsPath = "/downloads"

const separator = string(filepath.Separator)

// inDownloads reports whether a resolved path is among them.
func inDownloads(path string) bool { return scope.Within(filepath.ToSlash(path), downloadsPath) }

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
	t.roots = map[string]*layer.Tree{filepath.FromSlash(downloadsPath): layer.Plain(t.downloads().Source)}
	for folder, v := range t.staged {
		if t.roots[folder], err = v.Files(ctx); err != nil {
			return err
		}
	}
	return nil
}

// rootOf returns the innermost root that holds path, and the way from it.
func (t *tree) rootOf(path string) (*layer.Tree, string) {
	at := hostpath.Top(path)
	root := layer.Plain(at)
	for folder, files := range t.roots {
		if scope.Within(path, folder) && len(folder) > len(at) {
			at, root = folder, files
		}
	}
	return root, filepath.ToSlash(scope.Rel(path, at))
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
	if hostpath.Afar(name) {
		return "", tool.Fail("bad_path", "%s is a network path or a device. The person can map a share to a drive letter.", name)
	}
	full := hostpath.FromSandbox(hostpath.Expand(name))
	if !rooted(full) {
		dir := workingDir(t.grants)
		if dir == "" {
			return "", tool.Fail("bad_path", "%s is relative, and the run has no folder to start from. Give the full path.", name)
		}
		full = dir + separator + full
	}
	path, rest := fromTop(full)
	for links := 0; len(rest) > 0; {
		var target string
		var err error
		if path, target, err = t.lookUp(path, rest[0]); err != nil {
			return "", tool.Fail("bad_path", "%s: %v.", name, err)
		}
		if rest = rest[1:]; target == "" {
			continue
		}
		if links++; links > maxLinks {
			return "", tool.Fail("bad_path", "%s leads through more than %d links.", name, maxLinks)
		}
		target = hostpath.FromSandbox(target)
		more := strings.Split(target, separator)
		if path = filepath.Dir(path); rooted(target) {
			path, more = fromTop(target)
		}
		rest = append(more, rest...)
	}
	return path, nil
}

// rooted is filepath.IsAbs, but for the downloads, which on Windows are on no drive.
func rooted(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, separator) }

func fromTop(path string) (top string, names []string) {
	return hostpath.Top(path), strings.Split(path[len(filepath.VolumeName(path)):], separator)
}

// lookUp returns the path of name in dir, spelled as it is on disk, and its
// target if it is a link.
func (t *tree) lookUp(dir, name string) (path, target string, err error) {
	path = filepath.Join(dir, name)
	switch fault := hostpath.Fault(separator + name); {
	case fault != "":
		return "", "", errors.New(fault)
	case name == "" || name == "." || name == ".." || t.roots[path] != nil || scope.Within(path, "/proc"):
		return path, "", nil
	case !filepath.IsAbs(path) && !inDownloads(path):
		return "", "", errors.New("it names no drive, as in C:\\ or /c/")
	}
	target, err = t.readlink(path)
	missing := errors.Is(err, fs.ErrNotExist)
	granted := func(g scope.Grant) bool { return scope.Within(g.Path, path) } // and so spelled as it is stored
	if (!missing || norm.NFD.String(name) == norm.NFC.String(name)) && (!hostpath.Folds || slices.ContainsFunc(t.grants.Grants, granted)) {
		return path, target, nil
	}
	// The same name may be stored composed or decomposed, and on some disks in another case.
	infos, _ := t.dir(dir)
	i := slices.IndexFunc(infos, func(info fs.FileInfo) bool { return info.Name() == name })
	if key := hostpath.Key(norm.NFC.String(name)); i < 0 {
		i = slices.IndexFunc(infos, func(info fs.FileInfo) bool { return hostpath.Key(norm.NFC.String(info.Name())) == key })
	}
	switch {
	case i >= 0:
		path = filepath.Join(dir, infos[i].Name())
		target, _ = t.readlink(path)
		return path, target, nil
	case err == nil || errors.Is(err, syscall.EINVAL): // it is there, by a name that is not its own, such as SECRET~1
		return "", "", errors.New("write each name as file_list shows it")
	}
	return path, "", nil
}

// authorize has an action on a real path judged. The person may take minutes to
// answer, so afterwards the tree is opened anew.
func (t *tree) authorize(ctx context.Context, verb, path string) error {
	action := policy.Action{Capability: policy.Folder, Verb: verb, Target: path}
	if verb != "read" {
		action.Risk = tool.R1
	}
	if inDownloads(path) {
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
	case disk.NoSpace(err):
		return tool.Fail("disk_full", "The disk is full, so %s is as it was. The person should free some space.", path)
	case errno == syscall.EOVERFLOW:
		return tool.Fail("cannot_stage", "%s, or a folder above it, belongs to another user or group, which a rootless Belay cannot stage.", path)
	case errno != 0:
		err = errno
	}
	return tool.Fail("cannot_open", "%s: %v.", path, err)
}
