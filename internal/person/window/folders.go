package window

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Limits on a listing: how many entries are read, and how many are shown.
const (
	maxEntries = 50_000
	maxNames   = 1000
)

const maxTask = 1 << 20

// Listing is what the picker shows of a folder.
type Listing struct {
	Path    string   `json:"path"`
	Parent  string   `json:"parent,omitempty"`
	Folders []string `json:"folders"`
	Tasks   []string `json:"tasks" doc:"Its YAML files"`
	Cut     bool     `json:"cut,omitempty" doc:"Some names were left out"`
}

type folderQuery struct {
	Path string `query:"path" doc:"An absolute path, or one that starts with ~. The default is the home folder."`
}

func listFolder(_ context.Context, _ api.Person, in *folderQuery) (Listing, error) {
	path := hostpath.Expand(cmp.Or(strings.TrimSpace(in.Path), "~"))
	if !filepath.IsAbs(path) {
		return Listing{}, tool.Fail("bad_folder", "%q is not a full path. Start it with %s or ~.", path, hostpath.Top(os.TempDir()))
	}
	l := Listing{Path: filepath.Clean(path), Folders: []string{}, Tasks: []string{}}
	if parent := filepath.Dir(l.Path); parent != l.Path {
		l.Parent = parent
	}
	entries, err := readSome(l.Path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return Listing{}, tool.Fail("bad_folder", "cannot open %s: %v. Choose another folder.", l.Path, err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return strings.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name()))
	})
	l.Cut = len(entries) == maxEntries
	for _, entry := range entries {
		name := entry.Name()
		switch ext := strings.ToLower(filepath.Ext(name)); {
		case strings.HasPrefix(name, "."):
		case len(l.Folders)+len(l.Tasks) == maxNames:
			l.Cut = true
		case entry.IsDir(), entry.Type() == fs.ModeSymlink && isFolder(filepath.Join(l.Path, name)):
			l.Folders = append(l.Folders, name)
		case ext == ".yaml", ext == ".yml":
			l.Tasks = append(l.Tasks, name)
		}
	}
	return l, nil
}

func readSome(path string) ([]fs.DirEntry, error) {
	dir, err := os.Open(path + string(filepath.Separator)) // so that a pipe is refused, not waited on
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxEntries)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// TaskFile is the text of a task file that the person picked.
type TaskFile struct {
	Text string `json:"text"`
}

func readTask(_ context.Context, _ api.Person, in *folderQuery) (TaskFile, error) {
	ext := strings.ToLower(filepath.Ext(in.Path))
	info, err := os.Stat(in.Path)
	if err != nil || !filepath.IsAbs(in.Path) || !info.Mode().IsRegular() || info.Size() > maxTask || (ext != ".yaml" && ext != ".yml") {
		return TaskFile{}, tool.Fail("bad_file", "%q is not the full path of a YAML file of up to 1 MB. Choose another.", in.Path)
	}
	data, err := os.ReadFile(in.Path)
	if err != nil {
		return TaskFile{}, tool.Fail("bad_file", "%v. Choose another.", err)
	}
	text, err := yamlfile.Text(in.Path, data)
	return TaskFile{text}, err
}
