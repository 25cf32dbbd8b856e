package window

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/api"
	"github.com/belay-host/belay/tool"
)

// Limits on a listing: how many entries are read, and how many are shown.
const (
	maxEntries = 50_000
	maxNames   = 1000
)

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
	path := strings.TrimSpace(in.Path)
	if path == "" || path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			home = string(filepath.Separator)
		}
		path = filepath.Join(home, strings.TrimPrefix(path, "~"))
	}
	if !filepath.IsAbs(path) {
		return Listing{}, tool.Fail("bad_folder", "%q is not a full path. Start it with / or ~.", path)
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
